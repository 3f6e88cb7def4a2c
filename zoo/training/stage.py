"""The one training loop."""

import logging
import math
import statistics
import threading
import time
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from zoo.checkpoints.records import Training
from zoo.data.priors import Prior
from zoo.errors import NotFinite, ZooError
from zoo.evaluation.scorer import Scorer, metrics_named
from zoo.io.progress import track
from zoo.runtime.features import FeatureSource
from zoo.training.average import Average
from zoo.training.batches import Batches
from zoo.training.history import write_history
from zoo.training.plan import Job
from zoo.training.run import Point
from zoo.training.start import begin_stage
from zoo.training.step import add_up_gradients, backward

if TYPE_CHECKING:
    from zoo.training.trainer import Trainer

CURVE_SECONDS = 30  # The curves are drawn at most this often.
log = logging.getLogger("zoo")


class StageTrainer:
    """Trains one branch, and leaves the model at the weights that did best on validation."""

    def __init__(self, trainer: "Trainer", job: Job) -> None:
        self.trainer, self.job, self.progress = trainer, job, trainer.progress
        plan, model = trainer.plan, trainer.model
        self.branch = model.branch(job.branch)
        self.recipe = recipe = self.branch.spec.train
        if self.progress.step == 0:
            begin_stage(model, plan, job.branch)
        own = model.path(job.branch) if plan.trains_shared(job.branch) else []
        moving = trainer.trainable & {p for m in (self.branch, *own) for p in m.parameters()}
        for parameter in model.parameters():
            parameter.requires_grad_(parameter in moving)
        self.parameters = {name: p for name, p in model.named_parameters() if p in moving}
        self.encoder = FeatureSource(model, job.branch, trainer.compute)
        self.seed = [plan.seed, *job.branch.encode()]
        self.batches = Batches(model, job.branch, job.train, self.seed, trainer.processes.size)
        borrows = not own and bool(trainer.trainable & set(model.shared.parameters()))
        epochs = (recipe.shared_epochs if borrows else None) or recipe.epochs
        self.steps = min(epochs * self.batches.per_epoch, recipe.max_steps or 2**63)
        self.optimizer = torch.optim.AdamW(
            self.parameters.values(), recipe.lr, weight_decay=recipe.weight_decay, fused=True
        )
        self._restore_optimizer(trainer.restored.pop("optimizer", {}))
        self.average = Average(self.parameters, recipe.average, trainer.restored.pop("average", {}))
        self.best: dict[str, Tensor] = trainer.restored.pop("best", {})
        self.best_is_saved, self.drawn = False, time.monotonic()
        self.metric = recipe.select or ("cc" if self.batches.maps else "cig")
        self.scorer = Scorer(metrics_named([self.metric]), Prior.of(job.train), job.val)
        ends, states = self.batches.ends, sum(self.batches.counts)
        balanced = self.branch.loss.balance_stops and ends
        self.stop_weight = (states - ends) / ends if balanced else float(ends > 0)

    def train(self, interrupted: threading.Event) -> Training:
        progress, period = self.progress, min(self.batches.per_epoch, self.recipe.validate_every)
        log.info(
            "%s: %s steps on %s samples of %s, training %s parameters",
            self.job.branch,
            f"{self.steps:,}",
            f"{sum(self.batches.counts):,}",
            self.job.dataset.name,
            f"{sum(p.numel() for p in self.parameters.values()):,}",
        )
        began, first = time.monotonic(), progress.step
        self.trainer.model.train()
        if first == self.steps:
            self._save()
        for step in track(range(first, self.steps), self.job.branch):
            must_stop = self._step(step, interrupted)
            if due := progress.step % period == 0 or progress.step == self.steps:
                pace = (time.monotonic() - began) / (progress.step - first)
                with self.average.in_place():
                    self._validate(pace * (self.steps - progress.step))
            if due or must_stop:
                self._save()
            if must_stop:
                log.warning("Saved at step %d. Continue with --resume.", progress.steps)
                raise KeyboardInterrupt
        self.trainer.model.load_state_dict(self.best, strict=False)
        return self._training(self._best_point())

    def _step(self, step: int, interrupted: threading.Event) -> bool:
        """One update. Returns whether any process was asked to stop."""
        began, processes, progress = time.perf_counter(), self.trainer.processes, self.progress
        torch.manual_seed(
            np.random.SeedSequence([*self.seed, step, processes.rank]).generate_state(1)[0]
        )
        groups = [self.batches.group(*chosen) for chosen in self.batches.chosen(step)]
        self.optimizer.zero_grad()
        loss = backward(self.encoder, groups, self.stop_weight, processes)
        flag = torch.tensor(float(interrupted.is_set()), device=loss.device)
        add_up_gradients(list(self.parameters.values()), processes, loss, flag)
        if self.recipe.clip:
            torch.nn.utils.clip_grad_norm_(self.parameters.values(), self.recipe.clip, foreach=True)
        self.optimizer.param_groups[0]["lr"] = self._learning_rate(step)
        self.optimizer.step()
        self.average.update(step)
        self._require_finite(math.isfinite(value := loss.item()))
        progress.losses.append(value)
        progress.step, progress.steps = step + 1, progress.steps + 1
        progress.samples += sum(len(group.samples) for group in groups)
        progress.seconds += time.perf_counter() - began
        return bool(flag)

    def _learning_rate(self, step: int) -> float:
        if self.recipe.schedule == "constant":
            return self.recipe.lr
        warm = min(1, (step + 1) / (0.05 * self.steps))
        return self.recipe.lr * warm * (1 + math.cos(math.pi * step / self.steps)) / 2

    def _require_finite(self, finite: bool) -> None:
        if not finite:
            raise ZooError(
                f"The loss or the weights of '{self.job.branch}' are not finite at step "
                f"{self.progress.step}. Any checkpoint in {self.trainer.run.folder} is from before "
                "that. Start a new run with a lower --set train.lr, or with --precision fp32."
            )

    def _points(self) -> list[Point]:
        return [point for point in self.progress.history if point.branch == self.job.branch]

    def _best_point(self) -> Point | None:
        """The latest of the best. With nothing to validate on, that is the last."""
        sign = -1 if self.scorer.metrics[self.metric].lower_is_better else 1
        return max(self._points()[::-1], key=lambda p: sign * (p.validation or 0), default=None)

    def _validate(self, seconds_left: float) -> None:
        model, progress = self.trainer.model, self.progress
        model.eval()
        try:
            score = self.scorer.mean(self.encoder, self.trainer.processes)
        except NotFinite:
            self._require_finite(False)
        model.train()
        point = Point(
            branch=self.job.branch,
            step=progress.step,
            epoch=progress.step / self.batches.per_epoch,
            seconds=progress.seconds,
            loss=statistics.fmean(progress.losses),
            metric=self.metric,
            validation=score,
        )
        progress.history.append(point)
        progress.losses = []
        if self._best_point() is point:
            names = {
                *self.parameters,
                *(f"branches.{point.branch}.{n}" for n in self.branch.state_dict()),
            }
            self.best = {n: x.clone() for n, x in model.state_dict().items() if n in names}
            self.best_is_saved = False
        log.info(
            "%s: step %d/%d, epoch %.2f, loss %.4g, validation %s %s, %d:%02d left",
            *(point.branch, point.step, self.steps, point.epoch, point.loss, point.metric),
            "not measured" if score is None else f"{score:.4f}",
            *divmod(int(seconds_left), 60),
        )

    def _save(self) -> None:
        trainer, run, points = self.trainer, self.trainer.run, self._points()
        self._require_finite(all(p.isfinite().all() for p in self.parameters.values()))
        if not trainer.processes.leads:
            return
        fixed = trainer.model.fixed_tensors()
        moments = {
            f"{key}/{name}": value
            for name, parameter in self.parameters.items()
            for key, value in self.optimizer.state.get(parameter, {}).items()
        }
        weights = {n: x for n, x in trainer.model.state_dict().items() if n not in fixed}
        means = self.average.means
        run.save(self.progress, model=weights, best=self.best, optimizer=moments, average=means)
        current = points[-1] if points and points[-1].step == self.progress.step else None
        trainer.export("last", self.job, self._training(current), means)
        if not self.best_is_saved:
            trainer.export("best", self.job, self._training(self._best_point()), self.best)
            self.best_is_saved = True
        if self.progress.history:
            draw = self.progress.step == self.steps or time.monotonic() > self.drawn + CURVE_SECONDS
            write_history(run.folder, self.progress.history, draw)
            self.drawn = time.monotonic() if draw else self.drawn

    def _training(self, point: Point | None) -> Training:
        return self.trainer.record(self.job, point, stops=self.batches.ends > 0)

    def _restore_optimizer(self, moments: dict[str, Tensor]) -> None:
        for entry, value in moments.items():
            key, _, name = entry.partition("/")
            parameter = self.parameters[name]
            # A fused optimiser needs each moment in its parameter's memory layout.
            like = torch.empty_like(parameter) if value.ndim else value.to(parameter.device)
            self.optimizer.state[parameter][key] = like.copy_(value)
