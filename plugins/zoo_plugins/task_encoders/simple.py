"""Task encoders that need no language model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from zoo.interfaces import TaskEncoder


class Learned(TaskEncoder):
    per_prompt = ("table",)

    def __init__(self, dim: int, prompts: Sequence[str]) -> None:
        super().__init__(dim, prompts)
        self.table = nn.Parameter(torch.randn(len(prompts), dim))

    def accepts(self, prompt: str) -> bool:
        return prompt in self.prompts

    def forward(self, prompts: Sequence[str]) -> Tensor:
        self.require(prompts)
        return torch.stack([self.table[self.prompts.index(prompt)] for prompt in prompts])


class NoTask(TaskEncoder):
    zero: Tensor

    def __init__(self, dim: int, prompts: Sequence[str]) -> None:
        super().__init__(dim, prompts)
        self.register_buffer("zero", torch.zeros(1, dim), persistent=False)

    def knows(self, prompt: str) -> bool:
        return prompt in self.prompts

    def forward(self, prompts: Sequence[str]) -> Tensor:
        return self.zero.expand(len(prompts), -1)
