"""The thing that a prompt names, as the vector that OWL-ViT's detections are matched with."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.batch import send
from zoo.interfaces import TaskEncoder
from zoo_plugins.backbones.owlvit import KEY_WIDTH, NAME
from zoo_plugins.task_encoders.owlvit_text import embed
from zoo_plugins.task_encoders.phrases import target_of


@functools.lru_cache(maxsize=4096)
def _vector(model: str, prompt: str) -> Tensor:
    target = target_of(prompt)
    return torch.zeros(KEY_WIDTH) if target is None else embed(model, f"a photo of a {target}")


class OwlVit(TaskEncoder):
    """The text tower's vector, or zeros if the prompt names nothing, plus a learned linear change.

    The change starts at zero. The values have a mean square of 1, as a learned table's do: a unit
    vector would be lost in a few steps of training, under the change and a dataset's vector.
    """

    reads_text = True
    per_prompt = ("vectors",)
    vectors: Tensor

    def __init__(self, dim: int, prompts: Sequence[str], *, model: str = NAME) -> None:
        super().__init__(dim, prompts)
        self.model, self.rows = model, {prompt: row for row, prompt in enumerate(prompts)}
        # Random until `load_pretrained`, as the weights of any part are.
        self.register_buffer("vectors", functional.normalize(torch.randn(len(prompts), KEY_WIDTH)))
        self.change = nn.Parameter(torch.zeros(KEY_WIDTH, dim))

    def _embed(self, prompt: str) -> Tensor:
        return send(_vector(self.model, prompt), self.vectors.device)

    def load_pretrained(self) -> None:
        self.vectors = torch.stack([self._embed(prompt) for prompt in self.prompts])

    def forward(self, prompts: Sequence[str]) -> Tensor:
        vectors = torch.stack(
            [self.vectors[self.rows[p]] if p in self.rows else self._embed(p) for p in prompts]
        )
        kept = functional.pad(vectors, (0, self.dim - KEY_WIDTH)) * KEY_WIDTH**0.5
        return kept + vectors @ self.change
