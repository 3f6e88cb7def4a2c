"""Running every row over the cases, and summing what each metric gave."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.data.records import Case, by_image
from zoo.evaluation.rows import Outcome, Row, Scoring
from zoo.evaluation.values import Values
from zoo.io.progress import track
from zoo.runtime.processes import Processes

WRONG_TASK = "wrong_task"


class Score(NamedTuple):
    """The sum of `weight` values of a metric on one case, or why there are none.

    A fixation weighs 1 under a metric on fixations, and a case under any other.
    """

    row: str
    metric: str
    image: str
    task: str
    total: float
    weight: float
    skipped: str = ""
    fixations: np.ndarray | None = None  # Under a metric on fixations, the value of each.


def score(
    rows: Mapping[str, Row], scoring: Scoring, processes: Processes, progress: bool = False
) -> pd.DataFrame:
    """A `Score` in each line, in an order that does not depend on how many processes there are."""
    cases = [case for image in processes.share(by_image(scoring.data.cases)) for case in image]
    outcomes = [row.outcomes(cases, scoring) for row in rows.values()]
    scores: list[Score] = []
    for case, *found in zip(track(cases, "scoring") if progress else cases, *outcomes, strict=True):
        for name, outcome in zip(rows, found, strict=True):
            scores += _scores(name, case, outcome, scoring)
    ordered = sorted(processes.gather(scores), key=lambda score: score.image)
    return pd.DataFrame(ordered, columns=list(Score._fields))


def _scores(row: str, case: Case, outcome: Outcome, scoring: Scoring) -> Iterator[Score]:
    for metric, values in outcome.values.items():
        by_fixation = metric in scoring.on["fixation"]
        kept = values.numbers if by_fixation else None
        yield Score(row, metric, case.stimulus.name, case.task, *_sum(values, by_fixation), kept)
    if outcome.wrong_task is not None:
        yield from _scores(WRONG_TASK, case, outcome.wrong_task, scoring)


def _sum(values: Values, by_fixation: bool) -> tuple[float, float, str]:
    counted = values.numbers[np.isfinite(values.numbers)]
    if not len(counted):
        return 0.0, 0.0, values.skipped or "its value is not finite"
    total = float(counted.sum())
    return (total, len(counted), "") if by_fixation else (total / len(counted), 1.0, "")
