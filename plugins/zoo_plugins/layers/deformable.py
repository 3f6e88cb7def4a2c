"""Multi-scale deformable attention. N counts the tokens of all levels, row by row.

Each token takes K = heads × levels × points samples, at offsets in cells of the sampled level.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo_plugins.layers import deformable_cpu
from zoo_plugins.layers.attention import PostNorm
from zoo_plugins.layers.basic import centres, is_eager_cpu
from zoo_plugins.layers.deformable_cpu import HEADS, LEVELS, POINTS

Shapes = Sequence[tuple[int, int]]  # Each level's height and width.


def sample(values: Tensor, offsets: Tensor, attention: Tensor, shapes: Shapes) -> Tensor:
    """`values` [B, N, D] at `offsets` [2, B, N, K], summed under `attention` [B, N, K]."""
    batch, count, width = values.shape
    origins = torch.cat([centres(h, w, values.device) for h, w in shapes])[:, None]
    by_head = values.float().mT.reshape(batch * HEADS, -1, count)
    across, down, weights = (
        x.unflatten(2, (HEADS, LEVELS, POINTS)).transpose(1, 2).flatten(0, 1)
        for x in (*offsets, attention)
    )
    sums, levels = [], by_head.split([h * w for h, w in shapes], 2)
    for level, ((h, w), maps) in enumerate(zip(shapes, levels, strict=True)):
        places = origins + torch.stack([across[:, :, level] / w, down[:, :, level] / h], 3)
        read = functional.grid_sample(
            maps.unflatten(2, (h, w)), 2 * places - 1, align_corners=False
        )
        sums.append((read * weights[:, None, :, level]).sum(3))
    return torch.stack(sums).sum(0).reshape(batch, width, count).mT.to(values.dtype)


class DeformableLayer(nn.Module):
    """Tokens [B, N, D] attend to 12 points each, for each of 8 heads. Post-norm."""

    def __init__(self, width: int, feedforward: int) -> None:
        super().__init__()
        samples = HEADS * LEVELS * POINTS
        self.offsets = nn.Linear(width, 2 * samples)  # All x, then all y.
        self.attention = nn.Linear(width, samples)
        self.value = nn.Linear(width, width)
        self.after = PostNorm(width, feedforward)
        # As in Deformable DETR, each head starts 1 to 4 cells along a direction of its own.
        angles = torch.arange(HEADS) * (2 * math.pi / HEADS)
        directions = functional.normalize(torch.stack([angles.cos(), angles.sin()]), math.inf, 0)
        reach = torch.arange(1.0, POINTS + 1).repeat(LEVELS)
        self.offsets.bias.data = (directions[:, :, None] * reach).flatten()
        for tensor in (self.offsets.weight, self.attention.weight, self.attention.bias):
            nn.init.zeros_(tensor)

    def forward(self, tokens: Tensor, positions: Tensor, shapes: Shapes) -> Tensor:
        queries = tokens + positions
        offsets = self.offsets(queries).unflatten(2, (2, -1)).permute(2, 0, 1, 3)
        offsets = offsets.to(torch.float32, memory_format=torch.contiguous_format)
        # A softmax over so few values is five times as fast when spelled out.
        scores = self.attention(queries).float().unflatten(2, (HEADS, -1))
        powers = (scores - scores.detach().amax(-1, keepdim=True)).exp_()
        attention = (powers / powers.sum(-1, keepdim=True)).flatten(2)
        form = deformable_cpu.sample if is_eager_cpu(tokens) else sample
        return self.after(tokens, form(self.value(tokens), offsets, attention, shapes))
