"""One row for each fixation, with its onset and duration in milliseconds."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.conversion.detect import sample_interval
from zoo.data.conversion.rows import codes, starts
from zoo.data.conversion.samples import sample_unit
from zoo.data.exports import Export
from zoo.data.numbers import likely_unit, stated_unit
from zoo.errors import ZooError

WIDEST_FIXATION = 0.1  # Of the screen's width.


def fixation_starts(rows: pd.DataFrame) -> np.ndarray:
    """Which rows begin a fixation. The others repeat it, for another sample or area of interest."""
    if rows.fixation.notna().any():
        return starts(rows.person, rows.shown, rows.task, rows.fixation)
    fields = [rows[name] for name in ("person", "shown", "task", "x", "y", "duration", "onset")]
    new = starts(*fields) | rows.x.isna().to_numpy()
    repeated = rows.onset.notna().any() or (rows.duration.notna().any() and new.mean() <= 0.5)
    return new if repeated else np.ones(len(rows), bool)


def without_interruptions(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for an event, such as a key press, may name no image in the midst of a fixation."""
    named = rows.shown != ""
    if named.all() or rows.fixation.isna().all():
        return rows
    return rows[named | ~named.groupby(codes(rows.person, rows.fixation)).transform("any")]


def joined(path: Path, rows: pd.DataFrame, new: np.ndarray, position: str) -> pd.DataFrame:
    """The first row of each fixation, with its `position`, its length and its `last` time."""
    if new.all():
        return rows.assign(last=np.nan)
    groups = rows.groupby(np.cumsum(new))
    widths = ((groups.x.max() - groups.x.min()) / groups.across.max())[groups.size() > 1]
    if widths.count() and widths.median() > WIDEST_FIXATION:
        raise ZooError(
            f"{path}: rows that have the same fixation number lie far apart. Name the column that "
            "tells them apart with --column subject=NAME, trial=NAME or eye=NAME."
        )
    places = groups[["x", "y"]].agg(position)
    ends = groups[["duration", "end"]].last().assign(last=groups.time.max(), off=groups.off.all())
    return rows[new].assign(**{name: cells.to_numpy() for name, cells in places.join(ends).items()})


def in_milliseconds(
    fixations: pd.DataFrame, rows: pd.DataFrame, headers: Mapping[str, str], export: Export
) -> pd.DataFrame:
    """`onset` and `duration`, from whichever times the `fixations` have. `rows` made them."""
    clock = "onset" if "onset" in headers else "time"
    steps = fixations[clock].diff()[~starts(fixations.person, fixations.shown)].dropna()
    spans = fixations.end - fixations[clock]
    if clock == "time" and len(rows) >= 2 * len(fixations):
        unit = sample_unit(rows.time, headers.get("time", ""))
        spans = spans.fillna(
            fixations["last"] - fixations.time + sample_interval(rows.time.to_numpy())
        )
    else:
        evidence = spans if (spans > 0).any() else steps
        unit = stated_unit(headers.get(clock, "")) or likely_unit(evidence.to_numpy())
    # A spreadsheet rounds long timestamps until all are equal. Others only count the fixations.
    if len(steps) > 1 and ((steps == 0).mean() > 0.6 or (steps == 1).mean() > 0.9):
        unit = np.nan
    durations = _durations(fixations.duration, headers, export).fillna(spans * unit)
    return fixations.assign(onset=fixations[clock] * unit, duration=durations.where(durations > 0))


def _durations(values: pd.Series, headers: Mapping[str, str], export: Export) -> pd.Series:
    header = headers.get("duration", "")
    return values * (export.milliseconds or stated_unit(header) or likely_unit(values.to_numpy()))
