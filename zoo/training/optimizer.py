"""AdamW with a recipe's schedule and clipping, and the running mean of the weights."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

from zoo.config.recipe import Recipe
from zoo.runtime.processes import Processes
from zoo.training.rates import Rates

WARM_UP = 0.05  # Of the steps, under the cosine schedule.
FUSING_DEVICES = ("cpu", "cuda")  # Those whose kernels take many tensors at once.


class Optimizer:
    """Fine-tuning gives each parameter its own learning rate, and lets no weight decay."""

    def __init__(
        self,
        parameters: Mapping[str, Tensor],
        recipe: Recipe,
        steps: int,
        tuning: Rates | None = None,
    ) -> None:
        self.parameters, self.recipe, self.steps = dict(parameters), recipe, steps
        self.fuses = all(p.device.type in FUSING_DEVICES for p in parameters.values())
        rates = tuning.by_parameter if tuning else dict.fromkeys(parameters.values(), recipe.lr)
        self.free = tuning.free if tuning else {}
        groups = [
            {"params": [p for p in parameters.values() if rates[p] == rate], "peak": rate}
            for rate in dict.fromkeys(rates.values())
        ]
        decay = 0.0 if tuning else recipe.weight_decay
        self.adam = torch.optim.AdamW(groups, weight_decay=decay, fused=self.fuses)
        self.means = {n: p.detach().clone() for n, p in parameters.items() if recipe.average}

    def step(self, step: int, processes: Processes) -> None:
        """Update the weights by all the processes' gradients, and clear those."""
        parameters = list(self.parameters.values())
        add_up_gradients(parameters, processes)
        if self.recipe.clip:
            torch.nn.utils.clip_grad_norm_(parameters, self.recipe.clip, foreach=self.fuses)
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * self._schedule(step)
        self._confined_step()
        self.adam.zero_grad()
        if self.recipe.average:
            # Early on the mean spans a quarter of the steps so far, so the start is soon forgotten.
            share = max(1 / self.recipe.average, 4 / (step + 4))
            for name, mean in self.means.items():
                mean.lerp_(self.parameters[name].detach(), share)

    @torch.no_grad()
    def _confined_step(self) -> None:
        """Adam turns a gradient out of the free directions, so its step is projected too."""
        before = {weight: weight.clone() for weight in self.free}
        for weight, projection in self.free.items():
            if weight.grad is not None:
                weight.grad = weight.grad @ projection
        self.adam.step()
        for weight, projection in self.free.items():
            weight.copy_(before[weight] + (weight - before[weight]) @ projection)

    def _schedule(self, step: int) -> float:
        if self.recipe.schedule == "constant":
            return 1.0
        warm = min(1, (step + 1) / (WARM_UP * self.steps))
        return warm * (1 + math.cos(math.pi * step / self.steps)) / 2

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Inside this block the model holds the running means, if the recipe keeps any."""
        own = {name: self.parameters[name].detach().clone() for name in self.means}
        self._load(self.means)
        try:
            yield
        finally:
            self._load(own)

    def _load(self, values: Mapping[str, Tensor]) -> None:
        for name, value in values.items():
            self.parameters[name].detach().copy_(value)

    def moments(self) -> dict[str, Tensor]:
        return {
            f"{key}/{name}": value
            for name, parameter in self.parameters.items()
            for key, value in self.adam.state.get(parameter, {}).items()
        }

    def restore(self, moments: Mapping[str, Tensor], means: Mapping[str, Tensor]) -> None:
        for name, mean in means.items():
            self.means[name].copy_(mean)
        for entry, value in moments.items():
            key, _, name = entry.partition("/")
            parameter = self.parameters[name]
            if value.ndim:  # A fused optimiser needs each moment in its parameter's memory layout.
                value = torch.empty_like(parameter).copy_(value)
            self.adam.state[parameter][key] = value.to(parameter.device) if self.fuses else value


def add_up_gradients(parameters: list[Tensor], processes: Processes) -> None:
    """Give every process the whole step's gradient, in one exchange."""
    if processes.size > 1:
        for parameter in parameters:
            if parameter.grad is None:  # This process had no samples.
                parameter.grad = torch.zeros_like(parameter)
        processes.add_up([p.grad for p in parameters if p.grad is not None])
