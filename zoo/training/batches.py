"""Each step's samples, as a function of the seed and the step alone, so that a run can resume."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from zoo.data.augment import View
from zoo.data.records import Case, by_image
from zoo.model.network import Model

MAPS_IN_MEMORY = 2048


@dataclass(frozen=True)
class Sample:
    """One map, or one (task, history) state. Positions are fractions of the view."""

    prompt: str
    history: np.ndarray
    target: np.ndarray | None  # The map or the next fixation; None where the scanpath ends.
    stop: bool | None  # None for a map.


@dataclass(frozen=True)
class Group:
    """Some samples of one image."""

    view: View
    samples: list[Sample]


class Batches:
    """An epoch deals each image's samples into groups, and the shuffled groups into steps."""

    def __init__(
        self,
        model: Model,
        branch: str,
        cases: Sequence[Case],
        seed: Sequence[int],
        processes: int = 1,
    ) -> None:
        tail = model.branch(branch)
        self.model, self.recipe, self.seed = model, tail.spec.train, list(seed)
        self.maps, self.stops = tail.loss.takes == "maps", tail.decoder.stops
        self.wordings = self.recipe.paraphrases if tail.task_encoder.reads_text else {}
        self.images = by_image(cases)
        self.counts = [len(self._slots(image)) for image in self.images]
        self.pieces = [math.ceil(count / self.recipe.states) for count in self.counts]
        self.groups_per_step = max(self.recipe.images, processes)
        self.per_epoch = math.ceil(sum(self.pieces) / self.groups_per_step)
        ends = sum(path.ended for case in cases for path in case.scanpaths)
        self.ends = ends if self.stops and not self.maps else 0
        self._order = functools.lru_cache(maxsize=2)(self._epoch_order)
        self._map = functools.lru_cache(maxsize=MAPS_IN_MEMORY)(_small_map)

    def _slots(self, image: list[Case]) -> list[tuple[Case, int, int]]:
        """An image's samples, each as its case, its scanpath and the length of its history."""
        if self.maps:
            return [(case, 0, 0) for case in image]
        return [
            (case, index, length)
            for case in image
            for index, path in enumerate(case.scanpaths)
            for length in range(1, len(path.points) + (path.ended and self.stops))
        ]

    def _epoch_order(self, epoch: int) -> np.ndarray:
        groups = [(image, piece) for image, n in enumerate(self.pieces) for piece in range(n)]
        return np.random.default_rng([*self.seed, 0, epoch]).permutation(groups)

    def chosen(self, step: int) -> list[tuple[int, int, int]]:
        """The groups of a step, each as its epoch, image and piece."""
        epoch, offset = divmod(step, self.per_epoch)
        groups = self._order(epoch)[offset * self.groups_per_step :][: self.groups_per_step]
        return [(epoch, int(image), int(piece)) for image, piece in groups]

    def group(self, epoch: int, image: int, piece: int) -> Group:
        cases, recipe = self.images[image], self.recipe
        order = np.random.default_rng([*self.seed, 1, epoch, image]).permutation(self.counts[image])
        rng = np.random.default_rng([*self.seed, 2, epoch, image, piece])
        stimulus = cases[0].stimulus
        flip = recipe.flip and rng.random() < 0.5
        angle = float(rng.choice(recipe.rotations))
        view = View(stimulus, self.model.input_size(stimulus.size), flip, angle)
        prompts = {case: self._prompt(case.task, rng) for case in cases}
        slots, samples = self._slots(cases), []
        for case, index, length in (slots[i] for i in order[piece :: self.pieces[image]]):
            if self.maps:
                target = view.map(self._map(case, view.map_size))
                samples.append(Sample(prompts[case], np.full((1, 2), 0.5), target, None))
            else:
                points = view.fractions(case.scanpaths[index].points[: length + 1])
                ended = length == len(points)
                following = None if ended else points[length]
                samples.append(Sample(prompts[case], points[:length], following, ended))
        return Group(view, samples)

    def _prompt(self, task: str, rng: np.random.Generator) -> str:
        wordings = (task, *self.wordings.get(task, ()))
        return wordings[rng.integers(len(wordings))]


def _small_map(case: Case, size: tuple[int, int]) -> np.ndarray:
    picture = Image.fromarray(case.truth_map().astype(np.float32, copy=False))
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))
