"""The one parser of tables: from a file, as people save it, to rows of text under a header."""

import csv
import functools
import io
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from zoo.errors import ZooError, listing
from zoo.io.documents import decode, read_bytes
from zoo.io.workbooks import is_workbook, sheets_as_csv

DELIMITERS = "\t,;|"
HEAD_LINES, LONGEST_HEADER = 200, 100_000
STRAY_QUOTE = re.compile(rb'"(?<![^\t\n]")[^"\t]*\t')  # Opens a cell, and is not closed in it.
WORD = re.compile(r"\W*[^\W\d]")
Row = tuple[int, Sequence[str]]  # A line's number, from 1, and its cells.


@functools.lru_cache(100_000)
def column_key(name: str) -> str:
    """A column's letters and digits, which saving, typing and R's dotted names leave alone."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Line:
    """One of a sheet's first lines, as one delimiter would split it."""

    sheet: str
    number: int
    text: str
    delimiter: str
    cells: list[str]

    @cached_property
    def words(self) -> set[str]:
        """The keys of the cells that could be columns' names."""
        return {column_key(cell) for cell in self.cells if WORD.match(cell)}


class TableFile:
    """Delimited text or a workbook, plain or gzipped. It is read once, when first looked at."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def sheets(self) -> dict[str, bytes]:
        """In UTF-8. A text file is one sheet with no name, and a folder has none."""
        if self.path.is_dir():
            return {}
        content = read_bytes(self.path)
        if is_workbook(content):
            return sheets_as_csv(self.path, content)
        text = decode(content)
        if "\0" in text[:1000].partition("\n")[0] or text.count("\0", 0, 1000) > 10:
            raise ZooError(
                f"{self.path} is a binary file. Export it as text from the program that wrote it, "
                "or save it as CSV in UTF-8."
            )
        return {"": text.encode()}

    def lines(self, sheet: str | None = None) -> Iterator[str]:
        """The lines of a sheet, or of the first."""
        content = self.sheets[sheet] if sheet else next(iter(self.sheets.values()), b"")
        return io.TextIOWrapper(io.BytesIO(content), "utf-8")

    @cached_property
    def head(self) -> list[Line]:
        """Every way to read the lines that could be a header or stand above it."""
        found = []
        for sheet in self.sheets:
            for number, text in enumerate(itertools.islice(self.lines(sheet), HEAD_LINES), 1):
                text = text[:LONGEST_HEADER]
                for delimiter in [d for d in DELIMITERS if d in text] or [" ", ","]:
                    bare = text.removeprefix("# ")  # As NumPy writes a header.
                    [cells] = csv.reader([bare], delimiter=delimiter, skipinitialspace=True)
                    found.append(Line(sheet, number, text, delimiter, [c.strip() for c in cells]))
        return [line for line in found if any(line.cells)]

    def header(self, expected: Iterable[str]) -> Line:
        """The first line that has most of the `expected` names, or else most words."""
        if not self.head:
            state = "a folder. Name the files in it" if self.path.is_dir() else "empty"
            raise ZooError(f"{self.path} is {state}.")
        keys = set(map(column_key, expected))

        def likeness(line: Line) -> tuple[int, ...]:
            known = len(line.words & keys)
            if known > 1:
                return 2, known, 0 if line.text.startswith("#") else 1
            return 0 if line.delimiter == " " else 1, len(line.words), known

        best = max(self.head, key=likeness)
        rivals = {line.sheet: None for line in self.head if likeness(line) == likeness(best)}
        if len(rivals) > 1 and best.words & keys:
            raise ZooError(
                f"{self.path} has such a table on several sheets: {listing(rivals)}. "
                "Save each that is meant as a file of its own."
            )
        return best

    def notes(self, header: Line) -> dict[str, str]:
        """The `name: value` lines above the header, by the keys of their names."""
        above = [h for h in self.head if h.sheet == header.sheet and h.number < header.number]
        pairs = (re.split(f"[:{DELIMITERS}]+", line.text + ":", maxsplit=1) for line in above[::-1])
        return {column_key(name): value.strip(f'{DELIMITERS}:" \n') for name, value in pairs}

    def rows(self, header: Line) -> Iterator[Row]:
        """Every row below `header`, as it stands."""
        # Trackers write text between tabs as it is, though it may begin with a quotation mark.
        unquoted = header.delimiter == "\t" and STRAY_QUOTE.search(self.sheets[header.sheet])
        reader = csv.reader(
            itertools.islice(self.lines(header.sheet), header.number, None),
            delimiter=header.delimiter,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if unquoted and '"' not in header.text else csv.QUOTE_MINIMAL,
        )
        last = header.number
        try:
            for cells in reader:
                first, last = last + 1, header.number + reader.line_num
                if last > first and "".join(cells).count(header.delimiter) >= len(header.cells) - 1:
                    raise ZooError(f"{self.path}, line {first}: a quotation mark is not closed.")
                yield first, cells
        except csv.Error as error:
            raise ZooError(
                f"{self.path}, line {last + 1}: {error}. Is a quotation mark not closed?"
            ) from error

    def fitted(self, rows: Iterable[Row], headers: Sequence[str]) -> Iterator[Row]:
        """A cell for each header. Empty rows, comments and repeats of the header are left out."""
        width, suspects = len(headers), ("", "#", headers[0][:1])
        for line, cells in rows:
            if len(cells) < width:
                cells = [*cells, *[""] * (width - len(cells))]
            if cells[0][:1] in suspects and _is_filler(cells, headers):
                continue
            if len(cells) > width and "".join(cells[width:]).strip():
                raise ZooError(
                    f"{self.path}, line {line}: more cells than the header has. "
                    "Is a decimal comma, or a comma in a name, not in quotes?"
                )
            yield line, cells

    def names(self, header: Line) -> list[str]:
        """The header's cells, after a blank for the row names that R writes under no name."""
        names = header.cells[: max(n for n, name in enumerate(header.cells, 1) if name)]
        rows = [cells for _, cells in itertools.islice(self.rows(header), HEAD_LINES) if cells]
        longer = all(len(cells) == len(names) + 1 for cells in rows) and any(r[-1] for r in rows)
        if longer and len({cells[0] for cells in rows}) == len(rows):
            return ["", *names] if header.text[0] == '"' or rows[0][0] == "1" else names
        return names


def _is_filler(cells: Sequence[str], headers: Sequence[str]) -> bool:
    if cells[0].startswith("#") and (cells[0][1:2] in ("", " ") or not "".join(cells[1:]).strip()):
        return True
    texts = (cell.strip() for cell in cells)
    return not any(texts) or all(c.strip() == h for c, h in zip(cells, headers, strict=False))
