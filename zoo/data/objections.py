"""What each viewer's fixations are like, and what in them no recording looks like.

`rows` has a fixation in each row, in order: subject, trial, x, y, duration, and the image's width
and height. A trial's number is its own in all the dataset.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from zoo.data.conversion.samples import SAMPLE_STEP
from zoo.errors import listing

FEWEST = 8  # Fixations, to judge from.
SHORTEST, LONGEST = 50, 2000  # A median duration in milliseconds. It is usually 200 to 400.
MOST_A_TRIAL = 200  # A minute of looking.
MIDDLE = 0.25  # People's median fixation is within this share of the image from its centre.


def viewer_table(rows: pd.DataFrame, off_image: Mapping[str, int]) -> pd.DataFrame:
    """By subject: trials, fixations, medians of their number and duration, and the share off."""
    groups = rows.groupby("subject", sort=False)
    lengths = rows.groupby(["subject", "trial"], sort=False).size().groupby("subject", sort=False)
    off = pd.Series(off_image, dtype=float).reindex(groups.size().index, fill_value=0)
    columns = {
        "trials": lengths.size(),
        "fixations": groups.size(),
        "fixations_per_trial": lengths.median(),
        "median_duration": groups.duration.median(),
        "off_image": off / (off + groups.size()),
    }
    return pd.DataFrame(columns)


def objections(rows: pd.DataFrame, off_image: Mapping[str, int]) -> list[str]:
    if rows.empty:
        return []
    viewers = viewer_table(rows, off_image)
    many = viewers.fixations >= FEWEST
    doubts = {
        f"Over {MOST_A_TRIAL} fixations a trial, as if trials or viewers were merged": (
            viewers.fixations_per_trial > MOST_A_TRIAL
        ),
        "One fixation a trial, as if scanpaths were split": (
            many & (viewers.fixations_per_trial < 1.5)
        ),
        f"Durations mostly under {SHORTEST} ms, as if they were samples or in seconds": (
            viewers.median_duration < SHORTEST
        ),
        f"Durations mostly over {LONGEST:,} ms, as if they were trials' or in microseconds": (
            viewers.median_duration > LONGEST
        ),
        "Over a third of the fixations off the image": viewers.off_image > 1 / 3,
        **{doubt: many & applies for doubt, applies in _about_places(rows).items()},
    }
    return [
        f"{doubt}: {_who(viewers.index[applies.reindex(viewers.index)], len(viewers))}."
        for doubt, applies in doubts.items()
        if applies.any()
    ]


def _about_places(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """For each doubt, the subjects whom it applies to."""
    steps = (np.hypot(rows.x.diff(), rows.y.diff()) / rows.width).where(rows.trial.diff() == 0)
    measures = pd.DataFrame(
        {
            "repeat": steps == 0,
            "close": steps < SAMPLE_STEP,
            "corner": (rows.x == 0) & (rows.y == 0),
            "x": rows.x / rows.width - 0.5,
            "y": rows.y / rows.height - 0.5,
        }
    ).groupby(rows.subject, sort=False)
    shares = measures[["repeat", "close", "corner"]].mean()
    aside = (measures[["x", "y"]].median().abs() > MIDDLE).all(axis=1)
    repeated = shares.repeat > 0.25
    return {
        "Fixations that repeat the one before, as for both eyes or for each sample": repeated,
        "Fixations that hardly move, as gaze samples or both eyes do (see `convert --detect`)": (
            (shares.close > 0.4) & ~repeated
        ),
        "Fixations at (0, 0), as trackers write lost gaze": shares.corner > 0.02,
        "Fixations gathered toward a corner, as if the frame or the origin were wrong": aside,
    }


def _who(subjects: pd.Index, total: int) -> str:
    if len(subjects) == total:
        return "every viewer" if total > 1 else "the only viewer"
    return f"viewers {listing(subjects, 8)}"
