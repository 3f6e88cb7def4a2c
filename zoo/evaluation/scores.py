"""Means with 95% intervals, bootstrapped over images."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

RESAMPLES = 2000
FEWEST_IMAGES = 5  # Resampling fewer says nothing of how a mean varies.
Interval = dict[str, Any]  # The `mean`, and `low` and `high`, which are None for too few images.
Summary = dict[str, dict[str, Interval]]  # By row and metric.


def per_image(scores: pd.DataFrame) -> pd.DataFrame:
    """`total` and `weight` for each image that has any."""
    sums = scores.groupby("image")[["total", "weight"]].sum()
    return sums[sums.weight > 0]


@functools.lru_cache(maxsize=4)
def _resamples(images: int) -> np.ndarray:
    """[RESAMPLES, images] how often each image is drawn."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(images, size=images) for _ in range(RESAMPLES))
    return np.stack([np.bincount(each, minlength=images).astype(np.uint8) for each in draws])


def _interval(totals: np.ndarray, weights: np.ndarray) -> Interval:
    """Hesterberg's expanded percentiles: the plain ones are too narrow for few images."""
    count, mean = len(totals), float(totals.sum() / weights.sum())
    if count < FEWEST_IMAGES:
        return {"mean": mean, "low": None, "high": None}
    resampled = [np.einsum("ri,i->r", _resamples(count), each) for each in (totals, weights)]
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    low, high = np.quantile(resampled[0] / resampled[1], [tail, 1 - tail])
    if np.isclose(low, high, rtol=1e-12, atol=0):  # The images agree, but for rounding.
        low = high = mean
    return {"mean": mean, "low": float(low), "high": float(high)}


def interval(sums: pd.DataFrame) -> Interval:
    return _interval(sums.total.to_numpy(float), sums.weight.to_numpy(float))


def paired_difference(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    """`first` less `second`, with the same images drawn for both."""
    first, second = first.align(second, "inner", axis=0)
    gaps = first.total / first.weight - second.total / second.weight
    return interval(first.assign(total=gaps * first.weight))


def show(value: Interval | None, signed: bool = False) -> str:
    if not value:
        return ""
    form = "+z.3f" if signed else "z.3f"
    if value["low"] is None:
        return f"{value['mean']:{form}}"
    return f"{value['mean']:{form}} ({value['low']:{form}}, {value['high']:{form}})"


def summarize(scores: pd.DataFrame, rows: Sequence[str], metrics: Sequence[str]) -> Summary:
    """Those of `rows` and `metrics` that have any values, in that order."""
    counted = scores[scores.weight > 0]
    sums = counted.groupby(["row", "metric", "image"], as_index=False)[["total", "weight"]].sum()
    totals, weights = sums.total.to_numpy(float), sums.weight.to_numpy(float)
    found: dict[Any, Interval] = {
        key: _interval(totals[lines], weights[lines])
        for key, lines in sums.groupby(["row", "metric"]).indices.items()
    }
    summary = {row: {m: found[row, m] for m in metrics if (row, m) in found} for row in rows}
    return {row: values for row, values in summary.items() if values}
