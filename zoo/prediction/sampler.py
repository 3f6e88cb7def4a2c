"""From next-fixation densities to whole viewings and their heatmaps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from zoo.batch import PRESENT, send
from zoo.data.images import Size
from zoo.prediction import choosing
from zoo.prediction.choosing import Mask, floats
from zoo.prediction.clock import Clock
from zoo.prediction.heat import HeatSums
from zoo.prediction.rules import Rules
from zoo.prediction.scenes import Answers, Question

PATHS_AT_ONCE = 256
GREEDY_RADIUS = 1 / 16  # Of the image's width: about two degrees. Unmasked, a peak is never left.


class Askable(Protocol):
    """A `Scene`, or anything else that gives densities."""

    @property
    def sizes(self) -> Sequence[Size]: ...
    @property
    def input_size(self) -> Size: ...
    def ask(self, questions: Sequence[Question]) -> Answers: ...


@dataclass(frozen=True, eq=False)
class Viewing:
    """One simulated viewer's fixations, the start included."""

    points: np.ndarray  # [n, 2] pixels
    onsets: np.ndarray | None = None  # [n] milliseconds
    durations: np.ndarray | None = None  # [n] milliseconds

    def times(self) -> np.ndarray:
        """[2, n] the onsets and the durations, NaN where there are none."""
        if self.onsets is None or self.durations is None:
            return np.full((2, len(self.points)), np.nan)
        return np.array([self.onsets, self.durations])

    def until(self, seconds: float) -> "Viewing":
        """The fixations that begin in time."""
        times = self.times()
        count = np.count_nonzero(times[0] < 1000 * seconds)
        return Viewing(self.points[:count], *times[:, :count])


@dataclass(frozen=True)
class Sampled:
    viewings: list[Viewing]
    heat: HeatSums
    present: list[float | None]  # For each start, the chance that the task's target is there.

    def heatmap(self, task: str, image: int = 0) -> Tensor:
        """[h, w], summing to 1: the density of the fixations after the start."""
        return self.heat(task, image).density()


@torch.no_grad()
def sample(
    scene: Askable, starts: Sequence[Question], seeds: Sequence[Sequence[int]], rules: Rules
) -> Sampled:
    """A viewing from each of `starts`, whose history is the starting fixation.

    Each has a random stream of its own, so it does not depend on what is sampled beside it.
    """
    sampled = Sampled([], HeatSums(starts, rules.seconds), [])
    for first in range(0, len(starts), PATHS_AT_ONCE):
        some = slice(first, first + PATHS_AT_ONCE)
        paths = Paths(scene, starts[some], seeds[some], rules)
        sampled.viewings.extend(paths.finish(sampled.heat))
        sampled.present.extend(paths.present)
    return sampled


class Paths:
    """Scanpaths that grow side by side. Only their points and times come back to the host."""

    def __init__(
        self,
        scene: Askable,
        starts: Sequence[Question],
        seeds: Sequence[Sequence[int]],
        rules: Rules,
    ) -> None:
        self.scene, self.starts, self.rules = scene, starts, rules
        self.streams = [np.random.default_rng(list(seed)) for seed in seeds]
        self.clock = Clock(rules.timings, seeds, rules.limit) if rules.timings else None
        self.limits = _limits(rules, self.streams)
        self.sizes = np.array([scene.sizes[start.image] for start in starts])
        self.points = np.zeros((len(starts), rules.limit + 1, 2))
        self.points[:, 0] = [start.history[0] for start in starts]
        self.counts = np.ones(len(starts), int)
        self.mask: Mask | None = None
        self.present: list[float | None] = []

    def finish(self, heat: HeatSums) -> list[Viewing]:
        active, count = np.arange(len(self.starts)), 1
        while len(active):
            active, count = self._step(active, count, heat), count + 1
            if self.clock is None:  # Otherwise one more answer gives the last duration.
                active = active[count <= self.limits[active]]
        times = (self.clock.onsets, self.clock.durations) if self.clock else ()
        return [
            Viewing(*(values[path, :count].copy() for values in (self.points, *times)))
            for path, count in enumerate(self.counts)
        ]

    def _step(self, active: np.ndarray, count: int, heat: HeatSums) -> np.ndarray:
        """Extend the `active` paths, which have `count` fixations. Returns those that grew."""
        questions = [
            Question(self.starts[path].task, self.points[path, :count], self.starts[path].image)
            for path in active
        ]
        answers, rules = self.scene.ask(questions), self.rules
        if count == 1:
            self.present = answers.chances(PRESENT)
        uniform = np.array([self.streams[path].random(3) for path in active])
        going, onsets = count <= self.limits[active], np.zeros(len(active))
        if self.clock:
            onsets = self.clock.advance(active, count - 1, answers.named["duration"])
            going &= onsets < 1000 * (rules.seconds or math.inf)
        if rules.stop:
            stop = (answers.named["stop"] + rules.stop_bias).sigmoid().cpu().numpy()
            going &= stop <= (uniform[:, 2] if rules.stop == "sample" else 0.5)
        points, chances = self._choose(active, count, answers.log_weights, uniform)
        going &= np.isfinite(points[:, 0])
        heat.add(questions, onsets, going, chances)
        if going.any():
            self.points[active[going], count] = points[going]
            self.counts[active[going]] += 1
        return active[going]

    def _choose(
        self, active: np.ndarray, count: int, logs: Tensor, uniform: np.ndarray
    ) -> tuple[np.ndarray, Tensor]:
        """The next points, NaN where no pixel is open, and the densities that gave them."""
        rules, paths = self.rules, send(torch.from_numpy(active), logs.device)
        zoom = max(1, round(self.scene.input_size[0] / logs.shape[2]))
        scale = self.sizes[active] / (logs.shape[2] * zoom, logs.shape[1] * zoom)
        radius = rules.mask_radius or (GREEDY_RADIUS * logs.shape[2] * zoom if rules.greedy else 0)
        shares, draws = None, floats(uniform, logs)
        if radius:
            self.mask = self.mask or Mask(logs, len(self.starts), zoom, radius)
            self.mask.close(paths, floats(self.points[active, count - 1] / scale, logs))
            shares = self.mask.log_shares[paths]
        chances = choosing.probabilities(logs, rules.temperature, shares)
        if rules.greedy:
            cells, draws = choosing.best_cells(logs, shares), torch.zeros_like(draws)
        else:
            cells = choosing.drawn_cells(chances, draws[:, 0])
        inner = self.mask.open[paths, *cells] if self.mask else logs.new_ones(len(logs), zoom, zoom)
        pixels = choosing.pixels_in(*cells, inner, draws[:, 1]).float()
        pixels = pixels.masked_fill(chances[:, :1, 0].isnan(), math.nan)
        return pixels.cpu().numpy() * scale, chances


def _limits(rules: Rules, streams: Sequence[np.random.Generator]) -> np.ndarray:
    """The most new fixations of each path."""
    if not rules.lengths:
        return np.full(len(streams), rules.limit)
    lengths, counts = np.array(sorted(rules.lengths.items())).T
    drawn = np.searchsorted(
        counts.cumsum(), [rng.integers(counts.sum()) for rng in streams], "right"
    )
    return np.minimum(lengths[drawn], rules.limit)
