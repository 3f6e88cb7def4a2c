"""The default sentence model, written out: importing its library takes longer than all else."""

from collections.abc import Callable

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from zoo.io.tensors import read_safetensors
from zoo.io.weights import hub_file
from zoo_plugins.layers.attention import attend
from zoo_plugins.pretrained.sources import pinned

NAME = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, MAX_TOKENS, EPS = 6, 12, 256, 1e-12


def open_minilm() -> Callable[[str], Tensor]:
    """From a prompt to the mean of BERT's last tokens, [384]."""
    weights = read_safetensors(hub_file(pinned(NAME)))
    tokenizer = Tokenizer.from_file(str(hub_file(pinned(NAME), "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(name: str, x: Tensor) -> Tensor:
        scale, shift = (weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
        return functional.layer_norm(x, scale.shape, scale, shift, EPS)

    def added(name: str, change: Tensor, x: Tensor) -> Tensor:
        return norm(name, x + linear(f"{name}.dense", change))

    def embed(prompt: str) -> Tensor:
        ids = torch.tensor([tokenizer.encode(prompt).ids])
        words, places, kinds = (
            weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        x = norm("embeddings", words[ids] + places[: ids.shape[1]] + kinds[0])
        for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
            query, key, value = (
                linear(f"{layer}.attention.self.{role}", x) for role in ("query", "key", "value")
            )
            x = added(f"{layer}.attention.output", attend(query, key, value, HEADS), x)
            hidden = functional.gelu(linear(f"{layer}.intermediate.dense", x))
            x = added(f"{layer}.output", hidden, x)
        return x[0].mean(0)

    return embed
