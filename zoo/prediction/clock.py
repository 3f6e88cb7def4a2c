"""When the fixations of simulated viewers begin, and how long they last."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from zoo.data.timing import Timing
from zoo.model import durations


class Clock:
    """Each viewer draws a dataset, and from it a latency, a gap between fixations and a pace.

    The pace makes one viewer's durations alike, and leaves their distribution over viewers as the
    model gives it.
    """

    def __init__(
        self, timings: Sequence[Timing], seeds: Sequence[Sequence[int]], limit: int
    ) -> None:
        self.streams = [np.random.default_rng([*seed, 1]) for seed in seeds]
        drawn = [(timings[int(rng.integers(len(timings)))], rng) for rng in self.streams]
        self.latencies, self.gaps = np.array([timing.draw(rng) for timing, rng in drawn]).T
        self.consistency = np.array([[timing.consistency] for timing, _ in drawn])
        self.paces = np.array([rng.standard_normal(2) for rng in self.streams])
        self.onsets, self.durations = np.zeros((2, len(seeds), limit + 2))

    def advance(self, paths: np.ndarray, number: int, distribution: Tensor) -> np.ndarray:
        """Give each path's fixation `number` its duration. Returns the onsets of the next ones."""
        if number == 0:
            latencies = self.latencies[paths]
            self.durations[paths, 0] = np.maximum(latencies - self.gaps[paths], latencies / 2)
            self.onsets[paths, 1] = latencies
            return latencies
        noise = np.array([self.streams[path].standard_normal(2) for path in paths])
        shared = self.consistency[paths]
        scores = np.sqrt(shared) * self.paces[paths] + np.sqrt(1 - shared) * noise
        uniform = torch.special.ndtr(torch.from_numpy(scores).float())
        self.durations[paths, number] = durations.sample(distribution.cpu(), uniform).numpy()
        ends = self.onsets[paths, number] + self.durations[paths, number]
        self.onsets[paths, number + 1] = ends + self.gaps[paths]
        return self.onsets[paths, number + 1]
