"""iMotions' sensor data, with a row for each sample of any sensor, and its fixation table."""

from typing import ClassVar

from zoo.data.exports import Columns, Export


def _samples(axis: str) -> list[str]:
    eyes = [f"{prefix}Gaze{eye}{axis}" for prefix in ("ET_", "") for eye in ("Left", "Right")]
    return [f"Gaze {axis.upper()}", *eyes]


class IMotions(Export):
    signature = (
        *("SourceStimuliName", "Fixation Index by Stimulus", "Truncation Type", "FixationSeq"),
        *("ET_GazeLeftx", "ET_GazeRightx"),
    )
    columns: ClassVar[Columns] = {
        "x": ["Fixation X"],
        "y": ["Fixation Y"],
        "duration": ["Fixation Duration"],
        "onset": ["Fixation Start"],
        "end": ["Fixation End"],
        "time": ["MediaTime", "Timestamp"],
        "image": ["SourceStimuliName", "Stimulus Label", "StimulusName"],
        "subject": ["Respondent Name", "Name"],
        "fixation": ["Fixation Index", "Fixation Index by Stimulus", "FixationSeq"],
    }
    samples: ClassVar[Columns] = {"x": _samples("x"), "y": _samples("y")}
