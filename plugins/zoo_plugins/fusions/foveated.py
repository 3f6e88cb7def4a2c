"""HAT's fusion: a memory of the periphery and of past fixations, which the task's query reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from zoo.batch import Fused, States, cells
from zoo.interfaces import FusedShape, Fusion, Shape, coarsest, finest
from zoo_plugins.layers.attention import check_heads
from zoo_plugins.layers.basic import maps_of, sinusoid, tokens_of
from zoo_plugins.layers.memory import FirstLayer, MemoryLayer, Periphery, QueryLayer


class Aggregation(nn.ModuleList):
    group = "aggregation"

    def __init__(self, layers: Iterable[QueryLayer], width: int) -> None:
        super().__init__(layers)
        self.base = nn.Parameter(0.02 * torch.randn(width))  # The query when there is no task.

    def forward(
        self, query: Tensor, memory: Tensor, marked: Tensor, valid: Tensor | None
    ) -> Tensor:
        query = query + self.base
        for layer in self:
            query = layer(query, memory, marked, valid)
        return query


@dataclass(frozen=True)
class Prepared:
    fine: Tensor  # [B, C, H, W] in float32, not yet projected
    across: Tensor  # [W, D / 2] the position table's first half
    down: Tensor  # [H, D / 2] and its second
    periphery: Periphery

    def table(self, row: Tensor, column: Tensor) -> Tensor:
        return torch.cat([self.across[column], self.down[row]], -1)


@dataclass(frozen=True)
class Unprojected(Fused):
    """Stands for `project(maps)` plus the position table, which a dot product never needs."""

    project: nn.Linear
    prepared: Prepared

    def dense(self) -> Tensor:
        height, width = self.maps.shape[2:]
        cell = torch.arange(height * width, device=self.maps.device)
        tokens = self.project(tokens_of(self.maps))
        tokens = tokens + self.prepared.table(cell // width, cell % width).to(tokens.dtype)
        return maps_of(tokens, (height, width))

    def at(self, positions: Tensor) -> Tensor:
        places = self.prepared.table(*cells(positions, *self.maps.shape[2:]))
        return self.project(super().at(positions)) + places

    def dot(self, vectors: Tensor) -> Tensor:
        with torch.autocast(vectors.device.type, enabled=False):
            vectors = vectors.float()
            x, y = vectors.chunk(2, -1)
            across = x @ self.prepared.across.T + vectors @ self.project.bias.float()[:, None]
            content = super().dot(vectors @ self.project.weight.float())
            return content + across[:, :, None] + (y @ self.prepared.down.T)[..., None]


class Foveated(Fusion):
    """The memory is the coarsest map's tokens, then the finest map's at each past fixation."""

    group, task_group = "foveation", "aggregation"

    def __init__(
        self,
        features: Mapping[str, Shape],
        *,
        memory: PositiveInt = 6,
        width: PositiveInt = 384,
        heads: PositiveInt = 4,
        feedforward: PositiveInt = 512,
        memory_layers: PositiveInt = 3,
        query_layers: PositiveInt = 6,
    ) -> None:
        check_heads(width, heads, 4)
        reads = finest(features), coarsest(features)
        fine, coarse = (features[name] for name in reads)
        super().__init__(reads, width, FusedShape(width, fine.stride, width, False, memory))
        self.project = nn.Linear(fine.channels, width)
        self.project_coarse = (
            nn.Linear(coarse.channels, width) if coarse.channels != fine.channels else None
        )
        self.peripheral, self.foveal = (nn.Parameter(torch.randn(1, width)) for _ in range(2))
        self.ranks = nn.Parameter(torch.randn(memory, width))
        kinds = [FirstLayer, *[MemoryLayer] * (memory_layers - 1)]
        self.layers = nn.ModuleList(kind(width, heads, feedforward) for kind in kinds)
        self.aggregation = Aggregation(
            (QueryLayer(width, heads, feedforward) for _ in range(query_layers)), width
        )

    def prepare(self, *maps: Tensor) -> Prepared:
        fine, coarse = maps
        (height, width), (h, w), device = fine.shape[2:], coarse.shape[2:], fine.device
        across, down = (
            sinusoid(torch.arange(n, device=device), self.task_dim // 2) for n in (width, height)
        )
        cell = torch.arange(h * w, device=device)
        row = (2 * (cell // w) + 1) * height // (2 * h)
        column = (2 * (cell % w) + 1) * width // (2 * w)
        tokens = (self.project_coarse or self.project)(tokens_of(coarse))
        tokens = (tokens + torch.cat([across[column], down[row]], -1)).to(tokens.dtype)
        first = self.layers[0]
        assert isinstance(first, FirstLayer)
        periphery = first.prepare(tokens, self.peripheral.to(tokens.dtype))
        return Prepared(fine.float(), across, down, periphery)

    def forward(self, prepared: Prepared, tasks: Tensor, states: States) -> Fused:
        image, query = states.image, tasks.index_select(0, states.task)
        fused = Unprojected(prepared.fine, image, query, self.project, prepared)
        dtype, count = prepared.periphery.tokens.dtype, prepared.periphery.tokens.shape[1]
        foveal = fused.at(states.history).to(dtype)
        ranks = (self.foveal + self.ranks[: foveal.shape[1]]).to(dtype)
        marks = torch.cat([self.peripheral.to(dtype).expand(count, -1), ranks])
        valid = functional.pad(states.valid, (count, 0), value=True) if states.padded else None
        first, *rest = self.layers
        memory = first(prepared.periphery, foveal, ranks, image, states.valid)
        for layer in rest:
            memory = layer(memory, marks, valid)
        return replace(fused, query=self.aggregation(query, memory, memory + marks, valid))
