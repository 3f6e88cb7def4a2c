"""The transformer layer of CLIP's two towers, which OWL-ViT inherits."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.io.weights import under
from zoo_plugins.layers.attention import attend

HEAD_WIDTH = 64
# CLIP's activation is x · sigmoid(1.702 x): a SiLU, once the layers around it hold the factor.
GATE = 1.702
FEED = {
    "fc1.weight": ("feed.0.weight", GATE),
    "fc1.bias": ("feed.0.bias", GATE),
    "fc2.weight": ("feed.2.weight", 1 / GATE),
    "fc2.bias": ("feed.2.bias", 1.0),
}


class ClipBlock(nn.Module):
    """Tokens [B, N, D] to the same. If `causal`, each token sees only those up to itself."""

    def __init__(self, width: int, causal: bool = False) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, width)
        )
        self.heads, self.causal = width // HEAD_WIDTH, causal

    def _attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if not self.causal:
            return attend(query, key, value, self.heads)
        query, key, value = (
            x.unflatten(2, (self.heads, -1)).transpose(1, 2) for x in (query, key, value)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return mixed.transpose(1, 2).flatten(2)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.out(self._attend(*self.qkv(self.norm1(tokens)).chunk(3, -1)))
        return tokens + self.feed(self.norm2(tokens))


def block_tensors(layer: dict[str, Tensor]) -> dict[str, Tensor]:
    """A `ClipBlock`'s tensors, from one layer's under transformers' names."""
    tensors = {re.sub(r"^(mlp|self_attn)\.|layer_|_proj", "", n): x for n, x in layer.items()}
    for kind in ("weight", "bias"):
        names = [f"{role}.{kind}" for role in "qkv"]
        if tensors.keys() >= set(names):
            tensors[f"qkv.{kind}"] = torch.cat([tensors.pop(name) for name in names])
    for theirs in FEED.keys() & tensors.keys():
        ours, factor = FEED[theirs]
        tensors[ours] = factor * tensors.pop(theirs)
    return tensors


def renamed(tensors: dict[str, Tensor], starts: dict[str, str]) -> dict[str, Tensor]:
    """The tensors whose names begin with a value of `starts`, with its key in that place."""
    return {
        ours + name: x
        for ours, theirs in starts.items()
        for name, x in under(tensors, theirs).items()
    }
