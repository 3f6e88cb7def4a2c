"""OWL-ViT's text tower, written out: importing its library takes longer than all else."""

import functools
from pathlib import Path

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional

from zoo.errors import ZooError
from zoo.io.files import is_local
from zoo.io.tensors import load_exactly, read_safetensors
from zoo.io.weights import HUB_FILE, hub_file, under
from zoo.runtime.compute import Compute
from zoo.runtime.fast_layers import frozen_copy
from zoo_plugins.backbones.owlvit import KEY_WIDTH
from zoo_plugins.layers.clip import ClipBlock, block_tensors, renamed
from zoo_plugins.pretrained.sources import pinned

LAYERS, WORDS, MAX_TOKENS = 12, 49408, 16
START, END = WORDS - 2, WORDS - 1
PIECES = r"'(s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
TOWER = "owlvit.text_model."
NAMES = {
    "words": f"{TOWER}embeddings.token_embedding.weight",
    "places": f"{TOWER}embeddings.position_embedding.weight",
    "norm.": f"{TOWER}final_layer_norm.",
    "project.": "owlvit.text_projection.",
}


class Tower(nn.Module):
    """A text's token numbers [N], from START to END, to a unit vector [512]."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.empty(WORDS, KEY_WIDTH))
        self.places = nn.Parameter(torch.empty(MAX_TOKENS, KEY_WIDTH))
        self.blocks = nn.Sequential(*(ClipBlock(KEY_WIDTH, causal=True) for _ in range(LAYERS)))
        self.norm = nn.LayerNorm(KEY_WIDTH)
        self.project = nn.Linear(KEY_WIDTH, KEY_WIDTH, bias=False)

    def forward(self, numbers: list[int]) -> Tensor:
        tokens = self.blocks((self.words[numbers] + self.places[: len(numbers)])[None])
        return functional.normalize(self.project(self.norm(tokens[0, -1])), dim=0)


def _file(model: str, name: str) -> Path:
    if not is_local(model):
        return hub_file(pinned(model), name)
    if not (path := Path(model, name).expanduser()).is_file():
        raise ZooError(f"There is no {path}. Give OWL-ViT's folder: --set task_encoder.model=PATH.")
    return path


@functools.lru_cache(maxsize=1)
def _tokenizer(model: str) -> Tokenizer:
    vocabulary, merges = (str(_file(model, name)) for name in ("vocab.json", "merges.txt"))
    tokenizer = Tokenizer(models.BPE.from_file(vocabulary, merges, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(PIECES), "removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return tokenizer


@functools.lru_cache(maxsize=1)
def _tower(model: str) -> Tower:
    stored = read_safetensors(_file(model, HUB_FILE))
    tensors = renamed(stored, NAMES)
    for n in range(LAYERS):
        layer = block_tensors(under(stored, f"{TOWER}encoder.layers.{n}."))
        tensors |= {f"blocks.{n}.{name}": x for name, x in layer.items()}
    with torch.device("meta"):  # Random weights would take longer than the rest.
        tower = Tower().requires_grad_(False)
    load_exactly(tower.to_empty(device="cpu"), tensors, model)
    return frozen_copy(tower, Compute.choose("cpu", "fp32"))


def embed(model: str, text: str) -> Tensor:
    """A unit vector [512], on the CPU. The tower reads no more than 14 tokens of the text."""
    numbers = _tokenizer(model).encode(text).ids[: MAX_TOKENS - 2]
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        return _tower(model)([START, *numbers, END])
