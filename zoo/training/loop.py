"""The one training loop."""

import logging
import math
import statistics
import threading
import time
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
from zoo.training.progress import Point, Progress
from zoo.training.run import Run
from zoo.training.saving import Best, Saver
from zoo.training.start import trainable_parameters
from zoo.training.step import Batch, backward, load_batches
from zoo.training.validation import Validator

READ_EVERY = 10  # Steps between two reads of the losses, each of which waits for the device.
STEPS_AHEAD = 2
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Trainer:
    """Trains a plan's branches, one for each call of `train`."""

    plan: Plan
    run: Run
    model: Model
    processes: Processes
    compute: Compute
    progress: Progress
    interrupted: threading.Event
    slim: bool

    def train(self, job: Job, restored: dict[str, dict[str, Tensor]]) -> Training:
        """Leaves the model at the weights that did best. `restored` is what `Saver` stored."""
        model, processes, progress = self.model, self.processes, self.progress
        recipe = model.branch(job.branch).spec.train
        seed = [self.plan.seed, *job.branch.encode()]
        source = FeatureSource(model, job.branch, self.compute)
        datasets = {each.name: each.train for each in job.sets}
        batches = Batches(model, job.branch, datasets, seed, processes.size)
        steps = self._steps(job, batches)
        period = min(batches.per_epoch, recipe.validate_every)
        optimizer = Optimizer(trainable_parameters(model), recipe, steps)
        optimizer.restore(restored.pop("optimizer", {}), restored.pop("average", {}))
        validator = Validator(job, source, processes)
        best = Best(validator.best(progress.points(job.branch)), restored.pop("best", {}))
        saver = Saver(self.run, self.plan, job, model, tuple(batches.output_weights), self.slim)
        _announce(job, batches, optimizer)

        def load(step: int) -> tuple[list[Batch], int]:
            groups = batches.groups(step)
            samples = sum(len(group.samples) for group in groups)
            return load_batches(source, groups, batches.output_weights, processes), samples

        if progress.step == steps:  # It was stopped between its last state and its checkpoints.
            self._save(saver, optimizer, best)
        remaining, losses, clock = range(progress.step, steps), [], time.perf_counter()
        loaded = ahead(load, remaining, STEPS_AHEAD)
        for step, (batch, samples) in zip(track(remaining, job.branch), loaded, strict=True):
            _seed_dropout([*seed, step, processes.rank])
            losses.append(backward(source, batch))
            optimizer.step(step, processes)
            progress.step, progress.steps = step + 1, progress.steps + 1
            progress.samples += samples

            validates = progress.step % period == 0 or progress.step == steps
            stops = processes.size == 1 and self.interrupted.is_set()
            if validates or stops or progress.step % READ_EVERY == 0:
                stops = any(processes.gather([self.interrupted.is_set()]))
                self._read_losses(job, losses)
            if validates or stops:
                progress.seconds += time.perf_counter() - clock
                if validates:
                    best = self._validate(validator, optimizer, batches, best)
                self._save(saver, optimizer, best)
                clock = time.perf_counter()
            if stops:
                log.warning("Saved at step %d. Continue with --resume.", progress.steps)
                raise KeyboardInterrupt

        model.load_state_dict(best.weights, strict=False)
        return saver.record(progress, best.point)

    def _steps(self, job: Job, batches: Batches) -> int:
        recipe = batches.recipe
        trained_before = any(stage.name not in self.model.fixed for stage in self.model.shared.list)
        borrows = trained_before and not self.plan.trains_shared(job.branch)
        steps = ((recipe.shared_epochs if borrows else None) or recipe.epochs) * batches.per_epoch
        return min(steps, recipe.max_steps or steps)

    def _read_losses(self, job: Job, losses: list[Tensor]) -> None:
        """Move `losses` from the device to the run's record."""
        sums = torch.stack(losses)
        self.processes.add_up([sums])
        losses.clear()
        values = sums.tolist()
        if not all(map(math.isfinite, values)):
            raise NotFinite("The loss is not finite.")
        self.progress.losses.setdefault(job.branch, []).extend(values)

    def _validate(
        self, validator: Validator, optimizer: Optimizer, batches: Batches, best: Best
    ) -> Best:
        progress, branch = self.progress, validator.job.branch
        since = max((point.step for point in progress.points(branch)), default=0)
        losses = [x for x in progress.losses.get(branch, [])[since:] if x is not None]
        with optimizer.averaged():
            scores = validator.scores()
            point = Point(
                branch=branch,
                step=progress.step,
                epoch=progress.step / batches.per_epoch,
                seconds=progress.seconds,
                loss=statistics.fmean(losses) if losses else None,
                metric=validator.metric,
                validation=validator.overall(scores),
                datasets=scores,
            )
            progress.history.append(point)
            if validator.best(progress.points(branch)) is point:
                best = Best(point, self._weights(branch, optimizer))
        _report(point, optimizer.steps, progress)
        return best

    def _weights(self, branch: str, optimizer: Optimizer) -> dict[str, Tensor]:
        """A copy of all that the job can change."""
        return {
            name: tensor.clone()
            for name, tensor in self.model.state_dict().items()
            if name in optimizer.parameters or name.startswith(f"branches.{branch}.")
        }

    def _save(self, saver: Saver, optimizer: Optimizer, best: Best) -> None:
        if not all(parameter.isfinite().all() for parameter in optimizer.parameters.values()):
            raise NotFinite("The weights are not finite.")
        if self.processes.leads:
            saver.save(self.progress, optimizer, best)


def _seed_dropout(seed: list[int]) -> None:
    torch.manual_seed(np.random.SeedSequence(seed).generate_state(1)[0])


def _announce(job: Job, batches: Batches, optimizer: Optimizer) -> None:
    log.info(
        "%s: %s steps on %s samples of %s, training %s parameters",
        job.branch,
        f"{optimizer.steps:,}",
        f"{sum(image.samples for image in batches.images):,}",
        ", ".join(each.name for each in job.sets),
        f"{sum(parameter.numel() for parameter in optimizer.parameters.values()):,}",
    )


def _report(point: Point, steps: int, progress: Progress) -> None:
    line = f"{point.branch}: step {point.step}/{steps}, epoch {point.epoch:.2f}"
    if point.loss is not None:
        line += f", loss {point.loss:.4g}"
    if point.validation is not None:
        line += f", validation {point.metric} {point.validation:.4f}"
    if len(point.datasets) > 1:
        line += f" ({', '.join(f'{name} {score:.4f}' for name, score in point.datasets.items())})"
    if point.step:
        spent = point.seconds - sum(training.seconds for training in progress.finished.values())
        minutes, seconds = divmod(int(spent / point.step * (steps - point.step)), 60)
        line += f", {minutes}:{seconds:02} left"
    log.info("%s", line)
