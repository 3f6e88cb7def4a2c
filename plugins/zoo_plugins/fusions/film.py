"""Feature-wise linear modulation: TDSal without its transformer."""

from collections.abc import Mapping

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.batch import Fused, States
from zoo.interfaces import Shape
from zoo_plugins.fusions.projected import Projected
from zoo_plugins.layers.basic import modulate, rows


class Film(Projected):
    """The task scales and shifts each channel: [B, C, h, w] to [P, C, h, w]."""

    def __init__(
        self, features: Mapping[str, Shape], *, width: PositiveInt = 128, project: bool = True
    ) -> None:
        super().__init__(features, width, project)
        self.base = nn.Parameter(0.02 * torch.randn(self.width))  # The query when there is no task.
        self.terms = nn.Linear(self.width, 2 * self.width)

    def forward(self, prepared: Tensor, tasks: Tensor, states: States) -> Fused:
        queries = tasks + self.base
        maps = modulate(rows(prepared, states.pair_image), self.terms(queries)[states.pair_task])
        return Fused(maps, states.pair, queries.index_select(0, states.task))
