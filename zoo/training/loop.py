"""The one training loop."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zoo.checkpoints.records import Training
from zoo.errors import NotFinite
from zoo.io.progress import track
from zoo.model.network import Model
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource
from zoo.runtime.loading import ahead
from zoo.runtime.processes import Processes
from zoo.training.batches import Batches
from zoo.training.jobs import Job
from zoo.training.optimizer import Optimizer
from zoo.training.plan import Plan
from zoo.training.progress import Progress
from zoo.training.provenance import training_record
from zoo.training.rates import tuning_rates
from zoo.training.run import Sections
from zoo.training.saving import Saver
from zoo.training.step import Batch, backward, load_batches
from zoo.training.tuning import Rehearsal, Teacher
from zoo.training.validation import Validator

READ_EVERY = 10  # Steps between two reads of the losses, each of which waits for the device.
STEPS_AHEAD = 2
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Trainer:
    plan: Plan
    model: Model
    processes: Processes
    compute: Compute
    progress: Progress
    saver: Saver
    interrupted: threading.Event
    start: Mapping[str, Tensor]  # The parameters that fine-tuning starts from.

    def train(self, job: Job, restored: Sections) -> Training:
        """Train one branch, and leave it at its best weights. `restored` is what was saved."""
        model, processes, progress = self.model, self.processes, self.progress
        seed = [self.plan.seed, *job.branch.encode()]
        source = FeatureSource(model, job.branch, self.compute)
        datasets = {each.name: each.train for each in job.sets}
        batches = Batches(model, job.branch, datasets, seed, processes.size, bool(job.tuned_from))
        rehearsal, teacher = None, None
        if job.tuned_from and self.plan.init:
            rehearsal = Rehearsal(source.branch, job, seed)
            teacher = Teacher(model, self.start, self.plan.init.branches[job.branch].outputs)
        optimizer = self._optimizer(job, batches, teacher, restored)
        validator = Validator(job, source, processes, progress, restored.pop("best", {}))
        outputs = batches.output_weights
        period = min(batches.per_epoch, batches.recipe.validate_every)

        def load(step: int) -> tuple[list[Batch], int]:
            groups = batches.groups(step)
            samples = sum(len(group.samples) for group in groups)
            groups = rehearsal.mixed_into(groups, step) if rehearsal else groups
            return load_batches(source, groups, outputs, processes), samples

        def save() -> None:
            if processes.leads:
                self.saver.save(job, outputs, progress, optimizer, validator.best)

        if job.tuned_from and not progress.points(job.branch):
            validator.validate(optimizer, batches.per_epoch)  # The start may stay the best.
        if progress.step >= optimizer.steps:
            save()  # It was stopped between saving its last state and its checkpoints.

        remaining, losses = range(progress.step, optimizer.steps), []
        loaded, clock = ahead(load, remaining, STEPS_AHEAD), time.perf_counter()
        for step, (tensors, samples) in zip(track(remaining, job.branch), loaded, strict=True):
            torch.manual_seed(_dropout_seed([*seed, step, processes.rank]))
            losses.append(backward(source, tensors, teacher))
            optimizer.step(step, processes)
            progress.count_step(samples)

            validates = progress.step % period == 0 or progress.step == optimizer.steps
            stops = processes.size == 1 and self.interrupted.is_set()
            if validates or stops or progress.step % READ_EVERY == 0:
                stops = any(processes.gather([self.interrupted.is_set()]))
                self._read_losses(job, losses)
            if validates or stops:
                progress.seconds += time.perf_counter() - clock
                if validates:
                    validator.validate(optimizer, batches.per_epoch)
                save()
                clock = time.perf_counter()
            if self.saver.board:
                self.saver.board.update(progress)
            if stops:
                log.warning("Stopping at step %d. Continue with --resume.", progress.steps)
                raise KeyboardInterrupt

        model.load_state_dict(validator.best.weights, strict=False)
        return training_record(self.plan, model, job, outputs, progress, validator.best.point)

    def _optimizer(
        self, job: Job, batches: Batches, teacher: Teacher | None, restored: Sections
    ) -> Optimizer:
        recipe = batches.recipe
        shares = any(stage.name not in self.model.fixed for stage in self.model.shared.list)
        borrows = shares and not self.plan.trains_shared(job.branch)
        steps = ((recipe.shared_epochs if borrows else None) or recipe.epochs) * batches.per_epoch
        steps = min(steps, recipe.max_steps or steps)
        parameters = {name: p for name, p in self.model.named_parameters() if p.requires_grad}
        rates = None
        if teacher:
            with teacher.in_place():  # A resumed job must find the same rates.
                rates = tuning_rates(batches.branch, job, list(parameters.values()))
        optimizer = Optimizer(parameters, recipe, steps, rates)
        optimizer.restore(restored.pop("optimizer", {}), restored.pop("average", {}))
        log.info(
            "%s: %s steps on %s samples of %s, %s %s parameters",
            job.branch,
            f"{steps:,}",
            f"{sum(image.samples for image in batches.images):,}",
            ", ".join(each.name for each in job.sets),
            "fine-tuning" if job.tuned_from else "training",
            f"{sum(parameter.numel() for parameter in parameters.values()):,}",
        )
        return optimizer

    def _read_losses(self, job: Job, losses: list[Tensor]) -> None:
        """Move `losses` from the device to the run's record."""
        sums = torch.stack(losses)
        self.processes.add_up([sums])
        losses.clear()
        values = sums.tolist()
        if not all(map(math.isfinite, values)):
            raise NotFinite("The loss is not finite.")
        self.progress.losses.setdefault(job.branch, []).extend(values)


def _dropout_seed(seed: list[int]) -> int:
    return int(np.random.SeedSequence(seed).generate_state(1)[0])
