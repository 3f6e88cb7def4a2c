"""Reading a table: `read_table` gives the named columns of any file that `TableFile` can parse."""

import itertools
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.numbers import MISSING, NotANumber, to_numbers
from zoo.data.table_file import Row, TableFile, column_key
from zoo.errors import ZooError, listing
from zoo.io.csv_text import unguarded

__all__ = ["Row", "Table", "TableFile", "column_key", "read_table"]

ROWS_AT_ONCE = 10_000
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Table:
    """Text cells under their headers as written. The frame's index is the line in the file."""

    path: Path
    frame: pd.DataFrame
    headers: list[str]  # All that the file has, read or not.
    notes: Mapping[str, str] = field(default_factory=dict)  # What stands above the header.

    @classmethod
    def from_rows(
        cls,
        path: Path,
        headers: Sequence[str],
        rows: Iterable[Row],
        wanted: Iterable[str] | None = None,
        notes: Mapping[str, str] | None = None,
    ) -> "Table":
        """The `wanted` columns, or all, of rows that have a cell for each header."""
        keys = set(map(column_key, headers if wanted is None else wanted))
        places = [n for n, name in enumerate(headers) if name and column_key(name) in keys]
        lines, columns = _columns(iter(rows), places)
        named: list[tuple[str, np.ndarray]] = []
        for place, cells in zip(places, columns, strict=True):  # A column may be there twice.
            if not any(name == headers[place] and (cells == old).all() for name, old in named):
                named.append((headers[place], cells))
        frame = pd.DataFrame({n: c for n, (_, c) in enumerate(named)}, lines, None, object, False)
        frame.columns = pd.Index([name for name, _ in named], object)
        return cls(path, frame, list(headers), notes or {})

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for header in self.frame:
            found.setdefault(column_key(header), []).append(header)
        return found

    def find(self, *names: str) -> str | None:
        """The header of the first of `names` that the table has, in any case and punctuation."""
        for name in names:
            found = self._by_key.get(column_key(name), [])
            if len(found) > 1:
                found = [header for header in found if _words(header) == _words(name)] or found
            if len(found) > 1:
                raise ZooError(
                    f"{self.path} has two columns that could be '{name}': {listing(found)}. "
                    "Rename one."
                )
            if found:
                return found[0]
        return None

    def header(self, name: str, hint: str = "") -> str:
        if (found := self.find(name)) is None:
            raise ZooError(
                f"{self.path} has no column '{name}'. {hint}"
                f"Its columns are: {listing(filter(None, self.headers), 200)}."
            )
        return found

    def note(self, name: str) -> str:
        """The value of a line such as `Subject: 7` above the header, or ""."""
        return self.notes.get(column_key(name), "")

    def where(self, rows: pd.Series | np.ndarray) -> "Table":
        return replace(self, frame=self.frame[np.asarray(rows, bool)])

    def take(self, positions: np.ndarray) -> "Table":
        return replace(self, frame=self.frame.iloc[positions])

    def with_columns(self, columns: Mapping[str, object]) -> "Table":
        """With further columns of text, or new cells for those that it has."""
        frame = self.frame.copy(deep=False)
        for name, cells in columns.items():
            frame[name] = pd.Series(np.asarray(cells, object)[()], frame.index, object)
        return replace(self, frame=frame, headers=list(dict.fromkeys([*self.headers, *columns])))

    def text(self, name: str, default: str | None = None) -> pd.Series:
        """A column, or `default` in every row if there is none."""
        if default is not None and self.find(name) is None:
            return pd.Series(default, self.frame.index, object)
        codes, values = self._distinct(name)
        plain = [unguarded(value.strip()) for value in values]
        return pd.Series(np.array(plain, object)[codes], self.frame.index, object)

    def says(self, name: str, word: str) -> np.ndarray:
        """Which rows have `word` in a column. All do if there is no such column."""
        cells = self.text(name, word)
        return cells.isin([c for c in set(cells) if column_key(c) == column_key(word)]).to_numpy()

    def flags(self, name: str, default: bool = False) -> np.ndarray:
        """A column of true and false, with `default` where it or a cell is missing."""
        cells, known = self.text(name, ""), FLAGS | dict.fromkeys(MISSING, default)
        values = cells.map(
            {cell: known.get(cell.lower().removesuffix(".0")) for cell in set(cells)}
        )
        if values.isna().any():
            raise self.fault(cells[values.isna()], name, "is neither true nor false.")
        return values.to_numpy(bool)

    def numbers(self, name: str) -> np.ndarray:
        """A column with decimal points or commas, and NaN where a value is missing."""
        codes, values = self._distinct(name)
        try:
            return to_numbers(pd.Series(values, dtype=object))[codes]
        except NotANumber as error:
            cells = self.text(name)[codes == error.cells.index[0]]
            raise self.fault(cells, name, str(error)) from None

    def any_numbers(self, *names: str) -> np.ndarray:
        """The first of `names` that the table has, or NaN in every row."""
        header = self.find(*names)
        return self.numbers(header) if header else np.full(len(self.frame), np.nan)

    def fault(self, cells: pd.Series, name: str, why: str) -> ZooError:
        """The error that names the line of the first of `cells`."""
        return ZooError(f"{self.path}, line {cells.index[0]}: {name} '{cells.iloc[0][:100]}' {why}")

    def _distinct(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return pd.factorize(self.frame[self.header(name)].to_numpy(object))


def _words(name: str) -> list[str]:
    """Finer than `column_key`: it tells `TRIAL_INDEX` from `Trial_Index_`."""
    return re.split(r"[\W_]", name.casefold())


def _columns(rows: Iterator[Row], places: list[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The lines' numbers, and the cells at `places`. Equal texts share their memory."""
    lines = array("q")
    pieces: list[list[np.ndarray]] = [[np.empty(0, object)] for _ in places]
    while True:
        cells: list[str] = []  # Flat, as kept rows would keep the garbage collector busy.
        for line, row in itertools.islice(rows, ROWS_AT_ONCE):
            lines.append(line)
            cells += map(row.__getitem__, places)
        if not cells:
            return np.array(lines), [np.concatenate(piece) for piece in pieces]
        for piece, column in zip(
            pieces, np.array(cells, object).reshape(-1, len(places)).T, strict=True
        ):
            codes, values = pd.factorize(column)
            piece.append(values[codes])


def read_table(
    source: Path | str | TableFile,
    expected: Iterable[str],
    others: bool = False,
    limit: int | None = None,
) -> Table:
    """The `expected` columns of the table, whose header is the line that has most of them.

    With `others`, all its columns. `limit` is the most rows to read.
    """
    file = source if isinstance(source, TableFile) else TableFile(Path(source))
    expected = list(expected)
    header = file.header(expected)
    if not header.words - {"nan", "na", "none"}:
        raise ZooError(f"{file.path} has no header. Add a first line that names its columns.")
    names = file.names(header)
    rows = itertools.islice(file.fitted(file.rows(header), names), limit)
    wanted = None if others else expected
    return _without_row_numbers(Table.from_rows(file.path, names, rows, wanted, file.notes(header)))


def _without_row_numbers(table: Table) -> Table:
    """R calls the row numbers of a table that it has read back `X`, which is no coordinate."""
    if table.headers.count("X") != 1 or "x" not in table.frame or "Y" in table.headers:
        return table
    cells = table.frame["X"]
    counts = len(cells) > 1 and cells.str.isdigit().all() and cells.is_unique
    return replace(table, frame=table.frame.drop(columns="X")) if counts else table
