"""The things that are scored: a model under some task, a fixed density, or the other viewers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from zoo.config.decoding import Decoding
from zoo.data import priors
from zoo.data.records import Case, Scanpath
from zoo.density import Density, blur
from zoo.prediction.sampling import decode
from zoo.prediction.scene import Scene

STATES_IN_MEMORY = 512


class Row(Protocol):
    def density(self) -> Density:
        """The map: for a model, its answer to a start at the centre."""
        ...

    def conditional(self, paths: Sequence[Scanpath]) -> Iterator[tuple[Density, np.ndarray]]:
        """Densities, each with the true next fixations that it predicts."""
        ...

    def scanpaths(
        self, starts: Sequence[np.ndarray], seed: Sequence[int] | None
    ) -> list[np.ndarray]: ...


@dataclass(frozen=True)
class FixedRow:
    fixed: Density
    length: int = 1

    def density(self) -> Density:
        return self.fixed

    def conditional(self, paths: Sequence[Scanpath]) -> Iterator[tuple[Density, np.ndarray]]:
        yield self.fixed, np.concatenate([path.points[1:] for path in paths])

    def scanpaths(
        self, starts: Sequence[np.ndarray], seed: Sequence[int] | None
    ) -> list[np.ndarray]:
        grid = self.fixed.grid

        def step(histories: Sequence[np.ndarray]) -> tuple[np.ndarray, None]:
            return np.broadcast_to(grid, (len(histories), *grid.shape)), None

        rules = Decoding(max_fixations=self.length)
        return decode(step, starts, self.fixed.size, grid.shape[1], rules, seed)


@dataclass(frozen=True)
class ModelRow:
    scene: Scene
    task: str
    length: int | None

    def density(self) -> Density:
        answers = self.scene.ask(self.task, [self.scene.centre[None]])
        return Density(answers.weights[0], self.scene.size)

    def conditional(self, paths: Sequence[Scanpath]) -> Iterator[tuple[Density, np.ndarray]]:
        if not self.scene.branch.fusion.memory:
            yield from FixedRow(self.density()).conditional(paths)
            return
        states = [(path.points, n) for path in paths for n in range(1, len(path.points))]
        for first in range(0, len(states), STATES_IN_MEMORY):
            some = states[first : first + STATES_IN_MEMORY]
            answers = self.scene.ask(self.task, [points[:n] for points, n in some])
            for weights, (points, n) in zip(answers.weights, some, strict=True):
                yield Density(weights, self.scene.size), points[n : n + 1]

    def scanpaths(
        self, starts: Sequence[np.ndarray], seed: Sequence[int] | None
    ) -> list[np.ndarray]:
        return self.scene.scanpaths(self.task, starts, seed, self.length)


@dataclass(frozen=True)
class Viewer:
    """One viewer's scanpaths, and what the others did."""

    own: list[Scanpath]
    others: list[Scanpath]
    density: Density  # Of the others' fixations, made as the prior is.


def viewers(case: Case) -> Iterator[Viewer]:
    """Nothing where the case has fewer than two."""
    size, shape = case.stimulus.size, (priors.SIDE, priors.SIDE)
    people = defaultdict(list)
    for path in case.scanpaths:
        if len(path.points) > 1:
            people[path.subject].append(path)
    everyone = blur(case.fixations(), size, shape, priors.SIGMA)
    for subject, own in people.items() if len(people) > 1 else ():
        points = np.concatenate([path.points[1:] for path in own])
        grid = (everyone - blur(points, size, shape, priors.SIGMA)).clip(min=0)
        others = [path for name, paths in people.items() if name != subject for path in paths]
        yield Viewer(own, others, Density(priors.smoothed(grid), size))
