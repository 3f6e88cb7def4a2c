"""Which fixations make one viewing of an image, and in what order."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.conversion.rows import codes, starts
from zoo.errors import ZooError

log = logging.getLogger("zoo")
MOST_CLASHES = 0.2  # The share of a viewing's fixations that may seem to coincide with the next.
TRIAL_CLOCK = 1000.0  # A clock that reads fewer milliseconds at a first fixation is the trial's.


def in_viewings(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, which are together by `person`, with a `viewing` and in its order."""
    key = next((name for name in ("fixation", "onset") if rows[name].notna().all()), None)
    same = codes(rows.person, rows.shown, rows.task)
    returns = pd.Series(_returns(rows, same, key)).groupby(same).cumsum()
    rows = rows.assign(viewing=codes(same, returns))
    if key is None:
        return rows.sort_values("viewing", kind="stable")
    rows = rows[~rows.duplicated(["viewing", key, "x", "y"])]
    rows = _split_at_restarts(path, rows, key).sort_values(["viewing", key], kind="stable")
    if _clashes(rows, "onset").mean() > MOST_CLASHES:
        raise _tangled(path)
    return rows


def _returns(rows: pd.DataFrame, same: np.ndarray, key: str | None) -> np.ndarray:
    """Which rows come back to an image after another. Trial numbers, if any, know better."""
    changes = starts(same)
    untold = (rows.trial == "").to_numpy()
    if key is None:
        return changes & untold
    steps = rows[key].groupby(rows.person).diff()
    in_order = ~(steps < 0).groupby(rows.person).transform("any").to_numpy(bool)
    # Numbers may count within each image. Then those of one viewing skip none.
    skips = (rows[key].groupby(same).diff() > 1).to_numpy()
    return changes & in_order & (skips if key == "fixation" else untold)


def _clashes(ordered: pd.DataFrame, key: str) -> np.ndarray:
    """Which fixations have the number of the one before, or begin long before it ends."""
    steps = ordered[key].diff().where(~starts(ordered.viewing))
    if key == "fixation":
        return (steps == 0).to_numpy()
    shorter = np.minimum(ordered.duration, ordered.duration.shift())
    return ((steps == 0) | (steps.abs() < shorter / 2)).to_numpy()


def _split_at_restarts(path: Path, rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Rows that are merely out of order do not clash when sorted. Several viewings do."""
    back = rows[key].groupby(rows.viewing).diff() < 0
    if not back.any():
        return rows
    ordered = rows.sort_values(["viewing", key], kind="stable")
    shares = pd.Series(_clashes(ordered, key)).groupby(ordered.viewing.to_numpy()).mean()
    mixed = rows.viewing.map(shares) > (0 if key == "fixation" else MOST_CLASHES / 2)
    if not (restarts := back & mixed).any():
        return rows
    if restarts.sum() > mixed.sum() / 3:
        raise _tangled(path)
    log.warning(
        "%s: the %ss start again on the same image (%d in all), each taken for a new trial. "
        "If they are other viewers or the other eye, give --column subject=NAME or eye=NAME.",
        *(path, key, restarts.sum()),
    )
    return rows.assign(viewing=codes(rows.viewing, restarts.groupby(rows.viewing).cumsum()))


def _tangled(path: Path) -> ZooError:
    return ZooError(
        f"{path}: many fixations of one trial coincide, so they are two eyes, trials or viewers. "
        "Name the column that tells them apart with --column eye=NAME, trial=NAME or subject=NAME."
    )


def trial_onsets(rows: pd.DataFrame) -> pd.Series:
    """By the trial's own clock if the file has one, and otherwise from its first fixation."""
    firsts = rows.onset.groupby(rows.viewing)
    if rows.onset.isna().all() or firsts.min().abs().median() < TRIAL_CLOCK:
        return rows.onset
    return rows.onset - firsts.transform("min")
