"""A workbook's sheets as CSV, so that the one parser of tables reads them too."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from zoo.errors import ZooError, brief
from zoo.io.documents import MAX_TEXT_BYTES, check_size

ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # How .xlsx and .xls begin.
MAX_CELLS = 100_000_000
LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP, COMPOUND_FILE))


def sheets_as_csv(path: Path, content: bytes) -> dict[str, bytes]:
    """Each visible sheet, in UTF-8."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if content.startswith(ZIP):
            _check_limits(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {
            sheet.name: _csv(book.get_sheet_by_name(sheet.name, load_merged_cells=False))
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise ZooError(
            f"{path} is an archive, or a damaged or locked workbook: {brief(error)}. "
            "Unpack it, or save it again as .xlsx or CSV."
        ) from error


def _check_limits(path: Path, content: bytes) -> None:
    """A sheet is held as a full grid, so one far cell costs as much as all that lie before it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(path, sum(m.file_size for m in archive.infolist()), MAX_TEXT_BYTES, "unpacks to")
        for member in archive.infolist():
            with archive.open(member) as file:
                last = LAST_CELL.search(file.read(4096))
            if last and _column_number(last[1]) * int(last[2]) > MAX_CELLS:
                raise ZooError(
                    f"{path} has a sheet that reaches to {(last[1] + last[2]).decode()}, over the "
                    f"limit of {MAX_CELLS:,} cells. Delete its empty rows and columns, or split it."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _csv(sheet: Any) -> bytes:
    content = io.BytesIO()
    text = io.TextIOWrapper(content, "utf-8", newline="", write_through=True)
    rows: Iterable[list[object]] = sheet.iter_rows() if sheet.height else ()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return content.getvalue()


def _cell(value: object) -> object:
    """A workbook holds every number as a float. A trial 1 must not become `1.0`."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
