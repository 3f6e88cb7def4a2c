"""A scanpath branch as two modules of plain tensors: one for each image, one for each step."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from zoo.batch import States
from zoo.interfaces import TaskEncoder
from zoo.prediction.module import DensityModule
from zoo.prediction.scenes import log_density


def _mapped(prepared: Any, change: Callable[[Tensor], Any]) -> Any:
    """`prepared` with `change` applied to its tensors, through tuples, dicts and dataclasses."""
    if isinstance(prepared, Tensor):
        return change(prepared)
    if dataclasses.is_dataclass(prepared) and not isinstance(prepared, type):
        return dataclasses.replace(prepared, **_mapped(vars(prepared), change))
    if isinstance(prepared, dict):
        return {name: _mapped(value, change) for name, value in prepared.items()}
    if isinstance(prepared, tuple | list):
        make = getattr(prepared, "_make", type(prepared))
        return make(_mapped(value, change) for value in prepared)
    return prepared


class FixedTask(TaskEncoder):
    """One prompt's vector as a constant, so that no language model is part of a graph."""

    vector: Tensor

    def __init__(self, encoder: TaskEncoder, prompt: str) -> None:
        super().__init__(encoder.dim, [prompt])
        self.register_buffer("vector", encoder([prompt]).detach().clone())

    def forward(self, prompts: Sequence[str]) -> Tensor:
        return self.vector


class Encoding(nn.Module):
    """Images to the density of the first fixation, and then the tensors that `Step` takes."""

    def __init__(self, density: DensityModule) -> None:
        super().__init__()
        self.density = density

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        prepared, branch = self.prepared(image), self.density.model.branch()
        logits = branch(prepared, self.density.states(image)).logits
        tensors = [log_density(branch.log_weights(logits, self.density.dataset))]
        _mapped(prepared, tensors.append)
        return tuple(tensors)

    def prepared(self, image: Tensor) -> Any:
        model = self.density.model
        return model.branch().encode(model.encode(self.density.resized(image)))


class Step(nn.Module):
    """S histories [S, N, 2] on one encoded image, to the next density and the `outputs` named.

    `example` is what the branch prepared for any image: it gives the tensors their structure.
    """

    def __init__(self, density: DensityModule, example: Any, outputs: Sequence[str]) -> None:
        super().__init__()
        self.branch, self.task, self.dataset = density.model.branch(), density.task, density.dataset
        self.example, self.outputs = example, tuple(outputs)

    def forward(self, history: Tensor, *encoded: Tensor) -> tuple[Tensor, ...]:
        tensors = iter(encoded)
        output = self.branch(_mapped(self.example, lambda _: next(tensors)), self._states(history))
        density = log_density(self.branch.log_weights(output.logits, self.dataset))
        return density, *(output.named[name] for name in self.outputs)

    def _states(self, history: Tensor) -> States:
        """The latest fixations always fill the branch's memory, so only S varies."""
        memory, first = self.branch.fusion.memory, torch.zeros(1, dtype=torch.int64)
        count = first + history.shape[1]
        latest = (torch.arange(memory) + (count - memory).clamp(min=0)).minimum(count - 1)
        return States(
            prompts=(self.task,),
            task_dataset=first + self.dataset,
            pair_image=first,
            pair_task=first,
            pair=first.expand(history.shape[0]),
            history=history.index_select(1, latest),
            count=count.expand(history.shape[0]),
            padded=True,
        )
