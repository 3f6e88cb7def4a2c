"""Gazepoint's files. All-gaze repeats a fixation as it grows, so its last valid row is whole."""

import re
from collections import Counter
from typing import ClassVar

from zoo.data.exports import Columns, Export, Request, Units, stem
from zoo.data.tables import Table, TableFile


class Gazepoint(Export):
    signature = ("FPOGX", "FPOGY", "FPOGID", "BPOGX")
    columns: ClassVar[Columns] = {
        "x": ["FPOGX"],
        "y": ["FPOGY"],
        "duration": ["FPOGD"],
        "onset": ["FPOGS"],
        "time": ["TIME"],
        "image": ["MEDIA_NAME"],
        "trial": ["MEDIA_ID"],
        "fixation": ["FPOGID"],
        "valid": ["FPOGV", "BPOGV"],
    }
    samples: ClassVar[Columns] = {"x": ["BPOGX"], "y": ["BPOGY"]}
    milliseconds = 1000.0

    def read(self, file: TableFile, request: Request) -> Table:
        """The clock's header holds the recording's date."""
        cells = file.header(request.columns).cells
        clocks = [cell for cell in cells if re.match(r"(?i)TIME\W+\d", cell)][:1]
        table = request.table(file, *clocks)
        return table.with_columns({"TIME": table.text(clocks[0])}) if clocks else table

    def units(self, table: Table, x: str) -> Units:
        return Units("screen", fractions=True)

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        return table.where(table.flags("FPOGV", True))

    def tracked(self, table: Table) -> Table:
        return table.where(table.flags("BPOGV", True))

    def subject(self, table: Table) -> str:
        return re.sub(r"_(all_gaze|fixations)$", "", stem(table), flags=re.IGNORECASE)
