"""A light fusion for a strong backbone: convolutions for the image, an MLP for the history."""

from collections.abc import Mapping
from typing import Annotated

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from zoo.batch import Fused, States, features_at
from zoo.interfaces import FusedShape, Fusion, Shape, coarsest
from zoo_plugins.layers.basic import isotropic, modulate, rows

RECENT, COUNTS, QUERY = 3, 20, 128


class Block(nn.Module):
    """A ConvNeXt block on [B, C, H, W]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 5, padding=2, groups=width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, maps: Tensor) -> Tensor:
        if self.training:  # The gradient of a depthwise convolution is faster in float32.
            with torch.autocast(maps.device.type, enabled=False):
                spread = self.spread(maps.float())
        else:
            spread = self.spread(maps)
        return maps + self.mix(spread.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Recall(nn.Module):
    """A query [S, 128] from the count, the last three fixations in full, and the mean of all."""

    def __init__(self, width: int, memory: int) -> None:
        super().__init__()
        self.memory = max(memory, RECENT + 1)
        self.counts = nn.Parameter(0.3 * torch.randn(COUNTS, QUERY))
        self.read = nn.Linear(RECENT * (width + 5) + width, QUERY)
        self.think = nn.Sequential(nn.LayerNorm(QUERY), nn.Linear(QUERY, QUERY), nn.GELU())

    def forward(self, maps: Tensor, states: States) -> Tensor:
        points, valid = states.latest(self.memory)
        valid = valid[..., None]
        seen = features_at(maps, states.pair, points) * valid
        moves = (points[:, :-1] - points[:, 1:]) * valid[:, 1:] * 4 * isotropic(maps)
        parts = (seen, (points - 0.5) * valid * 4, moves, moves.norm(dim=2, keepdim=True))
        recent = torch.cat([part[:, :RECENT] for part in parts], 2).flatten(1)
        summary = self.read(torch.cat([recent, seen.sum(1) / valid.sum(1)], 1))
        return self.think(
            summary + functional.embedding(states.count.clamp(max=COUNTS) - 1, self.counts)
        )


class Trail(Fusion):
    """The coarsest map [B, C, h, w] to [P, channels, 2h, 2w], for each image and task.

    With no `memory` the query is the task. Nothing here depends on the size of the image.
    """

    def __init__(
        self,
        features: Mapping[str, Shape],
        *,
        memory: NonNegativeInt = 14,
        width: PositiveInt = 96,
        channels: PositiveInt = 32,
        blocks: NonNegativeInt = 3,
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3,
    ) -> None:
        name = coarsest(features)
        shape = FusedShape(
            channels, features[name].stride // 2, QUERY if memory else width, not memory, memory
        )
        super().__init__([name], width, shape)
        self.drop = nn.Dropout2d(dropout)
        self.project = nn.Conv2d(features[name].channels, width, 1)
        self.place = nn.Parameter(torch.zeros(1, width, 6, 8))
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)))
        self.base = nn.Parameter(0.02 * torch.randn(width))
        self.terms, self.tasked = nn.Linear(width, 2 * width), Block(width)
        self.enlarge = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * channels), nn.GELU())
        self.smooth = nn.Conv2d(channels, channels, 3, padding=1)
        self.recall = Recall(width, memory) if memory else None

    def prepare(self, *maps: Tensor) -> Tensor:
        projected = self.project(self.drop(maps[0]))
        place = functional.interpolate(self.place, projected.shape[2:], mode="bilinear")
        return self.blocks(projected + place.to(projected.dtype))

    def forward(self, prepared: Tensor, tasks: Tensor, states: States) -> Fused:
        # A text encoder's vectors start thirty times as short as a learned table's.
        tasks = functional.layer_norm(tasks + self.base, self.base.shape)
        memo = {} if states.memo is None else states.memo
        if "trail" not in memo:
            memo["trail"] = self._maps(prepared, tasks, states)
        coarse, fine = memo["trail"]
        query = self.recall(coarse, states) if self.recall else tasks.index_select(0, states.task)
        return Fused(fine, states.pair, query)

    def _maps(self, prepared: Tensor, tasks: Tensor, states: States) -> tuple[Tensor, Tensor]:
        """For each pair, the map under its task, and that at twice the size."""
        terms = self.terms(tasks)[states.pair_task]
        coarse = self.tasked(modulate(rows(prepared, states.pair_image), terms))
        quarters = self.enlarge(coarse.permute(0, 2, 3, 1)).unflatten(3, (2, 2, -1))
        fine = quarters.transpose(2, 3).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)
        return coarse, functional.gelu(self.smooth(fine))
