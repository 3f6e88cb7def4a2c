"""HAT's backbone: a frozen ResNet under Mask2Former's pixel decoder."""

from collections.abc import Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from zoo.errors import ZooError
from zoo.interfaces import Backbone, Shape, Stage
from zoo.io.tensors import load_exactly
from zoo_plugins.backbones import detectron_names
from zoo_plugins.backbones.deformable import HEADS, LEVELS, DeformableLayer, Layout, layout
from zoo_plugins.backbones.timm_models import FeatureMaps
from zoo_plugins.layers.attention import check_heads
from zoo_plugins.layers.basic import maps_of, tokens_of
from zoo_plugins.pretrained.sources import read_tensors, under, wanted, weights_file

GROUPS = 32


def _normed(channels: int, width: int, kernel: int, bias: bool) -> nn.Sequential:
    conv = nn.Conv2d(channels, width, kernel, padding=kernel // 2, bias=bias)
    return nn.Sequential(conv, nn.GroupNorm(min(GROUPS, width // 4), width))


def _layout(sizes: Tensor, width: int) -> Layout:
    return layout(tuple((h, w) for h, w in sizes[0].tolist()), width, sizes.device)


class Inputs(nn.Module):
    """Strides 32, 16 and 8 to tokens [B, N, D], level vectors [B, 3, D] and sizes [B, 3, 2]."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.project = nn.ModuleList(_normed(c, width, 1, bias=True) for c in channels)
        self.levels = nn.Parameter(torch.randn(LEVELS, width))

    def forward(self, *maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        tokens = torch.cat([tokens_of(f(x)) for f, x in zip(self.project, maps, strict=True)], 1)
        sizes = torch.tensor([x.shape[2:] for x in maps], device=tokens.device)
        return tokens, self.levels.expand(len(tokens), -1, -1), sizes.expand(len(tokens), -1, -1)


class Layer(DeformableLayer):
    def forward(self, tokens: Tensor, levels: Tensor, sizes: Tensor) -> Tensor:  # type: ignore[override]
        grid = _layout(sizes, tokens.shape[2])
        positions = grid.positions + levels[0].float().index_select(0, grid.level)
        return super().forward(tokens, positions, grid)


class Unflatten(nn.Module):
    """The tokens of strides 32 and 8, as maps."""

    def forward(self, tokens: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
        shapes = sizes[0].tolist()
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
        return self.last(self.smooth(lateral + enlarged).relu_())


class ResnetMsDeform(Backbone):
    """`weights` is a ResNet (a hub repository or a file), `mask2former`, its pickle, or `none`."""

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
            Stage("inputs", inputs, ["res5", "res4", "res3"], ["tokens", "levels", "sizes"]),
            Stage("lateral", _normed(c4, width, 1, bias=False), ["res2"], ["lateral"]),
            *(
                Stage(
                    f"layer{k}",
                    Layer(width, feedforward),
                    ["tokens", "levels", "sizes"],
                    ["tokens"],
                    f"es_{k}_{layers - k}",
                )
                for k in range(1, layers + 1)
            ),
            Stage("unflatten", Unflatten(), ["tokens", "sizes"], ["stride32", "stride8"]),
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
        with weights_file(self.weights) as path:
            tensors = read_tensors(path)
            if decoder := under(tensors, "sem_seg_head.pixel_decoder."):
                self.load_detectron(under(tensors, "backbone."), decoder, self.weights)
            else:
                self.resnet.load(tensors, self.weights)

    def load_detectron(
        self, resnet: dict[str, Tensor], decoder: dict[str, Tensor], origin: object
    ) -> None:
        load_exactly(self.resnet.network, detectron_names.resnet(resnet), origin)
        load_exactly(self.decoder, detectron_names.pixel_decoder(decoder), origin)
