"""Keeping what a branch knew while it is fine-tuned.

On the new images, it is held to the starting weights' answers for every task and dataset setting
that the new data does not cover.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from zoo.batch import Output
from zoo.config.spec import BranchSpec
from zoo.model.network import Branch, Model
from zoo.training.batches import Group, Sample
from zoo.training.jobs import Job

LOGIT_DIVERGENCE = 1 / 8  # A logit that moves by d diverges by at most d² times this.
HISTORIES = 16  # Of an image's states, at most so many are asked again for a known task.


class Rehearsal:
    """Adds states to a step that ask the new images what the branch knew before."""

    def __init__(self, branch: Branch, job: Job, seed: Sequence[int]) -> None:
        assert job.tuned_from
        before = job.tuned_from
        self.recipe, self.seed = branch.spec.train, list(seed)
        self.prompts = old_prompts(branch, before)
        self.old_prompts = {prompt for prompts in self.prompts.values() for prompt in prompts}
        self.old_settings = 1 + len(before.datasets)
        covered = {
            (case.task, branch.dataset_index(each.name)) for each in job.sets for case in each.train
        }
        settings = range(1 + len(branch.spec.datasets))
        self.known = [(t, s) for t in before.tasks for s in settings if (t, s) not in covered]
        self.questions = self.recipe.states if branch.loss.takes == "maps" else 1

    def mixed_into(self, groups: Sequence[Group], step: int) -> list[Group]:
        rng = np.random.default_rng([*self.seed, 4, step])
        return [
            replace(group, samples=[*self._taught(group, rng), *self._rehearsed(group, rng)])
            for group in groups
        ]

    def _taught(self, group: Group, rng: np.random.Generator) -> list[Sample]:
        """A new task must work under the old settings too, so it is sometimes given one."""
        if rng.random() >= self.recipe.neutral:
            return group.samples
        setting = int(rng.integers(self.old_settings))
        return [
            sample if sample.prompt in self.old_prompts else replace(sample, dataset=setting)
            for sample in group.samples
        ]

    def _rehearsed(self, group: Group, rng: np.random.Generator) -> Iterator[Sample]:
        histories = [sample.history for sample in group.samples[:HISTORIES]]
        for _ in range(self.questions if self.known and self.recipe.keep else 0):
            task, setting = self.known[rng.integers(len(self.known))]
            prompt = self.prompts[task][rng.integers(len(self.prompts[task]))]
            for history in histories[:1] if self.questions > 1 else histories:
                yield Sample(prompt, setting, history, None, rehearsed=True)


class Teacher:
    """The weights that a job starts from, which can stand in for those that it trains."""

    def __init__(self, model: Model, start: Mapping[str, Tensor], outputs: Sequence[str]) -> None:
        """`outputs` are the further ones that those weights were trained for."""
        self.model, self.outputs = model, outputs
        self.pairs = [(p, start[name]) for name, p in model.named_parameters() if p.requires_grad]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        own = [parameter.data for parameter, _ in self.pairs]
        for parameter, start in self.pairs:
            parameter.data = start
        self.model.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            self.model.train()
            for (parameter, _), data in zip(self.pairs, own, strict=True):
                parameter.data = data

    def drift(self, branch: Branch, output: Output, taught: Output) -> Tensor:
        """[S] the divergence from the teacher's density, and about that of its other outputs."""
        now, then = (
            branch.loss.log_weights(each.logits).flatten(1).log_softmax(1)
            for each in (output, taught)
        )
        total = (then.exp() * (then - now)).sum(1)
        for name in sorted(output.named.keys() & self.outputs):
            squares = (output.named[name] - taught.named[name]) ** 2
            total = total + LOGIT_DIVERGENCE * squares.reshape(len(total), -1).mean(1)
        return total


def old_prompts(branch: Branch, before: BranchSpec) -> dict[str, tuple[str, ...]]:
    """The wordings of each task that the branch knew."""
    others = before.train.paraphrases if branch.task_encoder.reads_text else {}
    return {task: (task, *others.get(task, ())) for task in before.tasks}
