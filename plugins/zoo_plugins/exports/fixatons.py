"""FixaTons: SCANPATHS/IMAGE/VIEWER holds x, y, start and end, in seconds, under no header."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from zoo.data.exports import Columns, Export, Request, Units
from zoo.data.tables import Row, Table, TableFile
from zoo.errors import ZooError

FOLDER = "SCANPATHS"
HEADERS = ("image folder", "file name", "x", "y", "start [s]", "end [s]")


class FixaTons(Export):
    columns: ClassVar[Columns] = {
        field: [header]
        for field, header in zip(
            ("image", "subject", "x", "y", "onset", "end"), HEADERS, strict=True
        )
    }

    def matches(self, file: TableFile) -> bool:
        """A viewer's file, an image's folder, SCANPATHS itself, or the dataset that holds it."""
        path = file.path.absolute()
        if path.is_dir():
            return FOLDER in (path.name, path.parent.name) or (path / FOLDER).is_dir()
        return path.parent.parent.name.upper() == FOLDER and not any(h.words for h in file.head)

    def read(self, file: TableFile, request: Request) -> Table:
        root = file.path / FOLDER if (file.path / FOLDER).is_dir() else file.path
        paths = sorted(root.rglob("[!.]*")) if root.is_dir() else [root]
        rows = (row for path in paths if path.is_file() for row in _rows(path))
        return Table.from_rows(file.path, HEADERS, rows)

    def units(self, table: Table, x: str) -> Units:
        return Units("image")


def _rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(TableFile(path).lines(), 1):
        if not (cells := re.findall(r"[^\s,]+", line)):
            continue
        if len(cells) != 4 or not re.fullmatch(r"(?i)(?:[-+.,\d\se]|nan)+", line):
            raise ZooError(
                f"{path}, line {number}: FixaTons has four numbers: x, y, start and end."
            )
        yield number, [path.absolute().parent.name, path.name.removesuffix(".txt"), *cells]
