"""What a detector hands to guided search.

A backbone that detects writes the map `detections`, [B, K + 5, H, W]. Each cell holds a key of K
values, a bias, and a box: the x and y of its centre, its width and its height, as fractions of the
image. The logit that the box shows a thing is the key times the thing's unit vector, plus the bias.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from zoo.batch import Fused
from zoo.interfaces import FusedShape

DETECTIONS, NOT_KEY = "detections", 5
CANDIDATES = 8


def cell_boxes(offsets: Tensor, grid: Sequence[int]) -> Tensor:
    """[B, H·W, 4] boxes from logits. Zeros give a box of a cell's size on its far corner."""
    height, width = grid
    ys, xs = (torch.arange(1, side + 1, device=offsets.device) / side for side in grid)
    ys, xs = torch.meshgrid(ys, xs, indexing="ij")
    sizes = torch.full_like(xs, 1 / width), torch.full_like(ys, 1 / height)
    cells = torch.stack([xs, ys, *sizes], 2).flatten(0, 1)
    return (offsets + ((cells + 1e-4) / (1 - cells + 1e-4)).log()).sigmoid()


@dataclass(frozen=True)
class Candidates:
    """The places that may hold the target, for each of N rows."""

    logits: Tensor  # [N, K], the best first
    boxes: Tensor  # [N, K, 4]

    @classmethod
    def best(cls, logits: Tensor, boxes: Tensor) -> "Candidates":
        """From all the cells' logits [N, H·W] and boxes [N, H·W, 4]."""
        logits, cells = logits.topk(min(CANDIDATES, logits.shape[1]))
        return cls(logits, boxes.gather(1, cells[..., None].expand(-1, -1, 4)))

    def rows(self, index: Tensor) -> "Candidates":
        return Candidates(self.logits.index_select(0, index), self.boxes.index_select(0, index))


@dataclass(frozen=True)
class MatchedShape(FusedShape):
    """The promise of a fusion whose result is `Matched`."""


@dataclass(frozen=True)
class Matched(Fused):
    candidates: Candidates  # For each map.
    named: Tensor  # [M] whether the task names a target
