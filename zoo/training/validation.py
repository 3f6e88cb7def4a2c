"""Scoring a branch on each of its datasets while it trains, and choosing its best weights."""

from collections.abc import Sequence

from zoo.data.priors import Prior
from zoo.evaluation.metrics import metrics_named, selection_metric
from zoo.evaluation.validation import validate
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes
from zoo.training.jobs import Job
from zoo.training.progress import Point


class Validator:
    def __init__(self, job: Job, source: FeatureSource, processes: Processes) -> None:
        self.job, self.source, self.processes = job, source, processes
        branch = source.branch
        self.metric = branch.spec.train.select or selection_metric(branch.loss.takes)
        self.lower_is_better = metrics_named([self.metric])[self.metric].lower_is_better
        self.priors = {each.name: Prior.of(each.train) for each in job.sets}

    def scores(self) -> dict[str, float]:
        """The metric on each dataset that has cases to score, under that dataset's own setting."""
        scores = {}
        self.source.model.eval()
        for each in self.job.sets:
            setting = each.name if each.name in self.source.branch.spec.datasets else None
            prior = self.priors[each.name]
            result = validate(self.source, each.val, prior, self.metric, setting, self.processes)
            if result.mean is not None:
                scores[each.name] = result.mean
        self.source.model.train()
        return scores

    def overall(self, scores: dict[str, float]) -> float | None:
        """The mean over the datasets, or over those that the recipe selects on, by its weights."""
        named = self.source.branch.spec.train.select_on
        weights = {name: named[name] for name in scores if name in named}
        weights = weights or dict.fromkeys(scores, 1.0)
        total = sum(weight * scores[name] for name, weight in weights.items())
        return total / sum(weights.values()) if scores else None

    def best(self, points: Sequence[Point]) -> Point | None:
        """The latest of the best. With nothing to validate on, that is the last."""
        sign = -1 if self.lower_is_better else 1
        return max(points[::-1], key=lambda point: sign * (point.validation or 0), default=None)
