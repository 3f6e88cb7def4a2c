"""Means with 95% intervals, bootstrapped over images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

ROWS = ("model", "prior", "human", "wrong_task")
RESAMPLES = 2000
Interval = dict[str, float]  # mean, low, high


def per_image(scores: pd.DataFrame) -> pd.DataFrame:
    """`total` and `weight` for each image that has any."""
    sums = scores.groupby("image")[["total", "weight"]].sum()
    return sums[sums.weight > 0]


def interval(sums: pd.DataFrame) -> Interval:
    totals, weights = sums.total.to_numpy(), sums.weight.to_numpy()
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=(100, len(sums))) for _ in range(RESAMPLES // 100))
    means = np.concatenate([totals[d].sum(1) / weights[d].sum(1) for d in draws])
    low, high = np.percentile(means, [2.5, 97.5])
    mean = float(totals.sum() / weights.sum())
    return {"mean": mean, "low": min(float(low), mean), "high": max(float(high), mean)}


def paired_difference(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    """`first` less `second`, with the same images drawn for both."""
    first, second = first.align(second, "inner", axis=0)
    return interval(first.assign(total=first.total - second.total / second.weight * first.weight))


def show(value: Interval | None, signed: bool = False) -> str:
    form = "+.3f" if signed else ".3f"
    return (
        f"{value['mean']:{form}} ({value['low']:{form}}, {value['high']:{form}})" if value else ""
    )


def summarize(scores: pd.DataFrame, metrics: list[str]) -> dict[str, dict[str, Interval]]:
    groups = dict(iter(scores[scores.weight > 0].groupby(["row", "metric"])))
    rows = {
        row: {m: interval(per_image(groups[row, m])) for m in metrics if (row, m) in groups}
        for row in ROWS
    }
    return {row: values for row, values in rows.items() if values}


@dataclass(frozen=True)
class Evaluation:
    model: str
    branch: str
    dataset: str
    on: str
    protocol: str
    metrics: list[str]
    scores: pd.DataFrame  # A `Score` in each line.
    left_out: int  # Images that had trained the model.
    thresholded: bool
    simulated: bool
    notes: list[str]

    def summary(self) -> dict[str, dict[str, Interval]]:
        return summarize(self.scores, self.metrics)

    def by_task(self) -> dict[str, dict[str, dict[str, Interval]]]:
        return {str(t): summarize(rows, self.metrics) for t, rows in self.scores.groupby("task")}

    def sums(self, metric: str, row: str = "model") -> pd.DataFrame:
        return per_image(self.scores[(self.scores.row == row) & (self.scores.metric == metric)])

    def skipped(self) -> dict[str, str]:
        """Why a metric has no value for some or all cases."""
        own = self.scores[self.scores.row == "model"]
        return {
            str(metric): f"{missed.skipped.iloc[0]} ({len(missed)} of {len(rows)} cases)"
            for metric, rows in own.groupby("metric", sort=False)
            if len(missed := rows[rows.skipped != ""])
        }

    def as_dict(self) -> dict[str, Any]:
        plain = ("model", "branch", "dataset", "on", "protocol", "left_out", "thresholded")
        return {name: getattr(self, name) for name in (*plain, "simulated", "notes")} | {
            "images": self.scores.image.nunique(),
            "samples": {m: round(self.sums(m).weight.sum()) for m in self.metrics},
            "scores": self.summary(),
            "tasks": self.by_task(),
            "skipped": self.skipped(),
        }
