from collections.abc import Mapping

from torch import Tensor, nn

from zoo.batch import Fused, States
from zoo.interfaces import Backbone, FusedShape, Fusion, Shape, Stage, finest


class Patches(Backbone):
    def __init__(self, *, width: int = 32) -> None:
        layers = nn.Sequential(nn.Conv2d(3, width, 8, stride=8), nn.GroupNorm(4, width), nn.GELU())
        stage = Stage("patches", layers, reads=["image"], writes=["patches"])
        super().__init__([stage], {"patches": Shape(channels=width, stride=8)})


class Gate(Fusion):
    """The task weighs each channel of the finest map: [B, C, H, W] to [P, C, H, W]."""

    def __init__(self, features: Mapping[str, Shape]) -> None:
        name = finest(features)
        channels, stride = features[name].channels, features[name].stride
        super().__init__([name], channels, FusedShape(channels, stride, channels, conditioned=True))

    def forward(self, prepared: Tensor, tasks: Tensor, states: States) -> Fused:
        gates = tasks[states.pair_task, :, None, None].sigmoid()
        return Fused(prepared[states.pair_image] * gates, states.pair, tasks[states.task])
