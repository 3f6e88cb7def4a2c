"""One metric of a model that is still training."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from zoo.data.priors import Prior
from zoo.data.records import Case
from zoo.evaluation.branch_row import BranchRow
from zoo.evaluation.metrics import metrics_named
from zoo.evaluation.rows import Scoring
from zoo.evaluation.scorer import score
from zoo.evaluation.scores import per_image
from zoo.evaluation.truth import ScoredData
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
    scoring = Scoring(ScoredData(known, prior), metrics_named([metric]))
    row = BranchRow(source, setting=dataset)
    return Validation(per_image(score({"model": row}, scoring, processes)))
