"""The loss of one step, and its gradient."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from zoo.batch import States, Targets
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes
from zoo.training.batches import Group

IMAGES_AT_ONCE = {"cpu": 4}  # Bounds the memory of a large batch. Other devices take 32.


def backward(
    encoder: FeatureSource, groups: Sequence[Group], stop_weight: float, processes: Processes
) -> Tensor:
    """Add this process's share of the gradient of the mean loss over all of `groups`.

    Sums are divided by the counts over all processes, so adding up the gradients gives exactly
    that of one process on the whole batch. Returns this process's share of the loss.
    """
    device = encoder.compute.device
    samples = [sample for group in groups for sample in group.samples]
    targets = max(1, sum(sample.target is not None for sample in samples))
    by_size = defaultdict(list)
    for group in processes.share(groups):
        by_size[group.view.size].append(group)
    total = torch.zeros((), device=device)
    chunk = IMAGES_AT_ONCE.get(device.type, 32)
    for alike in by_size.values():
        for first in range(0, len(alike), chunk):
            places, stops = _sums(encoder, alike[first : first + chunk], stop_weight)
            loss = places / targets + stops / len(samples)
            loss.backward()
            total += loss.detach()
    return total


def add_up_gradients(parameters: Sequence[Tensor], processes: Processes, *others: Tensor) -> None:
    """Give every process the whole batch's gradient, and the sums of `others`, in one exchange."""
    if processes.size > 1:
        for parameter in parameters:
            if parameter.grad is None:  # This process had no samples.
                parameter.grad = torch.zeros_like(parameter)
        processes.add_up([*others, *(p.grad for p in parameters if p.grad is not None)])


def _sums(
    encoder: FeatureSource, groups: Sequence[Group], stop_weight: float
) -> tuple[Tensor, Tensor]:
    """The summed loss on where to look, and that on whether to stop."""
    branch, device = encoder.branch, encoder.compute.device
    rows = [(image, sample) for image, group in enumerate(groups) for sample in group.samples]
    rows.sort(key=lambda row: row[1].target is None)
    samples = [sample for _, sample in rows]
    states = States.of(
        [image for image, _ in rows],
        [sample.prompt for sample in samples],
        [sample.history for sample in samples],
        branch.fusion.memory,
        device,
    )
    prepared = encoder([group.view for group in groups])
    with encoder.compute.autocast():
        output = branch(prepared, states)
    if values := [sample.target for sample in samples if sample.target is not None]:
        truth = torch.from_numpy(np.stack(values, dtype=np.float32)).to(device)
        places = branch.loss(
            output.logits[: len(values)], Targets(truth, groups[0].view.size)
        ).sum()
    else:
        places = output.logits[:0].sum()  # Zero, but it gives every parameter a gradient.
    if output.stop is None or not stop_weight:
        return places, torch.zeros((), device=device)
    labels = torch.tensor([float(bool(sample.stop)) for sample in samples], device=device)
    weight = torch.tensor(stop_weight, device=device)
    return places, functional.binary_cross_entropy_with_logits(
        output.stop, labels, pos_weight=weight, reduction="sum"
    )
