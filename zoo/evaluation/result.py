"""What an evaluation found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from zoo.data.records import Case
from zoo.evaluation.scorer import WRONG_TASK
from zoo.evaluation.scores import Summary, paired_difference, per_image, summarize
from zoo.evaluation.tables import fixation_table, image_table

FIRST_ROW = "model"
BASELINE_ROWS = ("prior", "human", WRONG_TASK)


@dataclass(frozen=True)
class Scored:
    """One of the things that were scored."""

    name: str  # As the user typed it.
    row: str
    branch: str | None = None
    weights: str | None = None  # Their hash.
    setting: str | None = None  # The dataset whose setting was used, if not the neutral one.

    def describe(self) -> str:
        facts = {"branch": self.branch, "setting": self.setting, "weights": self.weights}
        known = ", ".join(f"{name} {value}" for name, value in facts.items() if value)
        return f"{self.name} ({known})" if known else self.name


@dataclass(frozen=True)
class Conditions:
    """What must be the same for two evaluations to compare."""

    dataset: str
    on: str
    partition: str | None  # Where it came from.
    prior: str  # What it was made from.
    protocol: str
    seed: int
    left_out: int  # Images that a model had seen, or that had no map.
    dropped: Mapping[str, int]  # The data's rows that were not read, by reason.
    thresholded: bool
    simulated: bool


@dataclass(frozen=True)
class Evaluation:
    scored: Sequence[Scored]
    conditions: Conditions
    metrics: list[str]
    cases: Sequence[Case]
    scores: pd.DataFrame  # A `Score` in each line.
    notes: list[str]

    @property
    def model(self) -> str:
        return self.scored[0].name

    @property
    def branch(self) -> str | None:
        return self.scored[0].branch

    @property
    def dataset(self) -> str:
        return self.conditions.dataset

    @cached_property
    def images(self) -> pd.DataFrame:
        """A row for each scored model, image and task."""
        return image_table(self.scores, self.cases, self._names, self.measured())

    @cached_property
    def fixations(self) -> pd.DataFrame:
        """A row for each scored model and fixation."""
        return fixation_table(self.scores, self.cases, self._names, self.measured())

    def summary(self) -> Summary:
        return self._summary

    def by_task(self) -> dict[str, Summary]:
        tasks = self.scores.groupby("task")
        if len(tasks) == 1:
            return {self.cases[0].task: self._summary}
        return {str(task): summarize(own, self._rows, self.metrics) for task, own in tasks}

    def differences(self) -> Summary:
        """Each further model less the first, paired by image."""
        first = {metric: self.sums(metric) for metric in self._summary.get(FIRST_ROW, {})}
        differences: Summary = {scored.name: {} for scored in self.scored[1:]}
        for name, own in differences.items():
            for metric, reference in first.items():
                sums = self.sums(metric, name)
                if sums.index.isin(reference.index).any():
                    own[metric] = paired_difference(sums, reference)
        return differences

    def sums(self, metric: str, row: str = FIRST_ROW) -> pd.DataFrame:
        return per_image(self.scores[(self.scores.row == row) & (self.scores.metric == metric)])

    def skipped(self) -> dict[str, str]:
        """Why a metric has no value for some or all cases."""
        own = self.scores[self.scores.row.isin(self._names)]
        reasons = {}
        for metric, lines in own[own.skipped != ""].groupby("metric", sort=False):
            rows, cases = lines.row.unique(), len(lines.drop_duplicates(["image", "task"]))
            whose = ", ".join(self._names[row] for row in rows)
            some = f", for {whose}" if len(rows) < len(self.scored) else ""
            reasons[str(metric)] = (
                f"{lines.skipped.iloc[0]} ({cases} of {len(self.cases)} cases{some})"
            )
        return reasons

    def as_dict(self) -> dict[str, Any]:
        weights = self.scores[self.scores.row == FIRST_ROW].groupby("metric").weight.sum()
        return {
            "model": self.model,
            "branch": self.branch,
            "weights": self.scored[0].weights,
            "scored": [asdict(scored) for scored in self.scored],
            **vars(self.conditions),
            "notes": self.notes,
            "images": len({case.stimulus.name for case in self.cases}),
            "samples": {metric: round(weights.get(metric, 0)) for metric in self.metrics},
            "scores": self.summary(),
            "differences": self.differences(),
            "tasks": self.by_task(),
            "skipped": self.skipped(),
        }

    def measured(self) -> list[str]:
        """The metrics on which any of the models has a value."""
        found = {metric for row in self._names for metric in self._summary.get(row, {})}
        return [metric for metric in self.metrics if metric in found]

    def label(self, row: str) -> str:
        """What heads a row: for the first model too, what the user typed."""
        return self._names.get(row, row)

    def title(self) -> str:
        how, images = self.conditions, len({case.stimulus.name for case in self.cases})
        names = ", ".join(scored.name for scored in self.scored)
        counted = f"{images} image{'' if images == 1 else 's'}"
        return f"{names} on {counted} of {how.dataset} ({how.on}), protocol {how.protocol}"

    def circumstances(self) -> list[str]:
        """In sentences, what was scored and how."""
        how = self.conditions
        partition = f"Partition: {how.partition}. " if how.partition else ""
        return [
            f"Scored: {'; '.join(scored.describe() for scored in self.scored)}.",
            f"{partition}Prior: from {how.prior}. Seed: {how.seed}.",
            *(f"Dropped {count:,}: {reason}" for reason, count in how.dropped.items()),
        ]

    @property
    def _names(self) -> dict[str, str]:
        return {scored.row: scored.name for scored in self.scored}

    @property
    def _rows(self) -> list[str]:
        return [*self._names, *BASELINE_ROWS]

    @cached_property
    def _summary(self) -> Summary:
        return summarize(self.scores, self._rows, self.metrics)
