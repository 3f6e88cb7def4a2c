"""Any table that is no vendor's, by the names that people give their columns."""

from typing import ClassVar

from zoo.data.exports import Columns, Export, in_units
from zoo.data.tables import TableFile


def _identified(*nouns: str) -> list[str]:
    forms = ("", "id", "name", "code", "label", "number", "num", "nr", "no", "index", "idx")
    return [f"{noun} {form}".strip() for noun in nouns for form in forms]


def _coordinate(axis: str) -> list[str]:
    nouns = ("fixation", "fix", "position", "pos", "location", "coordinate", "mean", "avg", "gaze")
    names = [axis, *(name for noun in nouns for name in (f"{noun} {axis}", f"{axis} {noun}"))]
    names += [f"a{axis}p", f"gaze point {axis}", f"eye1 {axis} coordinate"]
    for eye in ("left", "right"):
        names += [f"{eye} gaze {axis}", f"gaze {eye} {axis}", f"{eye} {axis}", f"{axis} {eye}"]
    return [header for name in names for header in in_units(name, "px", "pix", "pixel", "pixels")]


def _timed(*names: str) -> list[str]:
    return [header for name in names for header in in_units(name, "ms", "s", "sec", "us", "μs")]


def _of_fixation(*nouns: str) -> list[str]:
    return _timed(*(f"{prefix}{noun}" for prefix in ("fixation ", "fix ", "") for noun in nouns))


# These are tried in a vendor's file too, where the experimenter may have added them.
LABELS: Columns = {
    "subject": [
        *_identified("subject", "participant", "observer", "viewer", "respondent"),
        *_identified("subj", "sub", "sbj", "pp", "ppt", "vp", "person", "tester"),
        *("pid", "sid", "RECORDING_SESSION_LABEL"),
    ],
    "image": [
        *_identified("image", "stimulus", "stimuli", "stim", "picture", "img"),
        *("image file", "stimulus file", "stim file", "media name"),
    ],
    "trial": [*_identified("trial"), "trials.thisN"],
    "task": ["task"],
}


class PlainTable(Export):
    columns: ClassVar[Columns] = {
        **LABELS,
        "subject": [*LABELS["subject"], *_identified("user")],  # In a vendor's, that is a marker.
        "x": _coordinate("x"),
        "y": _coordinate("y"),
        "duration": _of_fixation("duration", "dur"),
        "fixation": [name for name in _identified("fixation", "fix") if "label" not in name],
        "onset": _of_fixation("onset", "start", "start time", "t start", "stime", "sttime"),
        "end": _of_fixation("end", "offset", "stop", "end time", "t end", "etime", "entime"),
        "time": _timed("time", "timestamp", "t", "eye timestamp", "elapsed time"),
        "eye": ["eye", "eye used"],
        "event": ["event", "event type", "eye movement", "type", "category", "label", "name"],
    }
    position = "mean"

    def matches(self, file: TableFile) -> bool:
        return True
