"""DINOv2, from the hub's weights. It is written out here to start fast and to be cut in stages."""

import re
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from zoo.interfaces import Backbone, Shape, Stage
from zoo.io.tensors import load_exactly
from zoo.io.weights import read_tensors, under, wanted, weights_file
from zoo_plugins.layers.attention import attend, check_heads
from zoo_plugins.layers.basic import Normalize, maps_of, tokens_of
from zoo_plugins.pretrained.sources import pinned

PATCH, TRAINED_GRID, HEAD_WIDTH, EPS = 14, 37, 64, 1e-6


class Embed(nn.Module):
    """An image to tokens [B, 1 + H·W, D], and zeros [B, 1, H, W] that carry the grid's shape."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.normalize = Normalize()
        self.patches = nn.Conv2d(3, width, PATCH, PATCH)
        self.cls_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.position_embeddings = nn.Parameter(0.02 * torch.randn(1, 1 + TRAINED_GRID**2, width))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if any(side % PATCH for side in images.shape[2:]):
            size = [PATCH * max(1, round(side / PATCH)) for side in images.shape[2:]]
            images = functional.interpolate(images, size, mode="bilinear")
        patches = self.patches(self.normalize(images))
        grid = patches.shape[2:]
        first, table = self.position_embeddings[:, :1], self.position_embeddings[:, 1:]
        table = functional.interpolate(maps_of(table, [TRAINED_GRID] * 2), grid, mode="bicubic")
        start = (self.cls_token + first).expand(images.shape[0], -1, -1)
        return torch.cat([start, tokens_of(patches + table)], 1), torch.zeros_like(patches[:, :1])


class Block(nn.Module):
    """The residual stream stays in float32: a few of its values are hundreds of times the rest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, EPS), nn.LayerNorm(width, EPS)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.scale2 = nn.Parameter(torch.ones(width))
        self.heads = width // HEAD_WIDTH

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).chunk(3, -1)
        tokens = tokens.addcmul(self.out(attend(query, key, value, self.heads)), self.scale1)
        return tokens.addcmul(self.fc2(functional.gelu(self.fc1(self.norm2(tokens)))), self.scale2)


class Gather(nn.Module):
    """Several layers' patch tokens, each standardised, side by side as one map."""

    def forward(self, grid: Tensor, *layers: Tensor) -> Tensor:
        normed = [functional.layer_norm(x[:, 1:], x.shape[2:], eps=EPS) for x in layers]
        return maps_of(torch.cat(normed, -1), grid.shape[2:])


class DinoV2(Backbone):
    """`layers` count from 1. For `facebook/dinov2-base`, set `width=768`."""

    def __init__(
        self,
        *,
        weights: str | None = "facebook/dinov2-small",
        width: PositiveInt = 384,
        layers: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (6, 9, 12),
        frozen: bool = True,
    ) -> None:
        check_heads(width, 1, HEAD_WIDTH)
        depth, self.weights = max(layers), weights
        self.embed = Embed(width).requires_grad_(not frozen)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth)).requires_grad_(not frozen)
        stages = [Stage("embed", self.embed, ["image"], ["tokens0", "grid"])]
        for n, block in enumerate(self.blocks, 1):
            cut = f"es_{n}_{depth - n}"
            stages.append(Stage(f"block{n}", block, [f"tokens{n - 1}"], [f"tokens{n}"], cut))
        stages.append(
            Stage("gather", Gather(), ["grid", *(f"tokens{n}" for n in layers)], ["patches"])
        )
        super().__init__(stages, {"patches": Shape(width * len(layers), PATCH)})

    def load_pretrained(self) -> None:
        if not wanted(self.weights):
            return
        with weights_file(pinned(self.weights)) as path:
            tensors = read_tensors(path)
            embed = under(tensors, "embeddings.")
            embed = {
                n.replace("patch_embeddings.projection", "patches"): x for n, x in embed.items()
            }
            embed.pop("mask_token", None)
            load_exactly(self.embed, embed, self.weights)
            for index, block in enumerate(self.blocks):
                load_exactly(block, _block(under(tensors, f"encoder.layer.{index}.")), self.weights)


def _block(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """One layer's tensors, from transformers' names."""
    for kind in ("weight", "bias"):
        names = [f"attention.attention.{role}.{kind}" for role in ("query", "key", "value")]
        if tensors.keys() >= set(names):
            tensors[f"qkv.{kind}"] = torch.cat([tensors.pop(name) for name in names])
    return {
        re.sub(r"^mlp\.|layer_|\.lambda1", "", name).replace("attention.output.dense", "out"): x
        for name, x in tensors.items()
    }
