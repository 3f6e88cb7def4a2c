"""One step's tensors, made on the host, and the gradient of their loss, made on the device."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zoo.batch import Labels, Output, States, Targets, send
from zoo.runtime.features import FeatureSource, Loaded
from zoo.runtime.processes import Processes
from zoo.training.batches import CENTRE, Group, Sample
from zoo.training.tuning import Teacher

IMAGES_AT_ONCE = {"cpu": 4}  # Bounds the memory of a large step. Other devices take 32.
OutputWeights = Mapping[str, tuple[float, float]]  # As `Batches.output_weights`.


@dataclass(frozen=True)
class Batch:
    """Images of one size, their states, and the truth for those."""

    images: list[Loaded]
    states: States
    labels: Labels
    rehearsed: Tensor  # [S] the weight of each state's drift from the teacher


def load_batches(
    source: FeatureSource, groups: Sequence[Group], weights: OutputWeights, processes: Processes
) -> list[Batch]:
    """This process's share of a step. It runs no model, so it may run ahead, in another thread.

    The labels' weights are those of a mean over all of `groups`, so the processes' gradients add
    up to exactly that of one process on the whole step.
    """
    everything = [sample for group in groups for sample in group.samples if not sample.rehearsed]
    rehearsals = sum(len(group.samples) for group in groups) - len(everything)
    by_size = defaultdict(list)
    for group in processes.share(groups):
        by_size[group.view.size].append(group)
    batches, most = [], IMAGES_AT_ONCE.get(source.compute.device.type, 32)
    for size, alike in by_size.items():
        for first in range(0, len(alike), most):
            some = alike[first : first + most]
            samples = [sample for group in some for sample in group.samples]
            states = _states(some, source)
            labels = _labels(samples, len(states.count), size, everything, weights)
            rehearsed = np.zeros(len(states.count), np.float32)
            rows = [row for row, sample in enumerate(samples) if sample.rehearsed]
            rehearsed[rows] = source.branch.spec.train.keep / max(1, rehearsals)
            images = [source.load(group.view) for group in some]
            batches.append(Batch(images, states, labels, torch.from_numpy(rehearsed)))
    return batches


def backward(
    source: FeatureSource, batches: Sequence[Batch], teacher: Teacher | None = None
) -> Tensor:
    """Add the gradient of the batches' loss to the parameters'. Returns the loss on the data."""
    device = source.compute.device
    total = torch.zeros((), device=device)
    for batch in batches:
        images, states = source.computed(batch.images), batch.states.to(device)
        if teacher:
            with teacher.in_place():
                taught = _forward(source, images, states)
        output = _forward(source, images, states)
        loss = source.branch.objective(output, batch.labels.to(device))
        total += loss.detach()
        if teacher:
            drift = teacher.drift(source.branch, output, taught)
            loss = loss + drift @ send(batch.rehearsed, device)
        loss.backward()
    return total


def _forward(source: FeatureSource, images: Sequence[Loaded], states: States) -> Output:
    prepared = source.encode(images)
    with source.compute.autocast():
        return source.branch(prepared, states)


def _states(groups: Sequence[Group], source: FeatureSource) -> States:
    samples = [sample for group in groups for sample in group.samples]
    return States.of(
        [image for image, group in enumerate(groups) for _ in group.samples],
        [sample.prompt for sample in samples],
        [sample.history for sample in samples],
        source.branch.fusion.memory,
        datasets=[sample.dataset for sample in samples],
        fixed=source.compute.fixed_shapes,
    )


def _labels(
    samples: Sequence[Sample],
    rows: int,
    size: tuple[int, int],
    everything: Sequence[Sample],
    weights: OutputWeights,
) -> Labels:
    """`rows` labels, of which those past `samples` are padding."""
    known = [sample.target for sample in everything if sample.target is not None]
    filler = next((sample.target for sample in samples if sample.target is not None), CENTRE[0])
    targets = np.stack([filler] * rows, dtype=np.float32)
    target_weights = np.zeros(rows, np.float32)
    values = {name: np.ones(rows, np.float32) for name in weights}
    shares = {name: np.zeros(rows, np.float32) for name in weights}
    for row, sample in enumerate(samples):
        if sample.target is not None:
            targets[row], target_weights[row] = sample.target, 1 / len(known)
        for name in sample.labels.keys() & weights.keys():
            values[name][row] = label = sample.labels[name]
            of_zero, of_other = weights[name]
            shares[name][row] = (of_other if label else of_zero) / len(everything)
    return Labels(
        Targets(torch.from_numpy(targets), size),
        torch.from_numpy(target_weights),
        {name: torch.from_numpy(array) for name, array in values.items()},
        {name: torch.from_numpy(array) for name, array in shares.items()},
    )
