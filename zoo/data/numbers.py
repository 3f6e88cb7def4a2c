"""Numbers as tables hold them: with decimal points or commas, and times in any unit."""

import re
import unicodedata

import numpy as np
import pandas as pd

MISSING = ["", ".", "-", "na", "n/a", "nan", "-nan", "null", "none", "#n/a", "undefined"]
GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
TIME_UNITS = {"s|secs?|seconds": 1e3, "ms|msec|milliseconds": 1.0, "us|μs": 1e-3, "ns": 1e-6}
USUAL_FIXATION, USUAL_INTERVAL = 250.0, 12.0  # Milliseconds: a duration, and between samples.


class NotANumber(ValueError):
    """The first of `cells` cannot be read, and why."""

    def __init__(self, cells: pd.Series, why: str) -> None:
        super().__init__(why)
        self.cells = cells


def to_numbers(cells: pd.Series) -> np.ndarray:
    """NaN where a value is missing. The whole column decides what a comma or a point means."""
    try:
        values = cells.mask(cells == "", "nan").to_numpy(object).astype(np.float64)
    except ValueError:
        cells = cells.str.replace(r"\s|^'|(?<=\d)['’](?=\d{3})", "", regex=True)
        cells = cells.str.normalize("NFKC").str.replace("−", "-")
        cells = cells.mask(cells.str.lower().isin(MISSING), "")
        values = pd.to_numeric(_with_points(cells), errors="coerce").to_numpy(np.float64)
        if (unread := np.isnan(values) & (cells != "")).any():
            raise NotANumber(cells[unread], "is not a number.") from None
    _refuse_grouped(values, cells)
    return np.where(np.isfinite(values), values, np.nan)


def _with_points(cells: pd.Series) -> pd.Series:
    commas = cells.str.contains(",", regex=False)
    if not commas.any():
        return cells
    thousands = cells.str.fullmatch(GROUPED.format(",") + r"(?:\.\d+)?")
    points = cells.str.contains(".", regex=False)
    if (commas & ~thousands).any() or (commas[cells != ""].all() and not points.any()):
        grouped = cells.str.fullmatch(GROUPED.format(r"\.") + r"(?:,\d+)?")
        return cells.mask(grouped, cells.str.replace(".", "")).str.replace(",", ".")
    if not points.any():
        why = "could have a decimal comma or a thousands separator. Save it with neither."
        raise NotANumber(cells[commas], why)
    return cells.str.replace(",", "")


def _refuse_grouped(values: np.ndarray, cells: pd.Series) -> None:
    """Among whole hundreds, a few values like 1.215 may well be thousands."""
    broken = np.isfinite(values) & (values != np.floor(values))
    if broken.any() and (np.abs(values[broken]) < 10).all() and (values >= 100).any():
        odd = cells[broken].str.strip()
        if odd.str.fullmatch(GROUPED.format(r"\.")).all():
            why = "could have a decimal point or a thousands separator. Save it with neither."
            raise NotANumber(odd, why)


def stated_unit(header: str) -> float | None:
    """The milliseconds in a unit that ends a column's name, as in `Duration [s]` or `t_us`."""
    plain = unicodedata.normalize("NFKC", header).casefold()
    ends = (size for unit, size in TIME_UNITS.items() if re.search(rf"[\W_]({unit})\W*$", plain))
    return next(ends, None)


def likely_unit(spans: np.ndarray, usual: float = USUAL_FIXATION) -> float:
    """The milliseconds in the unit that brings `spans` nearest to the `usual` milliseconds.

    Units lie a thousandfold apart, so this is right while the spans are within 30 times of usual.
    """
    spans = spans[spans > 0]
    if not len(spans):
        return 1.0
    # A little above the median, so that two eyes in turn do not pass for a fast sequence.
    error = np.log(np.quantile(spans, 0.6) / usual)
    return min(TIME_UNITS.values(), key=lambda size: abs(error + np.log(size)))
