"""SMI's event files: a header for each kind of event, and then all kinds of rows together."""

import re
from typing import ClassVar

import numpy as np

from zoo.data.exports import Columns, Export, Request, Units
from zoo.data.table_file import Line
from zoo.data.tables import Row, Table, TableFile
from zoo.errors import ZooError
from zoo_plugins.exports.showings import image_in, latest
from zoo_plugins.exports.smi import recorded_screen

TITLE = re.compile(r"(?i)\W*Table Header for (Fixations|Visual Intakes)")
FIXATION = re.compile(r"(?i)(?:Fixation|Visual Intake)\b")
MESSAGE_HEADERS = ("Event Type", "Trial", "Number", "Start", "Description")


class SmiEvents(Export):
    columns: ClassVar[Columns] = {
        "x": ["Location X"],
        "y": ["Location Y"],
        "duration": ["Duration"],
        "onset": ["Start"],
        "end": ["End"],
        "image": ["Image", "Message"],
        "subject": ["Subject"],
        "trial": ["Trial"],
        "eye": ["Eye"],
    }

    def matches(self, file: TableFile) -> bool:
        return any(line.text.lstrip('"').startswith("Table Header for") for line in file.head)

    def read(self, file: TableFile, request: Request) -> Table:
        header = self._header(file)
        names = file.names(header)
        fixations: list[Row] = []
        messages: list[Row] = []
        for line, cells in file.rows(header):
            if cells and FIXATION.match(cells[0]):
                fixations.append((line, cells))
            elif len(cells) >= len(MESSAGE_HEADERS) and cells[0].startswith("UserEvent"):
                messages.append((line, [*cells[:4], image_in(" ".join(cells[4:]))]))
        rows = file.fitted(fixations, names)
        table = Table.from_rows(file.path, names, rows, notes=file.notes(header))
        named = Table.from_rows(file.path, MESSAGE_HEADERS, (m for m in messages if m[1][-1]))
        eyes = table.text("Event Type").str.extract(r" ([LRB])$", expand=False).fillna("")
        return table.with_columns({"Eye": eyes, "Message": _shown(table, named)})

    def _header(self, file: TableFile) -> Line:
        titles = [line.number for line in file.head if TITLE.match(line.text)]
        below = [line for line in file.head if titles and line.number > titles[0]]
        header = next((line for line in below if "locationx" in line.words), None)
        if header is None:
            raise ZooError(
                f"{file.path} is an SMI event file with no table of fixations and their "
                "locations. Export it again with fixations."
            )
        return header

    def units(self, table: Table, x: str) -> Units:
        return recorded_screen(table)


def _shown(fixations: Table, messages: Table) -> np.ndarray:
    """The image that the trial's last message named, by the end of each fixation."""
    if messages.frame.empty:
        return np.full(len(fixations.frame), "", object)
    index = latest(messages.numbers("Start"), fixations.numbers("End"))
    trials = messages.text("Trial").to_numpy()[index]
    current = (index >= 0) & (trials == fixations.text("Trial").to_numpy())
    return np.where(current, messages.text("Description").to_numpy()[index], "")
