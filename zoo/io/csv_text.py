"""The one writer of CSV, in which no text can be taken for a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence

FORMULA = r"[=+\-@\t\r]"
_GUARD, _UNGUARD = re.compile(f"^(?='*{FORMULA})"), re.compile(f"^'(?='*{FORMULA})")


def unguarded(cell: str) -> str:
    """A cell as it was before `to_csv` put an apostrophe in front of it."""
    return _UNGUARD.sub("", cell)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return _GUARD.sub("'", value) if isinstance(value, str) else value


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def records_to_csv(records: Sequence[Mapping[str, object]]) -> str:
    """Records that all have the same keys."""
    return to_csv(list(records[0]), (record.values() for record in records))
