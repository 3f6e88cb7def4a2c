"""Scoring a branch on each of its datasets while it trains, and choosing its best weights."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor

from zoo.data.priors import Prior
from zoo.evaluation.metrics import metrics_named, selection_metric
from zoo.evaluation.validation import validate
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes
from zoo.training.jobs import Job
from zoo.training.optimizer import Optimizer
from zoo.training.progress import Point, Progress

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Best:
    point: Point | None
    weights: Mapping[str, Tensor]  # All that the job can change.


class Validator:
    """Keeps the `best` weights so far. `restored` are those of a resumed job."""

    def __init__(
        self,
        job: Job,
        source: FeatureSource,
        processes: Processes,
        progress: Progress,
        restored: Mapping[str, Tensor],
    ) -> None:
        self.job, self.source, self.processes, self.progress = job, source, processes, progress
        self.metric = source.branch.spec.train.select or selection_metric(source.branch.loss.takes)
        self.priors = {each.name: Prior(each.train) for each in job.sets}
        self.best = Best(self._best_point(), restored)

    def validate(self, optimizer: Optimizer, steps_per_epoch: int) -> None:
        progress, branch = self.progress, self.job.branch
        with optimizer.averaged():
            scores = self._scores()
            point = Point(
                branch=branch,
                step=progress.step,
                epoch=progress.step / steps_per_epoch,
                seconds=progress.seconds,
                loss=progress.recent_loss(branch),
                metric=self.metric,
                validation=self._overall(scores),
                datasets=scores,
            )
            progress.history.append(point)
            if self._best_point() is point:
                weights = {
                    name: tensor.to("cpu", copy=True)
                    for name, tensor in self.source.model.state_dict().items()
                    if name in optimizer.parameters or name.startswith(f"branches.{branch}.")
                }
                self.best = Best(point, weights)
        log.info("%s", progress.line(point, optimizer.steps))

    def _scores(self) -> dict[str, float]:
        """The metric on each dataset that has cases to score, under that dataset's setting."""
        scores = {}
        self.source.model.eval()
        for each in self.job.sets:
            own = each.name if each.name in self.source.branch.spec.datasets else None
            setting = own if self.progress.step else each.starts_as
            prior = self.priors[each.name]
            result = validate(self.source, each.val, prior, self.metric, setting, self.processes)
            if result.mean is not None:
                scores[each.name] = result.mean
        self.source.model.train()
        return scores

    def _overall(self, scores: dict[str, float]) -> float | None:
        """The mean over the datasets, or over those that the recipe selects on, by its weights."""
        named = self.source.branch.spec.train.select_on
        weights = {name: named[name] for name in scores if name in named}
        weights = weights or dict.fromkeys(scores, 1.0)
        total = sum(weight * scores[name] for name, weight in weights.items())
        return total / sum(weights.values()) if scores else None

    def _best_point(self) -> Point | None:
        """The latest of the best. With nothing to validate on, that is the last."""
        sign = -1 if metrics_named([self.metric])[self.metric].lower_is_better else 1
        points = self.progress.points(self.job.branch)
        return max(points[::-1], key=lambda point: sign * (point.validation or 0), default=None)
