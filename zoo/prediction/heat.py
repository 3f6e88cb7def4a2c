"""Heatmaps: the mean of the densities that simulated fixations were drawn from.

That is far less noisy than counting the fixations. Densities are summed in bins of time, so that
the heatmap of a shorter viewing needs no new samples.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zoo.batch import send
from zoo.prediction.choosing import floats
from zoo.prediction.scenes import FLOOR, Question

BIN_MS, MOST_BINS = 100, 100


@dataclass(frozen=True)
class Heat:
    """Of one image under one task."""

    sums: Tensor  # [bins, h, w]
    bin_ms: float

    def cpu(self) -> "Heat":
        return Heat(self.sums.to("cpu", copy=True), self.bin_ms)

    def density(self, seconds: float | None = None) -> Tensor:
        """[h, w], summing to 1, of the fixations begun by `seconds`. With none it is uniform."""
        sums = self.sums
        if seconds is not None:
            shares = (1000 * seconds / self.bin_ms - np.arange(len(sums))).clip(0, 1)
            sums = sums * floats(shares, sums)[:, None, None]
        total = sums.sum(0) + FLOOR
        return total / total.sum()


class HeatSums:
    """Gathers the `Heat` of each image and task among `questions`."""

    def __init__(self, questions: Sequence[Question], seconds: float | None) -> None:
        pairs = dict.fromkeys((question.image, question.task) for question in questions)
        self.pairs = {pair: index for index, pair in enumerate(pairs)}
        self.bins = min(math.ceil(1000 * seconds / BIN_MS), MOST_BINS) if seconds else 1
        self.bin_ms = 1000 * seconds / self.bins if seconds else math.inf
        self.sums = torch.empty(0)  # [pairs × bins + 1, h, w]. The last takes what is not counted.

    def add(
        self, questions: Sequence[Question], onsets: np.ndarray, counted: np.ndarray, maps: Tensor
    ) -> None:
        spare = len(self.pairs) * self.bins
        if not len(self.sums):
            self.sums = maps.new_zeros((spare + 1, *maps.shape[1:]))
        pairs = np.array([self.pairs[question.image, question.task] for question in questions])
        bins = np.minimum(onsets // self.bin_ms, self.bins - 1)
        rows = torch.from_numpy(np.where(counted, pairs * self.bins + bins, spare)).long()
        self.sums.index_add_(0, send(rows, maps.device), maps)

    def __call__(self, task: str, image: int) -> Heat:
        first = self.pairs[image, task] * self.bins
        return Heat(self.sums[first : first + self.bins], self.bin_ms)
