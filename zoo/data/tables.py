"""The one reader of tables."""

import csv
import io
import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import clevercsv
import numpy as np
import pandas as pd

from zoo.errors import ZooError, brief, listing
from zoo.io.csv_text import unguarded
from zoo.io.documents import read_text

DELIMITERS = ",;\t|"
TITLE_LINES, SPARE_CELLS, CELLS_AT_ONCE = 100, 3, 1_000_000
MISSING = ["", ".", "-", "na", "n/a", "nan", "null", "none", "#n/a", "undefined"]
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"


def column_key(name: str) -> str:
    """A column's name without the differences that saving and typing make."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Table:
    """Text cells under their headers as written. The frame's index is the line in the file."""

    path: Path
    frame: pd.DataFrame
    headers: list[str]  # All that the file has, read or not.

    def find(self, *names: str) -> str | None:
        """The header of the first of `names` that the table has."""
        for key in map(column_key, names):
            found = [header for header in self.frame if column_key(header) == key]
            if len(found) > 1:
                raise ZooError(f"{self.path} has two columns called '{found[0]}'. Rename one.")
            if found:
                return str(found[0])
        return None

    def header(self, name: str, hint: str = "") -> str:
        if (found := self.find(name)) is None:
            raise ZooError(
                f"{self.path} has no column '{name}'. {hint}"
                f"Its columns are: {listing(filter(None, self.headers), 200)}."
            )
        return found

    def where(self, rows: pd.Series | np.ndarray) -> "Table":
        return Table(self.path, self.frame[rows], self.headers)

    def text(self, name: str, default: str | None = None) -> pd.Series:
        """A column, or `default` in every row if there is none."""
        if default is not None and self.find(name) is None:
            return pd.Series(default, self.frame.index, object)
        codes, values = pd.factorize(self.frame[self.header(name)])
        plain = [unguarded(value.strip()) for value in values]
        return pd.Series(np.array(plain, object)[codes], self.frame.index, object)

    def flags(self, name: str, default: bool = False) -> np.ndarray:
        """A column of true and false, with `default` where it or a cell is missing."""
        cells = self.text(name, "")
        values = cells.map(
            {cell: FLAGS.get(cell.lower()) if cell else default for cell in set(cells)}
        )
        if values.isna().any():
            raise self._fault(cells[values.isna()], name, "is neither true nor false.")
        return values.to_numpy(bool)

    def numbers(self, name: str) -> np.ndarray:
        """A column with decimal points or commas, and NaN where a value is missing."""
        cells = self.frame[self.header(name)]
        try:
            return self._unless_grouped(cells.to_numpy(object).astype(np.float64), cells, name)
        except ValueError:
            cells = cells.str.replace(r"\s|^'|(?<=\d)['’](?=\d{3})", "", regex=True)
        cells = cells.str.replace("−", "-")
        cells = cells[~cells.str.lower().isin(MISSING)]
        values = pd.to_numeric(self._with_points(cells, name), errors="coerce")
        if values.isna().any():
            raise self._fault(cells[values.isna()], name, "is not a number.")
        values[:] = self._unless_grouped(values.to_numpy(np.float64), cells, name)
        return values.reindex(self.frame.index).to_numpy(np.float64)

    def _unless_grouped(self, values: np.ndarray, cells: pd.Series, name: str) -> np.ndarray:
        """Among whole hundreds, a few values like 1.215 may well be thousands."""
        broken = np.isfinite(values) & (values != np.floor(values))
        if broken.any() and (np.abs(values[broken]) < 10).all() and (values >= 100).any():
            odd = cells[broken].str.strip()
            if odd.str.fullmatch(GROUPED.format(r"\.")).all():
                why = "could have a decimal point or a thousands separator. Save it with neither."
                raise self._fault(odd, name, why)
        return values

    def _with_points(self, cells: pd.Series, name: str) -> pd.Series:
        """Decide from the whole column whether a comma marks decimals or thousands."""
        commas = cells.str.contains(",", regex=False)
        if not commas.any():
            return cells
        thousands = cells.str.fullmatch(GROUPED.format(",") + r"(?:\.\d+)?")
        points = cells.str.contains(".", regex=False)
        if (commas & ~thousands).any() or (commas.all() and not points.any()):
            grouped = cells.str.fullmatch(GROUPED.format(r"\.") + r"(?:,\d+)?")
            return cells.mask(grouped, cells.str.replace(".", "")).str.replace(",", ".")
        if not points.any():
            why = "could have a decimal comma or a thousands separator. Save it with neither."
            raise self._fault(cells[commas], name, why)
        return cells.str.replace(",", "")

    def _fault(self, cells: pd.Series, name: str, why: str) -> ZooError:
        return ZooError(f"{self.path}, line {cells.index[0]}: {name} '{cells.iloc[0]}' {why}")


def read_table(path: Path, expected: Iterable[str], others: bool = False) -> Table:
    """The `expected` columns of the table, whose header is the line that has most of them."""
    text = io.TextIOWrapper(io.BytesIO(read_text(path).encode()), "utf-8")
    keys = set(map(column_key, expected))
    lines = list(itertools.islice(text, TITLE_LINES))

    def likeness(line: str) -> tuple[int, int]:
        cells = {column_key(cell.strip("\"' \n")) for cell in re.split(f"[{DELIMITERS}]", line)}
        return len(cells & keys), 0 if cells & keys else sum(cell[:1].isalpha() for cell in cells)

    if not any(line.strip() for line in lines):
        raise ZooError(f"{path} is empty.")
    if lines[0].startswith(("PK\x03\x04", "ÐÏ")) or "\0" in lines[0]:
        raise ZooError(f"{path} is a workbook or another binary file. Save it as CSV.")
    header = max(filter(str.strip, lines), key=likeness)
    dialect = clevercsv.Sniffer().sniff(header[:10_000], delimiters=list(DELIMITERS))
    delimiter, top = (dialect and dialect.delimiter) or ",", lines.index(header)
    headers = [
        name.strip()
        for name in next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))
    ]
    wanted = [n for n, name in enumerate(headers) if column_key(name) in keys or (others and name)]
    text.seek(0)
    for _ in range(top):
        text.readline()
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            chunks = pd.read_csv(
                text,
                sep=delimiter,
                names=range(len(headers) + SPARE_CELLS),
                index_col=False,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=CELLS_AT_ONCE // len(headers) + 1,
            )
            numbered = (chunk.set_axis(chunk.index + top + 1) for chunk in chunks)
            frame = pd.concat(_rows(path, chunk, headers)[wanted] for chunk in numbered)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ZooError(f"{path} has rows that do not fit its header: {brief(error)}") from error
    return Table(path, frame.set_axis([headers[n] for n in wanted], axis=1), headers)


def _rows(path: Path, frame: pd.DataFrame, headers: list[str]) -> pd.DataFrame:
    """`frame` less its empty rows, and the header and any repeats of it."""
    cells = frame.to_numpy()
    width = max((n for n, name in enumerate(headers, 1) if name), default=1)
    for row in np.flatnonzero((cells[:, width:] != "").any(1)):
        if "".join(cells[row, width:]).strip():
            raise ZooError(
                f"{path}, line {frame.index[row]}: more cells than the header has. "
                "Is a decimal comma, or a comma in a name, not in quotes?"
            )
    kept = np.array([cell.strip() not in ("", headers[0]) for cell in cells[:, 0]], bool)
    for row in np.flatnonzero(~kept):
        values = [cell.strip() for cell in cells[row, :width]]
        kept[row] = any(values) and values != headers[:width]
    return frame[kept]
