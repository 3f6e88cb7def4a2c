"""Tobii Pro Lab's data export: a row for each sample. DACS is the screen, and MCS the media."""

from collections import Counter
from typing import ClassVar

import numpy as np

from zoo.data.exports import Columns, Export, Units, in_units
from zoo.data.tables import Table, column_key
from zoo.errors import ZooError

TYPE, INDEX = "Eye movement type", "Eye movement type index"
PRESENTED = ["Presented Media name", "Presented Stimulus name"]
BOX = [
    *(in_units(f"Presented Media position {axis}", "DACS px", "RCS px") for axis in "XY"),
    *(in_units(f"Presented Media {side}", "px") for side in ("width", "height")),
]
RESOLUTION = [in_units(f"Recording resolution {side}", "px") for side in ("width", "height")]
GLASSES = [*in_units("Gaze point 3D X", "HUCS mm", "mm"), *in_units("Gyro X", "°/s")]


def _points(name: str) -> list[str]:
    return [f"{name} [MCS norm]", *in_units(name, "DACS px", "px", "MCS px")]


class Tobii(Export):
    signature = (TYPE, INDEX, *PRESENTED, *GLASSES, *_points("Fixation point X"))
    columns: ClassVar[Columns] = {
        "x": _points("Fixation point X"),
        "y": _points("Fixation point Y"),
        "duration": [
            *in_units("Gaze event duration", "ms", "μs"),
            *in_units("Eye movement event duration", "ms", "μs"),
        ],
        "time": in_units("Recording timestamp", "ms", "μs", "us"),
        "image": PRESENTED,
        "subject": ["Participant name", "Recording name"],
        "trial": ["Recording name"],
        "fixation": [INDEX],
        "geometry": [name for names in (*BOX, *RESOLUTION) for name in names],
        "device": ["Sensor", "Recording media name"],
    }
    samples: ClassVar[Columns] = {"x": _points("Gaze point X"), "y": _points("Gaze point Y")}

    def units(self, table: Table, x: str) -> Units:
        if self._is_scene_camera(table, x):
            raise ZooError(
                f"{table.path} is a glasses recording: '{x}' is in pixels of the moving scene "
                "camera, and cannot be placed on an image. In Pro Lab, map it to a snapshot first, "
                "and export the 'Mapped fixation' columns."
            )
        if "norm" in column_key(x):
            return Units("image", fractions=True)
        width, height = (np.unique(table.any_numbers(*names)) for names in RESOLUTION)
        width, height = width[width > 0], height[height > 0]
        known = len(width) == len(height) == 1
        return Units("screen", screen=(width[0], height[0]) if known else None)

    def _is_scene_camera(self, table: Table, x: str) -> bool:
        sensors = set(table.text("Sensor", ""))
        if table.find(*GLASSES) or sensors & {"Gyroscope", "Accelerometer", "Magnetometer"}:
            return True
        filmed = table.find("Recording media name") and not table.find(*PRESENTED)
        return "mcspx" in column_key(x) or (bool(filmed) and "dacs" not in column_key(x))

    def boxes(self, table: Table, units: Units, sizes: np.ndarray) -> np.ndarray:
        return np.stack([table.any_numbers(*names) for names in BOX], 1)

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        return table.where(table.says(TYPE, "Fixation"))
