"""TDSal's loss."""

from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from zoo.batch import Targets
from zoo.interfaces import Loss
from zoo_plugins.layers.basic import pooled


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

    def _density(self, logits: Tensor) -> Tensor:
        """The density on the grid that the loss sees, which is never finer than the output."""
        weights = super().log_weights(logits).flatten(1).softmax(1).view_as(logits)
        if self.grid is None:
            return weights
        size: list[Any] = [torch.sym_min(side, self.grid) for side in logits.shape[1:]]
        return pooled(weights, size)

    def log_weights(self, logits: Tensor) -> Tensor:
        """Nothing holds down patterns finer than the grid, so the density passes through it."""
        if self.grid is None:
            return super().log_weights(logits)
        density = self._density(logits)[:, None]
        return functional.interpolate(density, logits.shape[1:], mode="bilinear")[:, 0].log()

    def forward(self, logits: Tensor, targets: Targets) -> Tensor:
        density = self._density(logits)
        maps = density, pooled(targets.values, density.shape[1:])
        predicted, truth = (functional.normalize(x.flatten(1) + 1e-12, 1) for x in maps)
        kl = (truth * (truth.log() - predicted.log())).sum(1)
        first, second = (x * x.shape[1] - 1 for x in (predicted, truth))
        return kl + self.cc * (1 - functional.cosine_similarity(first, second))
