"""How long a dataset's viewings are, and how time passes in them between fixations."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo.config.record import Record
from zoo.data.records import Case, Scanpath

SACCADE_MS, USUAL_MS = 50.0, 220.0  # A gap and a fixation, where the data cannot show them.
LONGEST_LATENCY_MS = 2000.0  # A later first onset is on a clock that did not start with the image.
LEVELS = (np.arange(20) + 0.5) / 20  # Quantiles, each of which stands for as many viewings.


def lengths(cases: Sequence[Case]) -> dict[int, int]:
    """How many scanpaths have each number of new fixations."""
    counts = Counter(len(path.points) - 1 for case in cases for path in case.scanpaths)
    return {length: count for length, count in sorted(counts.items()) if length}


class Timing(Record):
    """Latencies and gaps are quantiles over viewings, in milliseconds."""

    seconds: float  # Of a viewing. Where that was not fixed, nine in ten were no longer.
    latencies: tuple[float, ...]  # From the image's onset to the first new fixation.
    gaps: tuple[float, ...]  # A viewing's mean between fixations: saccades, blinks, lost gaze.
    consistency: float  # The correlation between the log durations of one viewing.

    @classmethod
    def of(cls, cases: Sequence[Case], seconds: float | None) -> "Timing | None":
        """None for data with no durations. `seconds` is the dataset's own viewing time."""
        paths = [path for case in cases for path in case.scanpaths if len(_durations(path))]
        if not paths:
            return None
        latencies, gaps, ends = np.array([_times(path, seconds) for path in paths]).T
        return cls(
            seconds=seconds or max(0.5, round(np.quantile(ends, 0.9) / 500) / 2),
            latencies=_quantiles(latencies),
            gaps=_quantiles(gaps),
            consistency=_consistency([np.log(_durations(path)) for path in paths]),
        )

    def draw(self, rng: np.random.Generator) -> tuple[float, float]:
        """One viewer's latency and gap."""
        latency, gap = rng.integers([len(self.latencies), len(self.gaps)])
        return self.latencies[latency], self.gaps[gap]


def onsets(path: Scanpath, seconds: float | None) -> np.ndarray:
    """[n] milliseconds from the image's onset, as recorded or as the durations imply; else NaN."""
    recorded = path.onsets is not None and np.isfinite(path.onsets[1:]).all()
    if path.onsets is not None and recorded and len(path.points) > 1:
        return np.append(0, path.onsets[1:] - path.onsets[1] + _latency(path, USUAL_MS))
    if path.durations is None or not len(known := _durations(path)):
        return np.full(len(path.points), np.nan)
    times, durations = _times(path, seconds), path.durations[1:-1]
    steps = np.where(durations > 0, durations, known.mean()) + times.gap
    return np.cumsum([0, times.latency, *steps])


class Times(NamedTuple):
    latency: float
    gap: float
    end: float


def _durations(path: Scanpath) -> np.ndarray:
    """Those that are known, after the start."""
    values = np.empty(0) if path.durations is None else path.durations[1:]
    return values[values > 0]


def _times(path: Scanpath, seconds: float | None) -> Times:
    durations, count = _durations(path), len(path.points) - 1
    mean, gap = float(durations.mean()), math.nan
    latency = _latency(path, mean)
    if seconds:  # On average, time runs out half way from one onset to the next.
        gap = (1000 * seconds - latency) / (count - 0.5) - mean
    elif path.onsets is not None and count > 1:
        fixating = mean * count - durations[-1]
        gap = (path.onsets[-1] - path.onsets[1] - fixating) / (count - 1)
    gap = max(0.0, gap) if math.isfinite(gap) else SACCADE_MS
    return Times(latency, gap, latency + count * (mean + gap) - gap)


def _latency(path: Scanpath, typical: float) -> float:
    """From the onsets, or else a `typical` fixation: the start's own may have begun on a cross."""
    if path.onsets is not None:
        latency = float(path.onsets[1] - np.fmax(path.onsets[0], 0))
        if 0 < latency < LONGEST_LATENCY_MS:
            return latency
    return typical + SACCADE_MS


def _quantiles(values: np.ndarray) -> tuple[float, ...]:
    return tuple(np.quantile(values, LEVELS).round(1).tolist())


def _consistency(viewings: Sequence[np.ndarray]) -> float:
    """The mean product of two standard scores from one viewing."""
    everything = np.concatenate(viewings)
    centred = [values - everything.mean() for values in viewings]
    products = sum(values.sum() ** 2 - (values**2).sum() for values in centred)
    pairs = sum(len(values) * (len(values) - 1) for values in centred)
    scale = pairs * everything.var()
    return round(float(np.clip(products / scale, 0, 0.9)), 3) if scale > 0 else 0.0
