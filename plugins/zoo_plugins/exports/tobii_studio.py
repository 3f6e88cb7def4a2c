"""Tobii Studio's exports, of versions 1 to 3. ADCS is the screen, and MCS the media."""

from collections import Counter
from typing import ClassVar

import numpy as np

from zoo.data.exports import Columns, Export, Units, at_origin
from zoo.data.screen import parse_size
from zoo.data.tables import Table, TableFile, column_key


def _fixations(axis: str) -> list[str]:
    return [f"FixationPoint{axis} (MCSpx)", f"MappedFixationPoint{axis}"]


def _samples(axis: str) -> list[str]:
    on_media = [f"GazePoint{axis} (MCSpx)", f"MappedGazeDataPoint{axis}"]
    return [*on_media, f"GazePoint{axis} (ADCSpx)", f"GazePoint{axis}"]


class TobiiStudio(Export):
    signature = ("GazeEventType", "StudioProjectName", *_fixations("X"), *_samples("X")[:3])
    columns: ClassVar[Columns] = {
        "x": [*_fixations("X"), "FixationPointX (ADCSpx)", "FixationPointX"],
        "y": [*_fixations("Y"), "FixationPointY (ADCSpx)", "FixationPointY"],
        "duration": ["GazeEventDuration", "FixationDuration"],
        "time": ["RecordingTimestamp", "Timestamp"],
        "image": ["MediaName", "StimuliName"],
        "subject": ["ParticipantName", "Participant", "user", "RecordingName"],
        "trial": ["RecordingName"],
        "fixation": ["FixationIndex"],
        "size": ["MediaWidth", "MediaHeight", "RecordingResolution"],
        "place": ["MediaPosX (ADCSpx)", "MediaPosY (ADCSpx)", "MediaPosX", "MediaPosY"],
    }
    samples: ClassVar[Columns] = {"x": _samples("X"), "y": _samples("Y")}

    def matches(self, file: TableFile) -> bool:
        """Pro Lab spells some columns alike, but for spaces and brackets."""
        pro_lab = self.has(file, "Eye movement type", "Sensor", "Recording media name")
        return super().matches(file) and not pro_lab

    def units(self, table: Table, x: str) -> Units:
        if "mcs" in column_key(x) or "mapped" in column_key(x):
            return Units("image")
        sizes = set(table.text("RecordingResolution", table.note("Recording resolution"))) - {""}
        return Units("screen", screen=parse_size(sizes.pop()) if len(sizes) == 1 else None)

    def boxes(self, table: Table, units: Units, sizes: np.ndarray) -> np.ndarray:
        boxes = at_origin(table.any_numbers("MediaWidth"), table.any_numbers("MediaHeight"))
        if units.of == "screen":
            for side, axis in enumerate("XY"):
                boxes[:, side] = table.any_numbers(f"MediaPos{axis} (ADCSpx)", f"MediaPos{axis}")
        return boxes

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        return table.where(table.says("GazeEventType", "Fixation"))
