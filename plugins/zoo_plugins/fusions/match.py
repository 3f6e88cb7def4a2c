"""The fusion `trail`, and beside it the boxes in which a detector sees the task's target."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from zoo.batch import Fused, States
from zoo.interfaces import Shape
from zoo_plugins.fusions.trail import Trail
from zoo_plugins.layers.basic import quiet_linear, tokens_of
from zoo_plugins.layers.candidates import DETECTIONS, NOT_KEY, Candidates, Matched, MatchedShape


def candidates_for(detections: Tensor, targets: Tensor) -> Candidates:
    """Detections [P, H·W, K + 5] against unit vectors [P, K]. Shorter ones match less and less."""
    keys, bias, boxes = detections.float().split([targets.shape[1], 1, NOT_KEY - 1], 2)
    square = targets.square().sum(1, keepdim=True)
    with torch.autocast(keys.device.type, enabled=False):
        products = (keys @ targets[..., None])[..., 0] * square.clamp(min=1).rsqrt()
    return Candidates.best(products + bias[..., 0] + square.clamp(1e-6, 1.0).log(), boxes)


class Match(Trail):
    """The task's vector is as wide as the detector's keys. With no detector there are no boxes."""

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
        super().__init__(
            features, memory=memory, width=width, channels=channels, blocks=blocks, dropout=dropout
        )
        if DETECTIONS in features:
            self.reads += (DETECTIONS,)
            self.task_dim = features[DETECTIONS].channels - NOT_KEY
            self.shape = MatchedShape(**asdict(self.shape))
        # The name barely sways the maps until data with named targets teaches it to.
        nn.init.normal_(self.base)
        self.context = quiet_linear(self.task_dim, width)

    def prepare(self, *maps: Tensor) -> Any:
        return super().prepare(maps[0]), *(tokens_of(detections) for detections in maps[1:])

    def forward(self, prepared: Any, tasks: Tensor, states: States) -> Fused:
        fused = super().forward(prepared[0], self.context(tasks), states)
        if DETECTIONS not in self.reads:
            return fused
        targets = tasks.float().index_select(0, states.pair_task) / self.task_dim**0.5
        candidates = candidates_for(prepared[1].index_select(0, states.pair_image), targets)
        named = targets.norm(dim=1) > 0.5
        return Matched(fused.maps, fused.index, fused.query, candidates, named)
