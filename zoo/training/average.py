"""A running mean of the weights, which is less noisy than those of any one step."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor


class Average:
    """Follows `parameters` over about `span` steps. With no span, it leaves them to themselves."""

    def __init__(
        self, parameters: Mapping[str, Tensor], span: int | None, saved: Mapping[str, Tensor]
    ) -> None:
        self.span = span
        self.live = {name: p.detach() for name, p in parameters.items()} if span else {}
        self.means = {n: x.clone().copy_(saved.get(n, x)) for n, x in self.live.items()}

    def update(self, step: int) -> None:
        """Early on it spans a quarter of the steps so far, so that the start is soon forgotten."""
        if self.span:
            weight = max(1 / self.span, 4 / (step + 4))
            torch._foreach_lerp_(list(self.means.values()), list(self.live.values()), weight)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """The model holds the means inside this block."""
        own = {name: tensor.clone() for name, tensor in self.live.items()}
        self._load(self.means)
        try:
            yield
        finally:
            self._load(own)

    def _load(self, values: Mapping[str, Tensor]) -> None:
        for name, tensor in self.live.items():
            tensor.copy_(values[name])
