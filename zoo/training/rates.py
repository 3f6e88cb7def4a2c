"""How fast each weight learns in fine-tuning: quickly where only the new data uses it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from zoo.interfaces import TaskEncoder
from zoo.model.network import Branch
from zoo.training.jobs import Job
from zoo.training.tuning import old_prompts

SLOWER = 0.25  # Fine-tuning's learning rate as a share of the recipe's, unless that names one.
# A new vector's rate, in units of the known task vectors' size: so many times that, up to a limit.
FASTER, FASTEST = 100, 0.1
FREE_SHARE = 1 / 3  # Of a linear layer's step, about what is left in the directions that are free.


@dataclass(frozen=True)
class Rates:
    """A weight [out, in] that is in `free` changes only within that [in, in] projection."""

    by_parameter: Mapping[Tensor, float]
    free: Mapping[Tensor, Tensor]


def tuning_rates(branch: Branch, job: Job, parameters: Sequence[Tensor]) -> Rates:
    assert job.tuned_from
    recipe, encoder, before = branch.spec.train, branch.task_encoder, job.tuned_from
    known = [prompt for prompts in old_prompts(branch, before).values() for prompt in prompts]
    vectors, layers = _traced(encoder, known)
    slow = recipe.tune_lr or recipe.lr * SLOWER
    fast = max(slow, min(FASTER * slow, FASTEST) * float(vectors.square().mean().sqrt()))
    rates, free = dict.fromkeys(parameters, slow), {}

    is_new = [prompt not in known for prompt in encoder.prompts]
    for name, table in encoder.named_parameters():
        if name in encoder.per_prompt and table.requires_grad:
            rates[table] = fast
            _move_only_rows(table, is_new)
    if any(is_new):
        for layer, inputs in layers.items():
            rates[layer.weight] = fast / (FREE_SHARE * math.sqrt(layer.in_features))
            free[layer.weight] = _unused_directions(inputs).to(layer.weight.device)

    # A dataset that has only new tasks leaves its vector alone: the old tasks would get it too.
    learning = [s.name for s in job.sets if any(case.task in before.tasks for case in s.train)]
    if branch.dataset_vectors is not None:
        rates[branch.dataset_vectors] = fast
        _move_only_rows(branch.dataset_vectors, [name in learning for name in branch.spec.datasets])
    if branch.durations is not None and not before.durations:
        rates |= dict.fromkeys(branch.durations.parameters(), recipe.lr)
    return Rates(rates, free)


@torch.no_grad()
def _traced(encoder: TaskEncoder, prompts: Sequence[str]) -> tuple[Tensor, dict[nn.Linear, Tensor]]:
    """The prompts' vectors, and what each of the encoder's trainable linear layers is given."""
    inputs: dict[nn.Linear, Tensor] = {}
    layers = [m for m in encoder.modules() if isinstance(m, nn.Linear) and m.weight.requires_grad]
    hooks = [
        layer.register_forward_pre_hook(lambda own, given: inputs.update({own: given[0]}))
        for layer in layers
    ]
    vectors = encoder(prompts)
    for hook in hooks:
        hook.remove()
    return vectors, inputs


def _unused_directions(inputs: Tensor) -> Tensor:
    """The projection away from `inputs`. A layer that changes within it keeps its answers."""
    rows = inputs.flatten(0, -2).float().cpu()
    return torch.eye(rows.shape[1]) - torch.linalg.pinv(rows) @ rows


def _move_only_rows(table: Tensor, moves: Sequence[bool]) -> None:
    mask = torch.tensor(moves, device=table.device)
    table.register_hook(mask.view(-1, *[1] * (table.ndim - 1)).mul)
