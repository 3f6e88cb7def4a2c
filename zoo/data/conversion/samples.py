"""Telling gaze samples from fixations, and making fixations of them."""

import itertools
import logging
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.conversion.detect import find_fixations, sample_interval
from zoo.data.conversion.rows import starts
from zoo.data.conversion.setup import Detection
from zoo.data.numbers import USUAL_INTERVAL, likely_unit, stated_unit
from zoo.errors import ZooError

log = logging.getLogger("zoo")
# Milliseconds. Trackers run from 10 to 2,000 samples a second, and nobody fixates ten times in one.
LONGEST_INTERVAL = 110.0
# Shares of the screen's width, of which a degree is about 1/32: the usual step between two samples
# is under the first, and that between two fixations over the second.
SAMPLE_STEP, SACCADE = 1 / 128, 1 / 32
DISPERSION = 1 / 32
FEWEST_ROWS = 8  # To judge from.
RESTART = 1000.0  # A clock that goes back by more milliseconds than this has begun a new trial.


def sample_unit(times: pd.Series, header: str) -> float:
    """The milliseconds in one unit of `times`, if they are those of samples."""
    return stated_unit(header) or likely_unit(np.diff(times.dropna()), USUAL_INTERVAL)


def look_like_samples(rows: pd.DataFrame, times: np.ndarray) -> bool:
    """Rows that follow each other closely, in time or place, and have no lengths of their own."""
    lengths = rows.duration if rows.duration.notna().any() else rows.end - rows.onset
    usual = lengths.quantile([0.25, 0.75])
    steps = np.hypot(rows.x.diff(), rows.y.diff()) / rows.across
    steps = steps[~starts(rows.person, rows.shown)].dropna()
    if len(steps) < FEWEST_ROWS - 1 or usual.iloc[1] > 1.2 * usual.iloc[0]:
        return False
    interval = sample_interval(times)
    if not interval < LONGEST_INTERVAL:
        return bool(steps.median() < SAMPLE_STEP)
    # Steps of about 1 may also be a count of fixations, or their onsets in another unit.
    return bool(interval >= 2 or steps.median() < SACCADE)


def samples_refusal(path: Path, times: np.ndarray) -> ZooError:
    interval = sample_interval(times)
    apart = f" {interval:.2g} ms apart" if interval < 100 else ""
    return ZooError(
        f"{path}: these {len(times):,} rows are gaze samples{apart}, not fixations. Add --detect "
        "to find the fixations in them, or export fixations from the tracker's software."
    )


def detected(
    path: Path, rows: pd.DataFrame, times: np.ndarray, settings: Detection
) -> pd.DataFrame:
    """A row for each fixation in the samples, with its `viewing`, and times in milliseconds."""
    if settings.rate:
        times = np.arange(len(rows)) * 1000 / settings.rate
    interval = _checked_interval(path, times)
    rows = rows.assign(time=times)[np.isfinite(times) & (rows.shown != "")]
    new = starts(rows.person, rows.shown, rows.task) | (rows.time.diff() < -RESTART).to_numpy()
    rows = rows.assign(viewing=np.cumsum(new)).sort_values(["viewing", "time"], kind="stable")
    rows["onset"] = rows.time - rows.groupby("viewing").time.transform("first")
    rows = rows[rows.x.notna() & rows.across.notna()]
    onsets, points, across = (rows[name].to_numpy() for name in ("onset", ["x", "y"], "across"))
    edges = [*np.flatnonzero(starts(rows.viewing)), len(rows)]
    found = [np.empty((0, 2), int)]
    for begin, end in itertools.pairwise(edges):
        dispersion = settings.dispersion or DISPERSION * across[begin]
        part = onsets[begin:end], points[begin:end]
        found.append(begin + find_fixations(*part, interval, dispersion, settings.min_duration))
    first, stop = np.concatenate(found).T
    _report(path, settings, across, interval, (stop - first).sum() / max(len(rows), 1))
    sums = np.vstack([np.zeros(2), points.cumsum(0)])
    x, y = ((sums[stop] - sums[first]) / (stop - first)[:, None]).T
    return rows.iloc[first].assign(x=x, y=y, duration=onsets[stop - 1] - onsets[first] + interval)


def _checked_interval(path: Path, times: np.ndarray) -> float:
    interval = sample_interval(times)
    if np.isnan(interval):
        raise ZooError(
            f"{path} has no usable times for its samples. Name their column with "
            "--column time=NAME, or give the samples a second with --rate."
        )
    if interval >= LONGEST_INTERVAL:
        raise ZooError(
            f"{path} has rows {interval:.0f} ms apart, too far to find fixations in. "
            "If they are fixations already, leave out --detect."
        )
    return interval


def _report(
    path: Path, settings: Detection, across: np.ndarray, interval: float, share: float
) -> None:
    if not len(across):
        raise ZooError(f"{path} has no gaze sample with coordinates while an image was shown.")
    pixels = settings.dispersion or DISPERSION * np.median(across)
    rule = f"within {pixels:.3g} pixels for {settings.min_duration:g} ms"
    advice = "For a noisy tracker, such as a webcam, give a larger --dispersion."
    if share == 0:
        raise ZooError(f"{path}: gaze never stays {rule}, so there is no fixation. {advice}")
    log.info("%s: I-DT at %.0f samples a second, %s.", path, 1000 / interval, rule)
    if share < 0.5:
        log.warning(
            "%s: only %.0f%% of the samples are in fixations. %s", path, 100 * share, advice
        )
