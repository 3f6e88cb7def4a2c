"""From next-fixation densities to pixels, for many scanpaths at a time.

Pixels here are those of the output grid enlarged `zoom` times, to about the model's input size.
"""

import math

import torch
from torch import Tensor

from zoo.batch import send

BELOW_ONE = 1 - 1e-6
COLDEST = 1e-6  # Any lower temperature gives the same samples, or overflows.


class Mask:
    """The pixels that each of P scanpaths may still fixate."""

    def __init__(self, like: Tensor, paths: int, zoom: int, radius: float) -> None:
        self.zoom, self.radius = zoom, radius
        self.open = like.new_ones((paths, *like.shape[1:], zoom, zoom), dtype=torch.bool)
        self.log_shares = like.new_zeros((paths, *like.shape[1:]))  # Of each cell's pixels.

    def close(self, paths: Tensor, centres: Tensor) -> None:
        """Close the pixels within the radius, inclusive, of `centres` [S, 2]."""
        rows, down = self._reach(centres[:, 1], self.open.shape[1])
        columns, across = self._reach(centres[:, 0], self.open.shape[2])
        patch = paths[:, None, None], rows[:, :, None], columns[:, None]
        squares = down[:, :, None, :, None] + across[:, None, :, None, :]
        still = self.open[patch] & (squares > min(self.radius, 1e6) ** 2 + 1e-3)
        self.open[patch] = still
        self.log_shares[patch] = still.flatten(3).float().mean(3).log()

    def _reach(self, centres: Tensor, cells: int) -> tuple[Tensor, Tensor]:
        """On one axis: the cells [S, K] in reach, and their pixels' squared distances [S, K, z]."""
        count = min(cells, math.ceil(2 * self.radius / self.zoom) + 1)
        first = ((centres - self.radius) / self.zoom).floor().clamp(0, cells - count).long()
        index = first[:, None] + torch.arange(count, device=centres.device)
        pixels = index[..., None] * self.zoom + torch.arange(self.zoom, device=centres.device)
        return index, (pixels - centres[:, None, None]) ** 2


def probabilities(log_weights: Tensor, temperature: float, log_shares: Tensor | None) -> Tensor:
    """[S, h, w], each summing to 1; NaN for a path that has no pixel left."""
    logs = log_weights
    if temperature != 1:
        logs = _where_open(logs, log_shares)
        logs = (logs - logs.amax((1, 2), keepdim=True)) / max(temperature, COLDEST)
    if log_shares is not None:
        logs = logs + log_shares
    return logs.flatten(1).softmax(1).view_as(logs)


def best_cells(log_weights: Tensor, log_shares: Tensor | None) -> tuple[Tensor, Tensor]:
    """The row and column [S] of the first best cell that has an open pixel."""
    cells = _where_open(log_weights, log_shares).flatten(1).argmax(1)
    return cells // log_weights.shape[2], cells % log_weights.shape[2]


def drawn_cells(chances: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """A row and then a column [S], which is much quicker than one running sum over all cells."""
    rows, rest = _pick(chances.sum(2), uniform)
    return rows, _pick(chances[torch.arange(len(rows), device=rows.device), rows], rest)[0]


def pixels_in(rows: Tensor, columns: Tensor, open_pixels: Tensor, uniform: Tensor) -> Tensor:
    """[S, 2]: one of each cell's `open_pixels` [S, z, z]. A `uniform` of 0 takes the first."""
    zoom = open_pixels.shape[1]
    inner = _pick(open_pixels.flatten(1).float(), uniform)[0]
    return torch.stack([columns * zoom + inner % zoom, rows * zoom + inner // zoom], 1)


def floats(values: object, like: Tensor) -> Tensor:
    return send(torch.as_tensor(values, dtype=torch.float32), like.device)


def _where_open(logs: Tensor, log_shares: Tensor | None) -> Tensor:
    return logs if log_shares is None else logs.masked_fill(log_shares.isneginf(), -math.inf)


def _pick(weights: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """An index into each row of `weights` [S, K], and a new uniform number from what is left."""
    running = weights.cumsum(1)
    target = uniform.clamp(0, BELOW_ONE)[:, None] * running[:, -1:]
    index = (running <= target).sum(1, keepdim=True).clamp(max=weights.shape[1] - 1)
    rest = 1 - (running.gather(1, index) - target) / weights.gather(1, index)
    return index[:, 0], rest[:, 0]
