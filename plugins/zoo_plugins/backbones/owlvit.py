"""OWL-ViT's image tower and its detection heads. Nothing here depends on what is looked for."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from zoo.interfaces import Backbone, Shape, Stage
from zoo.io.tensors import load_exactly
from zoo.io.weights import read_tensors, under, wanted, weights_file
from zoo_plugins.backbones.dinov2 import Gather
from zoo_plugins.layers.attention import check_heads
from zoo_plugins.layers.basic import Normalize, maps_of, tokens_of
from zoo_plugins.layers.candidates import DETECTIONS, NOT_KEY, cell_boxes
from zoo_plugins.layers.clip import HEAD_WIDTH, ClipBlock, block_tensors, renamed
from zoo_plugins.pretrained.sources import pinned

NAME = "google/owlvit-base-patch32"
PATCH, TRAINED_GRID, KEY_WIDTH = 32, 24, 512
MEAN, STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
TOWER = "owlvit.vision_model."
# Our modules' tensors, by how their names start in the hub's file.
EMBED_NAMES = {
    "patches.": f"{TOWER}embeddings.patch_embedding.",
    "summary": f"{TOWER}embeddings.class_embedding",
    "places": f"{TOWER}embeddings.position_embedding.weight",
    "norm.": f"{TOWER}pre_layernorm.",
}
DETECT_NAMES = {
    "norm1.": f"{TOWER}post_layernorm.",
    "norm2.": "layer_norm.",
    "key.": "class_head.dense0.",
    "scale.": "class_head.logit_scale.",
    "shift.": "class_head.logit_shift.",
    **{f"box.{2 * n}.": f"box_head.dense{n}." for n in range(3)},
}


class Embed(nn.Module):
    """An image to tokens [B, 1 + H·W, D], and zeros [B, 1, H, W] that carry the grid's shape."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.normalize = Normalize(MEAN, STD)
        self.patches = nn.Conv2d(3, width, PATCH, PATCH, bias=False)
        self.summary = nn.Parameter(0.02 * torch.randn(width))
        self.places = nn.Parameter(0.02 * torch.randn(1 + TRAINED_GRID**2, width))
        self.norm = nn.LayerNorm(width)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        grid = [max(1, round(side / PATCH)) for side in images.shape[2:]]
        if (size := tuple(PATCH * cells for cells in grid)) != images.shape[2:]:
            images = functional.interpolate(images, size, mode="bilinear")
        patches = self.patches(self.normalize(images))
        places = maps_of(self.places[None, 1:], [TRAINED_GRID] * 2)
        places = functional.interpolate(places, grid, mode="bicubic")
        first = (self.summary + self.places[0]).expand(images.shape[0], 1, -1)
        tokens = torch.cat([first, tokens_of(patches + places)], 1)
        return self.norm(tokens), torch.zeros_like(patches[:, :1])


class Detect(nn.Module):
    """The last tokens to a map of detections, in the form that `layers.candidates` reads."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.key = nn.Linear(width, KEY_WIDTH)
        self.scale, self.shift = nn.Linear(width, 1), nn.Linear(width, 1)
        self.box = nn.Sequential(
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, 4),
        )

    def forward(self, grid: Tensor, tokens: Tensor) -> Tensor:
        tokens = self.norm1(tokens)
        cells = self.norm2(tokens[:, 1:] * tokens[:, :1])
        scale = functional.elu(self.scale(cells).float()) + 1
        keys = functional.normalize(self.key(cells).float(), dim=2) * scale
        boxes = cell_boxes(self.box(cells).float(), grid.shape[2:])
        return maps_of(torch.cat([keys, self.shift(cells) * scale, boxes], 2), grid.shape[2:])


class OwlVit(Backbone):
    """`layers` count from 1, and give the map `patches`. The detections come from the last."""

    def __init__(
        self,
        *,
        weights: str | None = NAME,
        width: PositiveInt = 768,
        layers: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (3, 6, 9, 12),
        frozen: bool = True,
    ) -> None:
        check_heads(width, 1, HEAD_WIDTH)
        depth, self.weights = max(layers), weights
        self.embed, self.detect = Embed(width), Detect(width)
        self.blocks = nn.ModuleList(ClipBlock(width) for _ in range(depth))
        for module in (self.embed, self.blocks, self.detect):
            module.requires_grad_(not frozen)
        blocks = [
            Stage(f"block{n}", block, [f"tokens{n - 1}"], [f"tokens{n}"], f"es_{n}_{depth - n}")
            for n, block in enumerate(self.blocks, 1)
        ]
        stages = [
            Stage("embed", self.embed, ["image"], ["tokens0", "grid"]),
            *blocks,
            Stage("gather", Gather(), ["grid", *(f"tokens{n}" for n in layers)], ["patches"]),
            Stage("detect", self.detect, ["grid", f"tokens{depth}"], [DETECTIONS]),
        ]
        features = {
            "patches": Shape(width * len(layers), PATCH),
            DETECTIONS: Shape(KEY_WIDTH + NOT_KEY, PATCH),
        }
        super().__init__(stages, features)

    def load_pretrained(self) -> None:
        if not wanted(self.weights):
            return
        with weights_file(pinned(self.weights)) as path:
            tensors = read_tensors(path)
            load_exactly(self.embed, renamed(tensors, EMBED_NAMES), self.weights)
            load_exactly(self.detect, renamed(tensors, DETECT_NAMES), self.weights)
            for index, block in enumerate(self.blocks):
                layer = under(tensors, f"{TOWER}encoder.layers.{index}.")
                load_exactly(block, block_tensors(layer), self.weights)
