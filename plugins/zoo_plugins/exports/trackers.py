"""Eye trackers' exports. Each names its vendor's columns, and picks out the fixations."""

import re
from collections import Counter
from typing import ClassVar

import numpy as np

from zoo.data.exports import Columns, Export, Units
from zoo.data.tables import Table, column_key
from zoo.errors import ZooError


class EyeLink(Export):
    """Data Viewer's fixation report. The experimenter names the image column."""

    signature = ("CURRENT_FIX_X", "CURRENT_FIX_Y")
    columns: ClassVar[Columns] = {
        "x": ["CURRENT_FIX_X"],
        "y": ["CURRENT_FIX_Y"],
        "duration": ["CURRENT_FIX_DURATION"],
        "subject": ["RECORDING_SESSION_LABEL", "DATA_FILE"],
        "trial": ["TRIAL_INDEX", "TRIAL_LABEL"],
    }


def _in_units(name: str, *units: str) -> list[str]:
    return [f"{name} {form.format(unit)}" for unit in units for form in ("[{}]", "({})")]


def _tobii_points(axis: str) -> list[str]:
    name = f"Fixation point {axis}"
    return [name, *_in_units(name, "DACS px", "DACSpx", "MCS norm", "MCSnorm")]


class Tobii(Export):
    """Pro Lab's data export has a row for each sample. DACS is the screen, and MCS the media."""

    signature = ("Eye movement type", "Eye movement type index", *_tobii_points("X"))
    columns: ClassVar[Columns] = {
        "x": _tobii_points("X"),
        "y": _tobii_points("Y"),
        "duration": [
            header
            for name in ("Gaze event duration", "Eye movement event duration")
            for header in (name, *_in_units(name, "ms"))
        ],
        "image": ["Presented Media name", "Presented Stimulus name"],
        "subject": ["Participant name", "Recording name"],
        "trial": ["Recording name"],
        "fixation": ["Eye movement type index"],
    }

    def units(self, table: Table, x: str) -> Units:
        return Units("image", fractions=True) if "norm" in column_key(x) else Units("screen")

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        table.header("Eye movement type index", "Export it too: it tells fixations apart. ")
        return table.where(table.text("Eye movement type").str.lower() == "fixation")


class Gazepoint(Export):
    """The all-gaze file repeats a fixation as it grows, so its last valid row is the whole one."""

    signature = ("FPOGX", "FPOGY", "FPOGID")
    columns: ClassVar[Columns] = {
        "x": ["FPOGX"],
        "y": ["FPOGY"],
        "duration": ["FPOGD"],
        "image": ["MEDIA_NAME"],
        "trial": ["MEDIA_ID"],
        "fixation": ["FPOGID"],
        "valid": ["FPOGV"],
    }
    milliseconds = 1000.0

    def units(self, table: Table, x: str) -> Units:
        return Units("screen", fractions=True)

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        return table.where(table.numbers("FPOGV") == 1)

    def subject(self, table: Table) -> str:
        return re.sub(r"_(all_gaze|fixations)$", "", table.path.stem, flags=re.IGNORECASE)


class Pupil(Export):
    """Pupil Cloud's `fixations.csv`, from the Marker Mapper or the Reference Image Mapper."""

    mapped = ("fixation detected on surface", "fixation detected in reference image")
    signature = ("fixation x [normalized]", "fixation x [px]", *mapped)
    columns: ClassVar[Columns] = {
        "x": ["fixation x [normalized]", "fixation x [px]"],
        "y": ["fixation y [normalized]", "fixation y [px]"],
        "duration": ["duration [ms]"],
        "subject": ["recording id"],
        "trial": ["section id"],
    }

    def units(self, table: Table, x: str) -> Units:
        fractions = "normalized" in column_key(x)
        if not fractions and table.find(self.mapped[1]) is None:
            raise ZooError(
                f"{table.path} is not mapped: its fixations are in pixels of the scene camera, and "
                "cannot be placed on an image. In Pupil Cloud, export a Marker Mapper (surface) or "
                "Reference Image Mapper enrichment."
            )
        return Units("image", fractions)

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        if (header := table.find(*self.mapped)) is None:
            return table
        on = table.flags(header)
        dropped["off the image"] += int(np.sum(~on))
        return table.where(on)
