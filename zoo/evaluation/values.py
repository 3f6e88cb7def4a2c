"""Calling the metrics of one level, in either of the forms that `truth.py` describes."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zoo.data.records import Scanpath
from zoo.density import Density
from zoo.evaluation.fixations import Fixations
from zoo.evaluation.metrics import Metric
from zoo.evaluation.truth import Truth, Unavailable

Metrics = Mapping[str, Metric]
STEPS_AT_ONCE = 2**21  # Pairs of a predicted and a true fixation, in one call of a metric.
ONE_AT_A_TIME = threading.Lock()  # A plain function need not expect two threads to call it.


@dataclass(frozen=True)
class Values:
    """A metric's values for each fixation or path. Those that are not finite are not counted."""

    numbers: np.ndarray = field(default_factory=lambda: np.empty(0))
    skipped: str = ""

    @classmethod
    def joined(cls, pieces: Iterable["Values"]) -> "Values":
        pieces = [cls(), *pieces]
        numbers = np.concatenate([piece.numbers for piece in pieces])
        return cls(numbers, max(piece.skipped for piece in pieces))


def on_fixations(metrics: Metrics, fixations: Fixations) -> dict[str, Values]:
    """A value for each fixation."""
    density = functools.cache(fixations.density)

    def one_by_one(metric: Metric) -> Values:
        owners = [truth for truth in fixations.truths for _ in truth.points]
        return Values.joined(
            _call(1, metric.function, density(state), replace(truth, only=point[None]))
            for state, truth, point in zip(fixations.state, owners, fixations.points, strict=True)
        )

    return {
        name: _batched(metric, fixations) if metric.batched else one_by_one(metric)
        for name, metric in metrics.items()
    }


def on_maps(
    metrics: Metrics, densities: Sequence[Density], fixations: Fixations
) -> dict[str, Values]:
    """Values whose mean is the case's. `fixations` has a truth for each of `densities`."""

    def one_by_one(metric: Metric) -> Values:
        return Values.joined(
            _call(1 if truth.only is None else len(truth.only), metric.function, density, truth)
            for density, truth in zip(densities, fixations.truths, strict=True)
        )

    return {
        name: _batched(metric, fixations) if metric.batched else one_by_one(metric)
        for name, metric in metrics.items()
    }


def on_scanpaths(
    metrics: Metrics, paths: Sequence[Scanpath], truth: Truth, by_people: bool = False
) -> dict[str, Values]:
    """Values whose mean is the case's. Paths that are `by_people` meet only other viewers'."""
    longest = max(len(path.points) for path in (*paths, *truth.people))
    step = max(1, STEPS_AT_ONCE // (len(truth.people) * longest**2))
    pieces: dict[str, list[Values]] = {name: [] for name in metrics}
    for first in range(0, len(paths), step):
        for name, metric in metrics.items():
            if metric.batched:
                pieces[name].append(_paired(metric, paths[first : first + step], truth, by_people))
    for viewer in dict.fromkeys(path.subject for path in paths) if by_people else [None]:
        own = [path.points[1:] for path in paths if viewer in (None, path.subject)]
        for name, metric in metrics.items():
            if not metric.batched:
                pieces[name].append(_call(1, metric.function, own, replace(truth, viewer=viewer)))
    return {name: Values.joined(own) for name, own in pieces.items()}


def _paired(metric: Metric, paths: Sequence[Scanpath], truth: Truth, by_people: bool) -> Values:
    try:
        numbers = np.asarray(metric.function(paths, truth), np.float64)
    except Unavailable as reason:
        return Values(skipped=str(reason))
    if by_people and numbers.ndim == 2:
        ours, theirs = ([path.subject for path in each] for each in (paths, truth.people))
        numbers = numbers[np.array(ours)[:, None] != np.array(theirs)]
    return Values(numbers.ravel())


def _batched(metric: Metric, fixations: Fixations) -> Values:
    try:
        return Values(metric.function(fixations).cpu().numpy().astype(np.float64))
    except Unavailable as reason:
        return Values(np.full(len(fixations.state), np.nan), str(reason))


def _call(weight: int, function: Callable[..., float], prediction: Any, truth: Truth) -> Values:
    try:
        with ONE_AT_A_TIME:
            return Values(np.full(weight, float(function(prediction, truth))))
    except Unavailable as reason:
        return Values(np.full(weight, np.nan), str(reason))
