"""Finding fixations in gaze samples by their dispersion: I-DT (Salvucci and Goldberg, 2000)."""

import math
from collections.abc import Iterator

import numpy as np

LONGEST_GAP = 75.0  # Milliseconds of lost gaze that a fixation may span. A blink is longer.


def sample_interval(times: np.ndarray) -> float:
    """The usual step between `times`, though the clock be coarser than the tracker. NaN if none."""
    steps = np.diff(times[np.isfinite(times)])
    if not (steps > 0).any():
        return math.nan
    return float(steps[(steps >= 0) & (steps <= 1.75 * np.median(steps[steps > 0]))].mean())


def find_fixations(
    times: np.ndarray, points: np.ndarray, interval: float, dispersion: float, min_duration: float
) -> np.ndarray:
    """[F, 2] each fixation's first sample, and the one after its last.

    A fixation is the longest run of `points` [N, 2] whose width and height add up to no more than
    `dispersion`, if it lasts `min_duration`. Lost samples are left out, and `times` ascend.
    """
    least = max(2, math.ceil(min_duration / interval - 0.01))
    breaks = np.flatnonzero(np.diff(times) > interval + max(LONGEST_GAP, 1.5 * interval)) + 1
    spans = [
        (begin + first, begin + stop)
        for begin, end in zip([0, *breaks], [*breaks, len(times)], strict=True)
        if end - begin >= least
        for first, stop in _still_runs(points[begin:end], least, dispersion)
    ]
    return np.array(spans, int).reshape(-1, 2)


def _still_runs(points: np.ndarray, least: int, dispersion: float) -> Iterator[tuple[int, int]]:
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    ahead = {"size": least, "axis": 0, "origin": -(least // 2)}
    spreads = (maximum_filter1d(points, **ahead) - minimum_filter1d(points, **ahead)).sum(1)
    beginnings = np.flatnonzero(spreads[: len(points) - least + 1] <= dispersion)
    stop = 0
    while (index := np.searchsorted(beginnings, stop)) < len(beginnings):
        first = int(beginnings[index])
        stop = first + _still_length(points[first:], 4 * least, dispersion)
        yield first, stop


def _still_length(points: np.ndarray, window: int, dispersion: float) -> int:
    """How many of the first points stay within `dispersion`. The window grows until one leaves."""
    while True:
        seen = points[:window]
        spreads = (np.maximum.accumulate(seen) - np.minimum.accumulate(seen)).sum(1)
        length = int(np.searchsorted(spreads, dispersion, side="right"))
        if length < window:
            return length
        window *= 2
