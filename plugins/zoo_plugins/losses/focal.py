"""HAT's loss."""

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional

from zoo.batch import Targets, cells
from zoo.interfaces import Loss
from zoo_plugins.layers.basic import pooling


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
            return values @ pooling(pixels, bins, device).T * (pixels / bins)

        binomials = torch.tensor([1.0, -4, 6, -4, 1], device=device)[:, None]
        return (profile(y, down, height).mT @ (binomials * profile(x, across, width))).clamp(min=0)
