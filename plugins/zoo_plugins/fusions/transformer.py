"""TDSal's fusion."""

from collections.abc import Mapping
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from zoo.batch import Fused, States
from zoo.interfaces import Shape
from zoo_plugins.fusions.projected import Projected
from zoo_plugins.layers.attention import PostNorm, attend, check_heads
from zoo_plugins.layers.basic import maps_of, tokens_of


class Transformer(Projected):
    """One post-norm encoder layer, without positions, over an image's tokens and a task token.

    [B, C, h, w] gives a map [P, C, h, w] for each image and task; the task token is the query.
    """

    def __init__(
        self,
        features: Mapping[str, Shape],
        *,
        width: PositiveInt = 128,
        project: bool = True,
        heads: PositiveInt = 4,
        feedforward: PositiveInt = 2048,
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1,
    ) -> None:
        super().__init__(features, width, project)
        check_heads(self.width, heads)
        self.heads, self.dropout = heads, dropout
        self.qkv = nn.Linear(self.width, 3 * self.width)
        nn.init.xavier_uniform_(self.qkv.weight)
        self.after = PostNorm(self.width, feedforward, dropout)

    def forward(self, prepared: Tensor, tasks: Tensor, states: States) -> Fused:
        def paired(visual: Tensor, task: Tensor) -> Tensor:
            own = task[states.pair_task, None].to(visual.dtype)
            return torch.cat([visual.index_select(0, states.pair_image), own], 1)

        visual = tokens_of(prepared)
        tokens = paired(visual, tasks)
        query, key, value = paired(self.qkv(visual), self.qkv(tasks)).chunk(3, -1)
        dropout = self.dropout if self.training else 0.0
        tokens = self.after(tokens, attend(query, key, value, self.heads, dropout=dropout))
        maps = maps_of(tokens[:, :-1].contiguous(), prepared.shape[2:])
        return Fused(maps, states.pair, tokens[:, -1].index_select(0, states.pair))
