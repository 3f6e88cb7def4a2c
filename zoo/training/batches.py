"""Each step's samples, as a function of the seed and the step alone, so that a run can resume."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.data.augment import View
from zoo.data.records import Case, Scanpath, by_image
from zoo.model.network import Model

MAPS_IN_MEMORY = 1024  # About 40 MB.
CENTRE = np.full((1, 2), 0.5)


@dataclass(frozen=True)
class Sample:
    """One map, or one (task, history) state. Positions are fractions of the view."""

    prompt: str
    dataset: int  # As `Branch.dataset_index`.
    history: np.ndarray
    target: np.ndarray | None  # The map or the next fixation; None after the last fixation.
    labels: Mapping[str, float] = field(default_factory=dict)  # For further outputs, where known.
    rehearsed: bool = False  # Its truth is the answer of the weights that fine-tuning started from.


@dataclass(frozen=True)
class Group:
    """Some samples of one image."""

    view: View
    samples: list[Sample]


class _Image(NamedTuple):
    dataset: str
    cases: list[Case]
    samples: int
    pieces: int  # The groups that its samples are dealt into.


class Batches:
    """An epoch deals each image's samples into groups, and the shuffled groups into steps."""

    def __init__(
        self,
        model: Model,
        branch: str,
        datasets: Mapping[str, Sequence[Case]],
        seed: Sequence[int],
        processes: int = 1,
        tunes: bool = False,
    ) -> None:
        """A job that `tunes` leaves the neutral setting as it is."""
        self.model, self.branch, self.seed = model, model.branch(branch), list(seed)
        self.recipe = self.branch.spec.train
        self.images = [
            self._image(name, image)
            for name, cases in datasets.items()
            for image in by_image(cases)
        ]
        self.neutral = 0.0 if tunes else self.recipe.neutral
        self.per_step = max(self.recipe.images, processes)
        self._order = functools.lru_cache(maxsize=2)(self._epoch_order)
        self._map = functools.lru_cache(maxsize=MAPS_IN_MEMORY)(_small_map)

    @property
    def per_epoch(self) -> int:
        return math.ceil(len(self._order(0)) / self.per_step)

    @property
    def takes_maps(self) -> bool:
        return self.branch.loss.takes == "maps"

    @functools.cached_property
    def output_weights(self) -> dict[str, tuple[float, float]]:
        """For each further output that the data can train, the weight of a 0 and of any other."""
        zeros, others = Counter[str](), Counter[str]()
        slots = (slot for image in self.images for slot in self._slots(image.cases))
        for case, index, seen in () if self.takes_maps else slots:
            for name, label in self._labels(case.scanpaths[index], seen).items():
                (others if label else zeros)[name] += 1
        weights = {}
        for name, loss in self.branch.output_losses.items():
            if others[name] or (zeros[name] and not loss.binary):
                balanced = loss.binary and self.branch.loss.balance_stops
                weight = self.recipe.output_weights.get(name, 1.0)
                weights[name] = weight, weight * (zeros[name] / others[name] if balanced else 1)
        return weights

    def groups(self, step: int) -> list[Group]:
        epoch, offset = divmod(step, self.per_epoch)
        chosen = self._order(epoch)[offset * self.per_step :][: self.per_step]
        return [self._group(epoch, int(image), int(piece)) for image, piece in chosen]

    def _image(self, dataset: str, cases: list[Case]) -> _Image:
        samples = len(self._slots(cases))
        return _Image(dataset, cases, samples, math.ceil(samples / self.recipe.states))

    def _slots(self, cases: list[Case]) -> list[tuple[Case, int, int]]:
        """An image's samples, each as its case, its scanpath and the length of its history."""
        if self.takes_maps:
            return [(case, 0, 0) for case in cases]
        return [
            (case, index, seen)
            for case in cases
            for index, path in enumerate(case.scanpaths)
            for seen in range(1, len(path.points) + 1)
            if seen < len(path.points) or self._labels(path, seen)
        ]

    def _labels(self, path: Scanpath, seen: int) -> dict[str, float]:
        labels = {name: loss.label(path, seen) for name, loss in self.branch.output_losses.items()}
        return {name: label for name, label in labels.items() if label is not None}

    def _epoch_order(self, epoch: int) -> np.ndarray:
        """[N, 2] images and pieces. A dataset that repeats counts its pieces on past their end."""
        by_dataset = defaultdict[str, list[tuple[int, int]]](list)
        for index, image in enumerate(self.images):
            by_dataset[image.dataset] += [(index, piece) for piece in range(image.pieces)]
        groups, rng = [], np.random.default_rng([*self.seed, 3, epoch])
        for name, once in by_dataset.items():
            count = math.ceil(self.recipe.repeats.get(name, 1) * len(once))
            for first in range(0, count, len(once)):
                turn = first // len(once)
                chosen = (once[i] for i in sorted(rng.permutation(len(once))[: count - first]))
                groups += [(i, piece + turn * self.images[i].pieces) for i, piece in chosen]
        return np.random.default_rng([*self.seed, 0, epoch]).permutation(groups)

    def _group(self, epoch: int, index: int, piece: int) -> Group:
        image, recipe = self.images[index], self.recipe
        order = np.random.default_rng([*self.seed, 1, epoch, index]).permutation(image.samples)
        rng = np.random.default_rng([*self.seed, 2, epoch, index, piece])
        stimulus = image.cases[0].stimulus
        flip = recipe.flip and rng.random() < 0.5
        angle = float(rng.choice(recipe.rotations))
        view = View(stimulus, self.model.input_size(stimulus.size), flip, angle)
        prompts = {case: self._prompt(case.task, rng) for case in image.cases}
        own = image.dataset in self.branch.spec.datasets and rng.random() >= self.neutral
        dataset = self.branch.dataset_index(image.dataset if own else None)
        slots, samples = self._slots(image.cases), []
        for case, number, seen in (slots[i] for i in order[piece % image.pieces :: image.pieces]):
            if self.takes_maps:
                target = view.map(self._map(case, view.map_size))
                samples.append(Sample(prompts[case], dataset, CENTRE, target))
            else:
                path = case.scanpaths[number]
                points = view.fractions(path.points[: seen + 1])
                following = points[seen] if seen < len(points) else None
                labels = self._labels(path, seen)
                samples.append(Sample(prompts[case], dataset, points[:seen], following, labels))
        return Group(view, samples)

    def _prompt(self, task: str, rng: np.random.Generator) -> str:
        others = (
            self.recipe.paraphrases.get(task, ()) if self.branch.task_encoder.reads_text else ()
        )
        return (task, *others)[rng.integers(1 + len(others))]


def _small_map(case: Case, size: tuple[int, int]) -> np.ndarray:
    picture = Image.fromarray(case.truth_map().astype(np.float32, copy=False))
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))
