"""The baseline that knows the task but not the image."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from zoo.data.records import Case
from zoo.density import Density, blur

SIDE = 128
SIGMA = 24 / 512  # Of the image's width.
UNIFORM = 0.001
POOLED = ""  # The key of the prior over all tasks, which serves those that have none.


@dataclass(frozen=True)
class Prior:
    grids: dict[str, np.ndarray]

    @classmethod
    def of(cls, cases: Iterable[Case]) -> "Prior":
        """The blurred fixations of `cases`, or their maps where they have no fixations."""
        sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((SIDE, SIDE)))
        for case in cases:
            if case.has_map:
                blurred = _blurred(case)
                sums[case.task] += blurred
                sums[POOLED] += blurred
        sums[POOLED] += 1e-12
        return cls({task: smoothed(grid).astype(np.float32) for task, grid in sums.items()})

    def density(self, task: str, size: tuple[int, int]) -> Density:
        return Density(self.grids.get(task, self.grids[POOLED]), size)


def smoothed(grid: np.ndarray) -> np.ndarray:
    """`grid` scaled to sum to 1, with a little of the uniform density mixed in."""
    return (1 - UNIFORM) * grid / grid.sum() + UNIFORM / grid.size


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
    return np.exp(-0.5 * down) @ (values / values.sum()) @ np.exp(-0.5 * across**2).T
