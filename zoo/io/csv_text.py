"""The one writer of CSV, in which no text can be taken for a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

FORMULA = r"[=+\-@\t\r]"
_GUARD, _UNGUARD = re.compile(f"^(?='*{FORMULA})"), re.compile(f"^'(?='*{FORMULA})")
ROWS_AT_ONCE = 250_000


def unguarded(cell: str) -> str:
    """A cell as it was before `to_csv` put an apostrophe in front of it."""
    return _UNGUARD.sub("", cell)


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Numbers keep the digits that their type holds. None and NaN are empty cells."""
    return _lines(map(_cell, row) for row in (header, *rows))


def records_to_csv(records: Sequence[Mapping[str, object]]) -> str:
    """Records that all have the same keys."""
    return to_csv(list(records[0]), (record.values() for record in records))


def frame_to_csv(frame: "pd.DataFrame") -> str:
    """As `to_csv`, without the index, and quick for millions of rows."""
    pieces = [to_csv(list(frame.columns), ())]
    for first in range(0, len(frame), ROWS_AT_ONCE):
        rows = frame.iloc[first : first + ROWS_AT_ONCE]
        pieces.append(_lines(zip(*(_cells(column) for _, column in rows.items()), strict=True)))
    return "".join(pieces)


def _cells(column: "pd.Series") -> list[str]:
    """Each distinct value is written once. The code of a missing one is -1: the last text."""
    codes, values = column.factorize()
    distinct = values.to_numpy()
    items = distinct if distinct.dtype == np.float32 else distinct.tolist()
    return np.array([*map(_cell, items), ""], object)[codes].tolist()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    if isinstance(value, np.floating):
        return _cell(float(str(value)))
    if isinstance(value, str):
        return _GUARD.sub("'", value)
    return "" if value is None else str(value)


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
