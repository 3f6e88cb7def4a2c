"""Tobii Pro Lab's data export of glasses, with a set of mapped columns for each snapshot."""

import re
from collections import Counter
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from zoo.data.exports import Columns, Export, Request, Units, at_origin
from zoo.data.tables import Table, TableFile, column_key
from zoo.errors import ZooError
from zoo_plugins.exports.tobii import INDEX, TYPE, Tobii

MAPPED_X = re.compile(r"(?i)mapped.(?:fixation|gaze.data).x\W+(.+?)\W*(?:MCS.?px\W*)?")
NAMES = (
    *("Mapped fixation X", "Mapped fixation Y", "Mapped gaze data X", "Mapped gaze data Y"),
    *("Mapped eye movement type", "Mapped eye movement type index", "Width", "Height"),
)


class TobiiGlasses(Export):
    columns: ClassVar[Columns] = {
        **{name: Tobii.columns[name] for name in ("duration", "time", "subject", "trial")},
        "x": ["Mapped fixation X"],
        "y": ["Mapped fixation Y"],
        "image": ["Snapshot"],
        "fixation": ["Mapped eye movement type index"],
        "unmapped": [TYPE, INDEX, *Tobii.columns["x"], *Tobii.columns["y"]],
    }
    samples: ClassVar[Columns] = {"x": ["Mapped gaze data X"], "y": ["Mapped gaze data Y"]}

    def matches(self, file: TableFile) -> bool:
        return bool(self._snapshots(file))

    def _snapshots(self, file: TableFile) -> list[str]:
        cells = (cell for line in file.head for cell in line.cells if cell[:6].lower() == "mapped")
        found = (MAPPED_X.fullmatch(cell) for cell in cells)
        return list(dict.fromkeys(_name(match) for match in found if match))

    def read(self, file: TableFile, request: Request) -> Table:
        """One snapshot's rows after another's, under headers that name no snapshot."""
        snapshots = self._snapshots(file)
        headers = [h for snapshot in snapshots for name in NAMES for h in _forms(name, snapshot)]
        table = request.table(file, *headers)
        parts = [_on_snapshot(table, snapshot, request.samples) for snapshot in snapshots]
        return replace(table, frame=pd.concat(parts).fillna(""))

    def units(self, table: Table, x: str) -> Units:
        if not column_key(x).startswith("mapped"):
            raise ZooError(
                f"{table.path}: '{x}' is in pixels of the moving scene camera. Leave out --column "
                "x and y, and the fixations that are mapped to the snapshot are used."
            )
        return Units("image")

    def boxes(self, table: Table, units: Units, sizes: np.ndarray) -> np.ndarray:
        return at_origin(table.any_numbers("Width"), table.any_numbers("Height"))

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        return table.where(table.says("Mapped eye movement type", "Fixation"))


def _name(match: re.Match[str]) -> str:
    """What stands in the brackets, or between R's dots."""
    bracketed = re.search(r"\[(.+?)\](?:\s*\[MCS.?px\])?$", match[0])
    return bracketed[1] if bracketed else match[1]


def _forms(name: str, snapshot: str) -> list[str]:
    return [f"{name} [{snapshot}]{unit}" for unit in ("", " [MCS px]", " [px]")]


def _on_snapshot(table: Table, snapshot: str, samples: bool) -> pd.DataFrame:
    found = {name: table.find(*_forms(name, snapshot)) for name in NAMES}
    own = {name: table.frame[header] for name, header in found.items() if header}
    mapped = table.with_columns(own | {"Snapshot": snapshot})
    if not samples:
        mapped = _with_own_durations(mapped)
    places = [mapped.text(name, "") != "" for name in ("Mapped fixation X", "Mapped gaze data X")]
    return mapped.where(places[0] | places[1]).frame


def _with_own_durations(table: Table) -> Table:
    """A duration is the scene camera's event's. It holds if the mapped one has the same rows."""
    header = table.find(*Tobii.columns["duration"])
    needed = (TYPE, INDEX, "Mapped eye movement type index")
    if not (header and all(map(table.find, needed)) and table.find(*Tobii.columns["time"])):
        return table
    kinds = table.text("Mapped eye movement type", "")
    mapped = _runs(kinds + table.text("Mapped eye movement type index"))
    unmapped = _runs(table.text(TYPE) + table.text(INDEX))
    same = (mapped == unmapped).all(1)
    return table.with_columns({header: table.frame[header].where(same, "")})


def _runs(cells: pd.Series) -> np.ndarray:
    """[N, 2] the first and last row of the run of equal cells that each row is in."""
    rows = pd.Series(np.arange(len(cells))).groupby((cells != cells.shift()).cumsum().to_numpy())
    return np.stack([rows.transform("min"), rows.transform("max")], 1)
