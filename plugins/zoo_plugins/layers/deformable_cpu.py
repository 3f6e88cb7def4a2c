"""Deformable sampling for a CPU, as weighted sums of rows of one table.

Each level's map gets a border of zeros, so a sample off the map needs no mask, and the four
corners of a bilinear sample are always the rows r, r + 1, r + pitch and r + pitch + 1.
"""

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from zoo_plugins.layers.basic import centres

HEADS, POINTS, LEVELS = 8, 4, 3
BORDER = 3  # One cell before the map, and two after it.

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


@dataclass(frozen=True)
class Layout:
    """All that depends only on the levels' sizes. N counts tokens; K is heads × levels × points."""

    slot: Tensor  # [N] each token's cell in the bordered table
    centres: Tensor  # [2, N, K] each token's centre in bordered cells of the sampled level, x and y
    limits: Tensor  # [2, 1, K] the last cell at which a sample may start
    first: Tensor  # [K] the row at which a head's level starts
    pitch: int
    cells: int  # In one head's table.


@functools.lru_cache(maxsize=8)
@torch.inference_mode(False)
def _layout(shapes: tuple[tuple[int, int], ...]) -> Layout:
    pitch, top = max(w for _, w in shapes) + BORDER, 0
    slots, tops = [], []
    for h, w in shapes:
        rows = top + 1 + torch.arange(h)[:, None]
        slots.append((rows * pitch + 1 + torch.arange(w)).flatten())
        tops.append(top)
        top += h + BORDER
    places = torch.cat([centres(h, w, torch.device("cpu")) for h, w in shapes]).T.contiguous()
    sizes = torch.tensor(shapes).flip(1).T.repeat_interleave(POINTS, 1).repeat(1, HEADS)[:, None]
    first_rows = torch.arange(HEADS)[:, None] * top + torch.tensor(tops).repeat_interleave(POINTS)
    return Layout(
        slot=torch.cat(slots),
        centres=places[:, :, None] * sizes + 0.5,
        limits=sizes + 1.0,
        first=(first_rows * pitch).flatten().int(),
        pitch=pitch,
        cells=top * pitch,
    )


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


def _dots(table: Tensor, rows: Tensor, grad: Tensor, shifts: Sequence[int]) -> Sequence[Tensor]:
    """For each corner, each sample's table row against its query's gradient: [Q, 12]."""
    length, flat = len(table) - max(shifts), rows.flatten()
    starts = torch.arange(0, len(flat) + 1, rows.shape[1], dtype=rows.dtype)
    wanted = torch.sparse_csr_tensor(
        starts, flat, torch.zeros(len(flat)), (len(rows), length), check_invariants=False
    )
    table, grad = table.float(), grad.float()
    products = (torch.sparse.sampled_addmm(wanted, grad, table[n : n + length].T) for n in shifts)
    return [product.values().view(rows.shape) for product in products]


def sample(
    values: Tensor, offsets: Tensor, attention: Tensor, shapes: Sequence[tuple[int, int]]
) -> Tensor:
    """`values` [B, N, D] at `offsets` [2, B, N, K] cells away, under `attention` [B, N, K]."""
    (batch, count, width), grid = values.shape, _layout(tuple(shapes))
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
