"""What a metric is given beside the prediction. Anything costly is computed when first read.

A metric is registered with `on`, and returns a number:

- `on="map"`: `metric(density, truth)`, once for each image and task.
- `on="fixation"`: `metric(density, truth)`, the mean over `truth.points`, given the true history.
- `on="scanpath"`: `metric(paths, truth)`, with [n, 2] arrays that lack their starting fixation.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zoo.data.images import load_labels
from zoo.data.records import Case, by_image, fixation_map
from zoo.density import Density
from zoo.evaluation.clusters import cluster_centres, nearest

THRESHOLD = 0.5  # Where there is only a map, pixels above this share of full scale are fixations.


class Unavailable(Exception):
    """Raised by a metric when the data lacks what it needs. The message is the reason shown."""


class Observed:
    """All that people did in one case."""

    def __init__(self, case: Case) -> None:
        self.case = case

    @cached_property
    def map(self) -> np.ndarray:
        return self.case.truth_map()

    @cached_property
    def points(self) -> np.ndarray:
        if self.case.scanpaths:
            return self.case.fixations()
        pixels = np.argwhere(self.map > THRESHOLD)[:, ::-1]
        return (pixels + 0.5) * self.case.stimulus.size / self.map.shape[::-1]

    @cached_property
    def centres(self) -> np.ndarray:
        return cluster_centres([path.points[1:] for path in self.case.scanpaths])

    @cached_property
    def labels(self) -> np.ndarray:
        if self.case.stimulus.labels is None:
            raise Unavailable("the data has no label maps")
        return load_labels(self.case.stimulus.labels)


class OtherImages:
    """The fixations on all the images that are scored together."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.images = {image[0].stimulus.name: image for image in by_image(cases)}
        self._total = functools.lru_cache(maxsize=64)(self._count_all)
        self._own = functools.lru_cache(maxsize=8)(self._count)

    @cached_property
    def _fractions(self) -> dict[str, np.ndarray]:
        return {
            name: np.concatenate([Observed(c).points / c.stimulus.size for c in cases])
            for name, cases in self.images.items()
        }

    def _count(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        column, row = (self._fractions[name] * shape[::-1] + 1e-6).astype(int).T
        flat = np.ravel_multi_index((row, column), shape, mode="clip")
        return np.bincount(flat, minlength=shape[0] * shape[1]).reshape(shape)

    def _count_all(self, shape: tuple[int, ...]) -> np.ndarray:
        return sum((self._count(name, shape) for name in self.images), np.zeros(shape))

    def elsewhere(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        return self._total(shape) - self._own(name, shape)


@dataclass(frozen=True)
class Truth:
    observed: Observed
    prior: Density
    other_images: OtherImages
    protocol: str
    only: np.ndarray | None = None  # The fixations that are scored, if not all of the case's.
    scanpaths: Sequence[np.ndarray] = ()  # People's, without their starting fixations.

    @property
    def case(self) -> Case:
        return self.observed.case

    @property
    def points(self) -> np.ndarray:
        """[N, 2] fixations in pixels."""
        points = self.observed.points if self.only is None else self.only
        if not len(points):
            raise Unavailable("no pixel of the map is above half of full scale")
        return points

    @cached_property
    def map(self) -> np.ndarray:
        """People's density at its own size, summing to 1."""
        size = self.case.stimulus.size
        values = self.observed.map if self.only is None else fixation_map(self.only, size)
        return values / values.sum(dtype=np.float64)

    def beside_map(self, density: Density) -> np.ndarray:
        """`density` at the size of `map`, summing to 1."""
        return Density(density.grid, (self.map.shape[1], self.map.shape[0])).pixels(np.float64)

    def elsewhere(self, density: Density) -> np.ndarray:
        """How many fixations on all other images fall in each of the density's cells."""
        counts = self.other_images.elsewhere(self.case.stimulus.name, density.grid.shape)
        if not counts.any():
            raise Unavailable("there are no fixations on other images")
        return counts

    def clusters(self, points: np.ndarray) -> np.ndarray:
        """The cluster of people's fixations that each point is nearest to."""
        return nearest(points, self.observed.centres)

    def segments(self, points: np.ndarray) -> np.ndarray:
        """The segmentation's label under each point."""
        labels = self.observed.labels
        x, y = (points * labels.shape[::-1] / self.case.stimulus.size).astype(int).T
        return labels[y, x]
