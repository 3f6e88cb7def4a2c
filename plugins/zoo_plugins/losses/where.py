"""Losses on where people look. Each gives a value for every state."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from zoo.batch import Targets, cells
from zoo.interfaces import Loss


class KlCc(Loss):
    """KL(truth ‖ prediction) + `cc` × (1 − correlation), on a square `grid` or the output's."""

    takes = "maps"

    def __init__(
        self,
        *,
        link: Literal["sigmoid", "softmax"] = "sigmoid",
        cc: NonNegativeFloat = 1.0,
        grid: PositiveInt | None = 48,
    ) -> None:
        super().__init__()
        self.link, self.cc, self.grid = link, cc, grid

    def _pooled(self, logits: Tensor) -> Tensor:
        """The density on the grid that the loss sees, which is never finer than the output."""
        weights = super().log_weights(logits).flatten(1).softmax(1).view_as(logits)
        height, width = (min(side, self.grid or side) for side in logits.shape[1:])
        return functional.adaptive_avg_pool2d(weights, (height, width))

    def log_weights(self, logits: Tensor) -> Tensor:
        """Nothing holds down patterns finer than the grid, so the density passes through it."""
        if self.grid is None:
            return super().log_weights(logits)
        pooled = self._pooled(logits)[:, None]
        return functional.interpolate(pooled, logits.shape[1:], mode="bilinear")[:, 0].log()

    def forward(self, logits: Tensor, targets: Targets) -> Tensor:
        pooled = self._pooled(logits)
        maps = (
            pooled,
            functional.adaptive_avg_pool2d(targets.values, (pooled.shape[1], pooled.shape[2])),
        )
        predicted, truth = (functional.normalize(x.flatten(1) + 1e-12, 1) for x in maps)
        kl = (truth * (truth.log() - predicted.log())).sum(1)
        first, second = (x * x.shape[1] - 1 for x in (predicted, truth))
        return kl + self.cc * (1 - functional.cosine_similarity(first, second))


class Focal(Loss):
    """HAT's loss over the input's pixels, computed exactly on the output grid.

    With p = sigmoid(logits) and g a Gaussian around the fixation, it is −(1 − p)·log p in the
    fixated cell, plus −W·p·log(1 − p) in every cell, where W sums (1 − g)⁴ over the cell's pixels.
    """

    takes = "scanpaths"
    link = "sigmoid"
    balance_stops = True

    def __init__(self, *, sigma: PositiveFloat = 16 / 512) -> None:
        """`sigma` is a fraction of the input's width."""
        super().__init__()
        self.sigma = sigma

    def forward(self, logits: Tensor, targets: Targets) -> Tensor:
        count, height, width = logits.shape
        row, column = cells(targets.values, height, width)
        at = logits[torch.arange(count, device=logits.device), row, column]
        hit = -(-at).sigmoid() * functional.logsigmoid(at)
        misses = (
            self._weights(targets, height, width) * logits.sigmoid() * functional.softplus(logits)
        )
        return hit + misses.sum((1, 2))

    def _weights(self, targets: Targets, height: int, width: int) -> Tensor:
        """(1 − g)⁴ = 1 − 4g + 6g² − 4g³ + g⁴, and each power of g is a row times a column."""
        device, (across, down) = targets.values.device, targets.input_size
        y, x = cells(targets.values, down, across)
        powers = torch.arange(5, device=device)[:, None]

        def profile(centre: Tensor, pixels: int, bins: int) -> Tensor:
            distance = (torch.arange(pixels, device=device) - centre[:, None, None]) / (
                self.sigma * across
            )
            values = (-0.5 * powers * distance**2).clamp(min=-30).exp()
            return functional.adaptive_avg_pool1d(values, bins) * (pixels / bins)

        binomials = torch.tensor([1.0, -4, 6, -4, 1], device=device)[:, None]
        return (profile(y, down, height).mT @ (binomials * profile(x, across, width))).clamp(min=0)


class Likelihood(Loss):
    """The negative log-probability of the next fixation's cell.

    The density is softmax(logits / `temperature`), and training ignores the temperature: above 1,
    it makes the model less sure than its own data warrants, which serves it better on any other.
    """

    takes = "scanpaths"
    link = "softmax"

    def __init__(self, *, temperature: PositiveFloat = 1.0) -> None:
        super().__init__()
        self.temperature = temperature

    def log_weights(self, logits: Tensor) -> Tensor:
        return logits / self.temperature

    def forward(self, logits: Tensor, targets: Targets) -> Tensor:
        row, column = cells(targets.values, logits.shape[1], logits.shape[2])
        cell = row * logits.shape[2] + column
        return functional.cross_entropy(logits.flatten(1), cell, reduction="none")
