"""A table's rows under the fields' own names, with numbers as numbers."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.conversion.columns import FIXATION, TIMES
from zoo.data.records import clean_task
from zoo.data.tables import Table, column_key
from zoo.errors import ZooError, printable

TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
NO_GAZE = 32_767  # Trackers mark lost gaze with the largest number that they can write.


def tidy_label(text: str) -> str:
    """A name without odd spaces, and without the `.0` that a number gains in passing."""
    visible = re.sub("[\u200b\u2060\ufeff]", "", unicodedata.normalize("NFC", text))
    plain = printable(" ".join(visible.split()))
    return re.sub(r"^(\d+)[.,]0+$", r"\1", plain)


def as_first_spelled(cells: pd.Series) -> np.ndarray:
    """Names that differ only in case, spacing or the form of a letter become the first of them."""
    spellings: dict[str, str] = {}

    def spell(cell: str) -> str:
        label = tidy_label(cell)
        return spellings.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)

    return each_distinct(cells, spell)


def each_distinct(cells: pd.Series, change: Callable[[str], object]) -> np.ndarray:
    codes, values = pd.factorize(cells.to_numpy(object))
    return np.array([change(value) for value in values], object)[codes]


def codes(*columns: pd.Series | np.ndarray) -> np.ndarray:
    """A number for each distinct combination, in the order of appearance."""
    combined = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, values = pd.factorize(np.asarray(column), use_na_sentinel=False)
        combined = pd.factorize(combined * len(values) + own)[0]
    return combined


def starts(*columns: pd.Series | np.ndarray) -> np.ndarray:
    """Which rows differ from the one before. The first does."""
    differs = np.arange(len(columns[0])) == 0
    for values in map(np.asarray, columns):
        unequal = values[1:] != values[:-1]
        if values.dtype.kind == "f":
            unequal &= ~(np.isnan(values[1:]) & np.isnan(values[:-1]))
        differs[1:] |= unequal
    return differs


def to_rows(table: Table, headers: Mapping[str, str], centred: bool) -> pd.DataFrame:
    """`row` is the place in `table`. A field that the file lacks is NaN or empty."""

    def text(name: str) -> pd.Series:
        return (
            table.text(headers[name])
            if name in headers
            else pd.Series(np.full(count, "", object), dtype=object)
        )

    def numbers(name: str) -> np.ndarray:
        return table.numbers(headers[name]) if name in headers else np.full(count, np.nan)

    count = len(table.frame)
    values: dict[str, Any] = {name: numbers(name) for name in ("x", "y", "duration", *TIMES)}
    lost = _lost(values["x"], values["y"], centred)
    values["x"][lost] = values["y"][lost] = np.nan
    values["fixation"] = _numbering(table, headers["fixation"]) if "fixation" in headers else np.nan
    values["off"] = ~table.flags(headers["on_image"], True) if "on_image" in headers else False
    labels = {
        "subject": as_first_spelled(text("subject")),
        "trial": as_first_spelled(text("trial")),
        "task": each_distinct(text("task"), clean_task),
        "eye": each_distinct(text("eye"), lambda eye: tidy_label(eye)[:1].lower()),
    }
    texts = {name: pd.Series(cells, dtype=object) for name, cells in labels.items()}
    rows = pd.DataFrame({"row": np.arange(count), **values, **texts}, copy=False)
    for name in (name for name in ("subject", "trial") if name in headers):
        _check_labels(table, headers[name], rows[name], rows.x.notna())
    return rows


def _numbering(table: Table, header: str) -> np.ndarray:
    """Names, such as `fix-a`, are numbered as they appear."""
    try:
        return table.numbers(header)
    except ZooError:
        names = table.text(header)
        return np.where(names == "", np.nan, codes(names))


def _lost(x: np.ndarray, y: np.ndarray, centred: bool) -> np.ndarray:
    """Gaze that was lost is written as the corner, or as a number beyond any screen."""
    corner = (x == y) & np.isin(x, [] if centred else [0, -1])
    return corner | (np.abs(x) >= NO_GAZE) | np.isnan(x + y)


def _check_labels(table: Table, header: str, labels: pd.Series, placed: pd.Series) -> None:
    if (blank := (labels == "") & placed).any():
        why = "is empty, though other rows have one. Fill in such cells, or remove their rows."
        raise table.fault(table.text(header)[blank.to_numpy()], header, why)
    if len(labels) > 1 and column_key(labels.iloc[-1]) in TOTALS:
        raise table.fault(table.text(header).tail(1), header, "is a row of totals. Remove it.")


def of_fixations(table: Table, headers: Mapping[str, str], rows: pd.DataFrame) -> pd.DataFrame:
    """Less saccades, blinks and the samples between fixations."""
    if "event" in headers:
        events = table.text(headers["event"])
        fixating = each_distinct(events, lambda event: bool(FIXATION.search(event))).astype(bool)
        if not headers.keys() & {"fixation", "duration", "end"} and "time" in headers:
            rows = rows.assign(fixation=_runs(rows, fixating))
        rows = rows[fixating]
    if "fixation" in headers and rows.fixation.notna().any():
        numbered = rows.fixation >= 0
        zeros = (rows.fixation == 0) & starts(rows.fixation)
        changes = starts(rows.fixation).sum()
        between = len(rows) > 2 * changes and zeros.sum() > max(1, changes / 3)
        rows = rows[numbered & (rows.fixation != 0)] if between else rows[numbered]
    return rows


def _runs(rows: pd.DataFrame, fixating: np.ndarray) -> pd.Series:
    """A number for each unbroken run of one eye's samples that are marked as a fixation."""
    person = codes(rows.subject, rows.trial, rows.eye)
    return pd.Series(~fixating).groupby(person).cumsum().groupby(person).rank(method="dense")
