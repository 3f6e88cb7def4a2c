"""The baseline that knows the task but not the image."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from zoo.data.records import Case
from zoo.density import Density, blur, product

SIDE = 128
SIGMA = 24 / 512  # Of the image's width.
UNIFORM = 0.001


class Prior:
    """The blurred fixations of `cases`, or their maps where they have no fixations.

    Nothing is computed until a density is asked for.
    """

    def __init__(self, cases: Iterable[Case]) -> None:
        self.cases = [case for case in cases if case.has_map]
        self._tasks: dict[str, list[Case]] = defaultdict(list)
        self._images: dict[str, list[Case]] = defaultdict(list)
        for case in self.cases:
            self._tasks[case.task].append(case)
            self._images[case.stimulus.digest].append(case)
        self._sum = functools.lru_cache(maxsize=256)(self._blur_all)
        self._whole = functools.lru_cache(maxsize=32)(self._density)

    def density(self, case: Case) -> Density:
        """From the other images under the case's task, or else under any task, or else uniform."""
        size, own = case.stimulus.size, self._images.get(case.stimulus.digest, [])
        alike = [each for each in own if each.task == case.task]
        if len(self._tasks.get(case.task, ())) > len(alike):
            return self._density(case.task, size, alike) if alike else self._whole(case.task, size)
        if len(self.cases) > len(own):
            return self._density(None, size, own)
        return Density(np.ones((SIDE, SIDE)), size)

    def _blur_all(self, task: str | None) -> np.ndarray:
        return _total(self.cases if task is None else self._tasks[task])

    def _density(
        self, task: str | None, size: tuple[int, int], without: Sequence[Case] = ()
    ) -> Density:
        return Density(smoothed((self._sum(task) - _total(without)).clip(min=0)), size)


def smoothed(grid: np.ndarray) -> np.ndarray:
    """Each of `grid` [..., h, w] scaled to sum to 1, with a little of the uniform mixed in."""
    height, width = grid.shape[-2:]
    return grid * ((1 - UNIFORM) / grid.sum((-2, -1), keepdims=True)) + UNIFORM / (height * width)


def _total(cases: Sequence[Case]) -> np.ndarray:
    return sum(map(_blurred, cases), np.zeros((SIDE, SIDE)))


def _blurred(case: Case) -> np.ndarray:
    size = case.stimulus.size
    if len(points := case.fixations()):
        return blur(points, size, (SIDE, SIDE), SIGMA)
    picture = Image.fromarray(case.truth_map()).resize((SIDE // 2, SIDE // 2), Image.Resampling.BOX)
    centres = (np.arange(SIDE) + 0.5) / SIDE
    sources = (np.arange(SIDE // 2) + 0.5) / (SIDE // 2)
    across = (centres[:, None] - sources) / SIGMA
    down = np.minimum((across * size[1] / size[0]) ** 2, 200)
    values = np.asarray(picture, np.float64)
    return product(product(np.exp(-0.5 * down), values / values.sum()), np.exp(-0.5 * across**2).T)
