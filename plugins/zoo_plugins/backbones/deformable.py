"""Multi-scale deformable attention, as weighted sums of rows of one table.

Each level's map gets a border of zeros, so a sample off the map needs no mask, and the four
corners of a bilinear sample are always the rows r, r + 1, r + pitch and r + pitch + 1.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo_plugins.layers.attention import PostNorm
from zoo_plugins.layers.basic import sinusoid

HEADS, POINTS, LEVELS = 8, 4, 3
BORDER = 3  # One cell before the map, and two after it.


@dataclass(frozen=True)
class Layout:
    """All that depends only on the levels' sizes. N counts tokens; K is heads × levels × points."""

    shapes: tuple[tuple[int, int], ...]
    positions: Tensor  # [N, D] the sine encoding
    level: Tensor  # [N]
    slot: Tensor  # [N] each token's cell in the bordered table
    centres: Tensor  # [2, N, K] each token's centre in bordered cells of the sampled level, x and y
    limits: Tensor  # [2, 1, K] the last cell at which a sample may start
    first: Tensor  # [K] the row at which a head's level starts
    pitch: int
    cells: int  # In one head's table.


@functools.lru_cache(maxsize=8)
def layout(shapes: tuple[tuple[int, int], ...], width: int, device: torch.device) -> Layout:
    pitch, top = max(w for _, w in shapes) + BORDER, 0
    fractions, slots, tops = [], [], []
    for h, w in shapes:
        y, x = (
            a.flatten() for a in torch.meshgrid(torch.arange(h), torch.arange(w), indexing="ij")
        )
        fractions.append(torch.stack([(x + 0.5) / w, (y + 0.5) / h, (x + 1) / w, (y + 1) / h]))
        slots.append((top + y + 1) * pitch + x + 1)
        tops.append(top)
        top += h + BORDER
    places = torch.cat(fractions, 1)
    positions = torch.cat([sinusoid(2 * math.pi * places[i], width // 2) for i in (3, 2)], 1)
    level = torch.arange(len(shapes)).repeat_interleave(torch.tensor([h * w for h, w in shapes]))
    sizes = torch.tensor(shapes).flip(1).T.repeat_interleave(POINTS, 1).repeat(1, HEADS)[:, None]
    first = (
        torch.arange(HEADS)[:, None] * top + torch.tensor(tops).repeat_interleave(POINTS)
    ) * pitch
    tensors = (
        positions,
        level,
        torch.cat(slots),
        places[:2, :, None] * sizes + 0.5,
        sizes + 1.0,
        first.flatten().int(),
    )
    positions, level, slot, centres, limits, first = (tensor.to(device) for tensor in tensors)
    return Layout(shapes, positions, level, slot, centres, limits, first, pitch, top * pitch)


def _corner_weights(fractions: Tensor, attention: Tensor) -> list[Tensor]:
    x, y = fractions
    lower = attention * y
    upper = attention - lower
    upper_right, lower_right = upper * x, lower * x
    return [upper - upper_right, upper_right, lower - lower_right, lower_right]


class _Sample(torch.autograd.Function):
    """`table` [R, d] at `rows` [Q, 12] and `fractions` [2, Q, 12], summed under `attention`."""

    @staticmethod
    def forward(
        ctx: Any, table: Tensor, rows: Tensor, fractions: Tensor, attention: Tensor, pitch: int
    ) -> Tensor:
        ctx.shifts = (0, 1, pitch, pitch + 1)
        weights = [weight.to(table.dtype) for weight in _corner_weights(fractions, attention)]
        ctx.save_for_backward(table, rows, fractions, attention, *weights)
        sums = [
            functional.embedding_bag(rows, table[shift:], per_sample_weights=weight, mode="sum")
            for shift, weight in zip(ctx.shifts, weights, strict=True)
        ]
        return sums[0].add_(sums[1]).add_(sums[2].add_(sums[3]))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        table, rows, fractions, attention, *weights = ctx.saved_tensors
        grad, flat = grad.contiguous(), rows.flatten()
        # Sorted by row, the samples are bags again: of the output's gradient, for each table row.
        order = flat.argsort()
        sources = (order // rows.shape[1]).int()
        starts = functional.pad(flat.bincount(minlength=len(table)).cumsum(0)[:-1], (1, 0)).int()
        table_grad = torch.zeros_like(table)
        for shift, weight in zip(ctx.shifts, weights, strict=True):
            ordered = weight.flatten().index_select(0, order)
            sums = functional.embedding_bag(
                sources, grad, starts, per_sample_weights=ordered, mode="sum"
            )
            table_grad[shift:] += sums[: len(table) - shift]
        a, b, c, d = _dots(table, rows, grad, ctx.shifts)
        x, y = fractions
        upper, lower = torch.lerp(a, b, x), torch.lerp(c, d, x)
        slopes = torch.stack([torch.lerp(b - a, d - c, y), lower - upper])
        return table_grad, None, slopes * attention, torch.lerp(upper, lower, y), None


def _dots(table: Tensor, rows: Tensor, grad: Tensor, shifts: Sequence[int]) -> list[Tensor]:
    """For each corner, each sample's table row against its query's gradient: [Q, 12]."""
    queries, samples = rows.shape
    bags = torch.arange(queries + 1, device=rows.device, dtype=rows.dtype)[:-1]
    table, grad = table.float(), grad.float()
    return [
        torch.ops.aten._embedding_bag_per_sample_weights_backward(
            grad, table[shift:], rows.flatten(), bags * samples, bags.repeat_interleave(samples), 0
        ).view(rows.shape)
        for shift in shifts
    ]


def sample(values: Tensor, offsets: Tensor, attention: Tensor, grid: Layout) -> Tensor:
    """`values` [B, N, D] at `offsets` [2, B, N, K] cells away, under `attention` [B, N, K]."""
    batch, count, width = values.shape
    heads = values.view(batch, count, HEADS, -1).transpose(1, 2)
    table = heads.new_zeros(batch, HEADS, grid.cells, width // HEADS).index_copy_(
        2, grid.slot, heads
    )
    places = (offsets + grid.centres[:, None]).clamp(grid.limits[:, None] * 0, grid.limits[:, None])
    corners = places.detach().floor().nan_to_num_()
    images = torch.arange(batch, device=values.device, dtype=torch.int32) * (HEADS * grid.cells)
    rows = corners[0].add(corners[1], alpha=grid.pitch).int() + (grid.first + images[:, None, None])
    bag = LEVELS * POINTS
    with torch.autocast(values.device.type, enabled=False):
        mixed = _Sample.apply(
            table.flatten(0, 2),
            rows.view(-1, bag),
            (places - corners).reshape(2, -1, bag),
            attention.reshape(-1, bag),
            grid.pitch,
        )
    return mixed.view(batch, count, width)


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

    def forward(self, tokens: Tensor, positions: Tensor, grid: Layout) -> Tensor:
        queries = tokens + positions.to(tokens.dtype)
        offsets = self.offsets(queries).unflatten(2, (2, -1)).permute(2, 0, 1, 3)
        offsets = offsets.to(torch.float32, memory_format=torch.contiguous_format)
        # A softmax over so few values is five times as fast when spelled out.
        scores = self.attention(queries).float().unflatten(2, (HEADS, -1))
        powers = (scores - scores.detach().amax(-1, keepdim=True)).exp_()
        attention = (powers / powers.sum(-1, keepdim=True)).flatten(2)
        return self.after(tokens, sample(self.value(tokens), offsets, attention, grid))
