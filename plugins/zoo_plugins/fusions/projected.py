"""What TDSal's two fusions share: its feature projection module."""

from collections.abc import Mapping

from torch import Tensor, nn

from zoo.interfaces import FusedShape, Fusion, Shape, coarsest


class Projected(Fusion):
    """Reads the coarsest map, through a 1×1 convolution to `width` if `project` is set."""

    def __init__(self, features: Mapping[str, Shape], width: int, project: bool) -> None:
        name = coarsest(features)
        channels, stride = features[name].channels, features[name].stride
        self.width = width = width if project else channels
        super().__init__([name], width, FusedShape(width, stride, width, conditioned=True))
        self.project = nn.Conv2d(channels, width, 1) if project else nn.Identity()

    def prepare(self, *maps: Tensor) -> Tensor:
        return self.project(maps[0])
