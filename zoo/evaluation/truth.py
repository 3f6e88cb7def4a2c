"""What a metric is given beside the prediction. Anything costly is computed when first read.

A metric is registered with `on`, and returns a number:

- `on="map"`: `metric(density, truth)`, once for each image and task.
- `on="fixation"`: `metric(density, truth)`, the mean over `truth.points`, given the true history.
- `on="scanpath"`: `metric(paths, truth)`, with [n, 2] arrays that lack their starting fixation.

With `batched=True` it scores many things in one call. A NaN among its values is not counted.

- `on="map"` or `"fixation"`: `metric(fixations)`, a tensor of one value for each of `Fixations`.
- `on="scanpath"`: `metric(paths, truth)`, with `Scanpath`s that have their starting fixation. It
  returns an array of one value for each path, or for each path and each of `truth.people`.
"""

import functools
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zoo.data.images import load_labels
from zoo.data.priors import Prior
from zoo.data.records import Case, Scanpath, by_image, fixation_map
from zoo.data.timing import Timing, lengths
from zoo.density import Density, cells_of
from zoo.evaluation.clusters import cluster_centres, nearest

THRESHOLD = 0.5  # Where there is only a map, pixels above this share of full scale are fixations.


class Unavailable(Exception):
    """Raised by a metric when the data lacks what it needs. The message is the reason shown."""


def durations_of(paths: Sequence[Scanpath]) -> np.ndarray:
    """[N] the milliseconds of all fixations but the starting ones: NaN where unknown."""
    known = [
        np.full(len(path.points) - 1, np.nan) if path.durations is None else path.durations[1:]
        for path in paths
    ]
    durations = np.concatenate([np.empty(0), *known])
    return np.where(durations > 0, durations, np.nan)


class ScoredData:
    """The cases that are scored together, and what is known from all of them."""

    def __init__(
        self,
        cases: Sequence[Case],
        prior: Prior,
        protocol: str = "sound",
        seconds: float | None = None,
    ) -> None:
        self.cases, self.prior, self.protocol = cases, prior, protocol
        self.seconds = seconds  # As `Dataset.seconds`.
        self._counts = functools.lru_cache(maxsize=4)(self._count_all)

    def truth(self, case: Case) -> "Truth":
        return Truth(Observed(case, self))

    @cached_property
    def lengths(self) -> dict[int, int]:
        """How many scanpaths have each number of new fixations."""
        return lengths(self.cases)

    @cached_property
    def median_length(self) -> int:
        return statistics.median_low(list(Counter(self.lengths).elements()) or [1])

    @cached_property
    def timing(self) -> Timing | None:
        return Timing.of(self.cases, self.seconds)

    @cached_property
    def log_normal(self) -> tuple[float, float] | None:
        """The mean and spread of the logarithm of the durations, if those are known and vary."""
        logs = np.log(durations_of([path for case in self.cases for path in case.scanpaths]))
        logs = logs[np.isfinite(logs)]
        return (float(logs.mean()), float(logs.std())) if len(logs) and np.ptp(logs) else None

    def elsewhere(self, image: str, size: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
        """How many fixations on the other images fall in each cell of a grid over this one."""
        return self._counts(size, shape) - _count(self._fractions[image], size, shape)

    @cached_property
    def _fractions(self) -> dict[str, np.ndarray]:
        return {
            cases[0].stimulus.name: np.concatenate(
                [Observed(case, self).points / case.stimulus.size for case in cases]
            )
            for cases in by_image(self.cases)
        }

    def _count_all(self, size: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
        return _count(np.concatenate(list(self._fractions.values())), size, shape)


def _count(fractions: np.ndarray, size: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    # The margin keeps a point on a pixel's edge from being rounded into the pixel before it.
    points = np.minimum(fractions * size + 1e-6, np.subtract(size, 1))
    return np.bincount(cells_of(points, size, shape), minlength=shape[0] * shape[1]).reshape(shape)


class Observed:
    """All that people did in one case."""

    def __init__(self, case: Case, data: ScoredData) -> None:
        self.case, self.data = case, data
        self.people = tuple(path for path in case.scanpaths if len(path.points) > 1)

    @cached_property
    def prior(self) -> Density:
        return self.data.prior.density(self.case)

    @cached_property
    def map(self) -> np.ndarray:
        return self.case.truth_map()

    @cached_property
    def points(self) -> np.ndarray:
        if self.people:
            return self.case.fixations()
        pixels = np.argwhere(self.map > THRESHOLD)[:, ::-1]
        return (pixels + 0.5) * self.case.stimulus.size / self.map.shape[::-1]

    @cached_property
    def centres(self) -> np.ndarray:
        first = 0 if self.data.protocol == "paper" else 1
        return cluster_centres([path.points[first:] for path in self.people])

    @cached_property
    def labels(self) -> np.ndarray:
        if self.case.stimulus.labels is None:
            raise Unavailable("the data has no label maps")
        return load_labels(self.case.stimulus.labels)


@dataclass(frozen=True)
class Truth:
    observed: Observed
    only: np.ndarray | None = None  # The fixations that are scored, if not all of the case's.
    viewer: str | None = None  # In the `human` row, the one who is held against the others.
    limit: int | None = None  # The most new fixations that the scored model makes.

    @property
    def case(self) -> Case:
        return self.observed.case

    @property
    def protocol(self) -> str:
        return self.observed.data.protocol

    @property
    def prior(self) -> Density:
        return self.observed.prior

    @property
    def people(self) -> tuple[Scanpath, ...]:
        """People's scanpaths, with their starting fixations."""
        return tuple(path for path in self.observed.people if path.subject != self.viewer)

    @property
    def scanpaths(self) -> list[np.ndarray]:
        """People's fixations, without the starting ones."""
        return [path.points[1:] for path in self.people]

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
        if self.viewer is not None:
            raise Unavailable("one viewer's map does not compare with everyone's")
        size = self.case.stimulus.size
        values = self.observed.map if self.only is None else fixation_map(self.only, size)
        return values / values.sum(dtype=np.float64)

    def beside_map(self, density: Density) -> np.ndarray:
        """`density` at the size of `map`, summing to 1."""
        return density.resized(self.map.shape)

    def elsewhere(self, density: Density) -> np.ndarray:
        """How many fixations on all other images fall in each of the density's cells."""
        name = self.case.stimulus.name
        counts = self.observed.data.elsewhere(name, density.size, density.grid.shape)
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
