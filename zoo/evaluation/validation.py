"""One metric of a model that is still training."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from zoo.data.priors import Prior
from zoo.data.records import Case
from zoo.evaluation.metrics import metrics_named
from zoo.evaluation.scorer import Score, Scorer
from zoo.evaluation.scores import per_image
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes


@dataclass(frozen=True)
class Validation:
    sums: pd.DataFrame  # `total` and `weight` by image, as `interval` and `paired_difference` take.

    @property
    def mean(self) -> float | None:
        return float(self.sums.total.sum() / self.sums.weight.sum()) if len(self.sums) else None


def validate(
    source: FeatureSource,
    cases: Sequence[Case],
    prior: Prior,
    metric: str,
    dataset: str | None,
    processes: Processes,
) -> Validation:
    """Score `source.branch`, in eval mode, on those of `cases` whose task it can be asked about.

    `dataset` is one of the branch's `datasets`, or None for the neutral setting.
    """
    known = [case for case in cases if source.branch.task_encoder.accepts(case.task)]
    scores = Scorer(metrics_named([metric]), prior, known).run(source, processes)
    return Validation(per_image(pd.DataFrame(scores, columns=list(Score._fields))))
