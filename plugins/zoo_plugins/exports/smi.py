"""SMI's tables: BeGaze's event statistics and raw data, and the IDF Converter's samples."""

from typing import ClassVar

import numpy as np
import pandas as pd

from zoo.data.exports import Columns, Export, Request, Units
from zoo.data.screen import parse_size
from zoo.data.tables import Table, TableFile, column_key
from zoo_plugins.exports.showings import image_in

EYES = {"B": "Binocular", "L": "Left", "R": "Right"}


def _fixations(axis: str) -> list[str]:
    names = ("Fixation Position", "Visual Intake Position", "Position")
    return [f"{name} {axis} [px]" for name in names]


def _samples(axis: str) -> list[str]:
    new = [f"Point of Regard {eye} {axis} [px]" for eye in EYES.values()]
    return [*new, *(f"{letter} POR {axis} [px]" for letter in EYES)]


def recorded_screen(table: Table) -> Units:
    return Units("screen", screen=parse_size(table.note("Calibration Area")))


class Smi(Export):
    signature = ("Event Start Trial Time [ms]", *_fixations("X")[:2], *_samples("X"))
    columns: ClassVar[Columns] = {
        "x": _fixations("X"),
        "y": _fixations("Y"),
        "duration": ["Event Duration [ms]", "Fixation Duration [ms]"],
        "onset": [
            "Event Start Trial Time [ms]",
            "Event Start Raw Time [ms]",
            "Fixation Start [ms]",
        ],
        "end": ["Event End Trial Time [ms]", "Event End Raw Time [ms]", "Fixation End [ms]"],
        "time": ["RecordingTime [ms]", "Time"],
        "image": ["Stimulus", "Message"],
        "subject": ["Participant", "Subject"],
        "trial": ["Trial"],
        "eye": ["Eye L/R", "Eye"],
        "event": ["Category"],
        "labels": [
            *("Type", "Category Group"),
            *(f"Category {eye}" for eye in EYES.values()),
            *(f"{letter} Event Info" for letter in EYES),
        ],
    }
    samples: ClassVar[Columns] = {"x": _samples("X"), "y": _samples("Y")}

    def read(self, file: TableFile, request: Request) -> Table:
        table = request.table(file, *file.header(request.columns).cells[3:4])
        if table.find("Type") and table.find("Time"):
            table = _without_messages(table)
        return table.where(table.says("Category Group", "Eye"))

    def companions(self, x: str) -> Columns:
        """Raw data labels each eye's samples in a column of its own."""
        for letter, eye in EYES.items():
            if column_key(x).startswith(
                (column_key(f"Point of Regard {eye}"), f"{letter.lower()}por")
            ):
                return {"event": [f"Category {eye}", f"{letter} Event Info"]}
        return {}

    def units(self, table: Table, x: str) -> Units:
        return recorded_screen(table)


def _without_messages(table: Table) -> Table:
    """A message stands where a sample's first value would. It may name the image from then on."""
    is_message = table.says("Type", "MSG")
    names = np.full(len(is_message), "", object)
    if len(table.headers) > 3:
        names[is_message] = [image_in(text) for text in table.text(table.headers[3])[is_message]]
    trials = table.text("Trial", "").to_numpy()
    shown = pd.Series(names).mask(names == "").groupby(trials).ffill().fillna("")
    return table.with_columns({"Message": shown}).where(~is_message)
