"""HAT's backbone: a frozen ResNet under Mask2Former's pixel decoder."""

import math
from collections.abc import Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from zoo.errors import ZooError
from zoo.interfaces import Backbone, Shape, Stage
from zoo.io.tensors import load_exactly
from zoo.io.weights import read_tensors, under, wanted, weights_file
from zoo.runtime import winograd
from zoo_plugins.backbones import detectron_names
from zoo_plugins.backbones.timm_models import FeatureMaps
from zoo_plugins.layers.attention import check_heads
from zoo_plugins.layers.basic import is_eager_cpu, maps_of, sinusoid, tokens_of
from zoo_plugins.layers.deformable import HEADS, LEVELS, DeformableLayer
from zoo_plugins.pretrained.sources import pinned

GROUPS = 32
GRIDS = ("grid32", "grid16", "grid8")
DECODER_FILE = "_MSDeformAttnPixelDecoder"


def _normed(channels: int, width: int, kernel: int, bias: bool) -> nn.Sequential:
    conv = nn.Conv2d(channels, width, kernel, padding=kernel // 2, bias=bias)
    return nn.Sequential(conv, nn.GroupNorm(min(GROUPS, width // 4), width))


def _positions(maps: Tensor, level: Tensor, dtype: torch.dtype) -> Tensor:
    """[H·W, D]: the sine encoding of each cell's row and column, plus the `level`'s vector."""
    height, width = maps.shape[2:]
    halves = []
    for side, part in zip((height, width), level.chunk(2), strict=True):
        angles = 2 * math.pi * ((torch.arange(side, device=maps.device) + 1) / side)
        halves.append((sinusoid(angles, part.shape[0]) + part).to(dtype))
    down, across = halves[0][:, None].expand(-1, width, -1), halves[1].expand(height, -1, -1)
    return torch.cat([down, across], 2).flatten(0, 1)


class Inputs(nn.Module):
    """Strides 32, 16 and 8 to tokens and their positions, both [B, N, D], and three grids.

    A grid is zeros [B, 1, H, W] that carry a level's shape.
    """

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.project = nn.ModuleList(_normed(c, width, 1, bias=True) for c in channels)
        self.levels = nn.Parameter(torch.randn(LEVELS, width))

    def forward(self, *maps: Tensor) -> tuple[Tensor, ...]:
        tokens = torch.cat([tokens_of(f(x)) for f, x in zip(self.project, maps, strict=True)], 1)
        positions = [_positions(x, self.levels[i], tokens.dtype) for i, x in enumerate(maps)]
        grids = [torch.zeros_like(x[:, :1]) for x in maps]
        return tokens, torch.cat(positions).expand_as(tokens), *grids


class Layer(DeformableLayer):
    def forward(self, tokens: Tensor, positions: Tensor, *grids: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(tokens, positions, [(x.shape[2], x.shape[3]) for x in grids])


class Unflatten(nn.Module):
    """The tokens of strides 32 and 8, as maps."""

    def forward(self, tokens: Tensor, *grids: Tensor) -> tuple[Tensor, Tensor]:
        shapes = [grid.shape[2:] for grid in grids]
        pieces = tokens.split([h * w for h, w in shapes], 1)
        return maps_of(pieces[0], shapes[0]), maps_of(pieces[2].contiguous(), shapes[2])


class Fine(nn.Module):
    """The lateral stride-4 map, plus the enlarged stride-8 one, through two convolutions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.smooth = _normed(width, width, 3, bias=False)
        self.last = nn.Conv2d(width, width, 1)

    def forward(self, lateral: Tensor, stride8: Tensor) -> Tensor:
        stride8 = stride8.contiguous(memory_format=torch.channels_last)
        enlarged = functional.interpolate(stride8, lateral.shape[2:], mode="bilinear")
        return self.last(self.smooth[1](self._convolved(enlarged.add_(lateral))).relu_())

    def _convolved(self, maps: Tensor) -> Tensor:
        """The runtime speeds up only frozen layers, and this one is a sixth of the training."""
        conv = self.smooth[0]
        assert isinstance(conv, nn.Conv2d)
        if maps.requires_grad and is_eager_cpu(maps) and winograd.suits(conv, maps):
            return winograd.convolve(maps, winograd.kernels_of(conv))
        return conv(maps)


class ResnetMsDeform(Backbone):
    """`weights` is a ResNet (a hub repository or a file), `mask2former`, its pickle, or `none`.

    HAT's authors split that pickle in two: name M2F_R50.pkl, and the one beside it loads too.
    """

    def __init__(
        self,
        *,
        weights: str | None = "facebook/detr-resnet-50",
        resnet: str = "resnet50",
        width: PositiveInt = 256,
        layers: PositiveInt = 6,
        feedforward: PositiveInt = 1024,
    ) -> None:
        check_heads(width, HEADS, GROUPS)
        self.weights, self.resnet = weights, FeatureMaps(resnet).requires_grad_(False)
        if [shape.stride for shape in self.resnet.shapes.values()] != [4, 8, 16, 32]:
            raise ZooError(f"'{resnet}' does not have maps at strides 4, 8, 16 and 32.")
        c4, c8, c16, c32 = (shape.channels for shape in self.resnet.shapes.values())
        inputs = Inputs([c32, c16, c8], width)
        stages = [
            Stage("inputs", inputs, ["res5", "res4", "res3"], ["tokens", "positions", *GRIDS]),
            Stage("lateral", _normed(c4, width, 1, bias=False), ["res2"], ["lateral"]),
            *(
                Stage(
                    f"layer{k}",
                    Layer(width, feedforward),
                    ["tokens", "positions", *GRIDS],
                    ["tokens"],
                    f"es_{k}_{layers - k}",
                )
                for k in range(1, layers + 1)
            ),
            Stage("unflatten", Unflatten(), ["tokens", *GRIDS], ["stride32", "stride8"]),
            Stage("fine", Fine(width), ["lateral", "stride8"], ["stride4"]),
        ]
        for stage in stages:
            stage.group = "pixel_decoder"
        self.decoder = nn.ModuleDict({stage.name: stage.module for stage in stages})
        maps = ["res2", "res3", "res4", "res5"]
        encoder = Stage(
            "resnet", self.resnet, ["image"], maps, None, "pixel_encoder", self.resnet.is_resnet
        )
        super().__init__(
            [encoder, *stages], {"stride4": Shape(width, 4), "stride32": Shape(width, 32)}
        )

    def load_pretrained(self) -> None:
        if not wanted(self.weights):
            return
        with weights_file(pinned(self.weights)) as path:
            tensors = read_tensors(path)
            if decoder := under(tensors, "sem_seg_head.pixel_decoder."):
                self.load_detectron(under(tensors, "backbone."), decoder, self.weights)
            elif "stem.conv1.weight" in tensors:
                load_exactly(self.resnet.network, detectron_names.resnet(tensors), path)
                if (beside := path.with_stem(path.stem + DECODER_FILE)).exists():
                    decoder = detectron_names.pixel_decoder(read_tensors(beside))
                    load_exactly(self.decoder, decoder, beside)
            else:
                self.resnet.load(tensors, self.weights)

    def load_detectron(
        self, resnet: dict[str, Tensor], decoder: dict[str, Tensor], origin: object
    ) -> None:
        load_exactly(self.resnet.network, detectron_names.resnet(resnet), origin)
        load_exactly(self.decoder, detectron_names.pixel_decoder(decoder), origin)
