"""EyeLink recordings as edf2asc writes them: a line for each sample, event or message."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from zoo.data.exports import Columns, Export, Request, Units
from zoo.data.tables import Row, Table, TableFile
from zoo.errors import ZooError
from zoo_plugins.exports.eyelink_trials import BOX, IMAGE, TRIAL, Messages, with_trials

FIXATION = ("EFIX eye", "EFIX start", "EFIX end", "EFIX duration", "EFIX x", "EFIX y")
SAMPLE = ("sample time", "left x", "left y", "right x", "right y")
KEYWORDS = re.compile(r"(?:MSG|START|[ES]FIX)\s+(?:[LR]\s+)?\d|\*\* (?:CONVERTED FROM|TYPE: EDF)")


class EyeLinkAsc(Export):
    columns: ClassVar[Columns] = {
        "x": ["EFIX x"],
        "y": ["EFIX y"],
        "duration": ["EFIX duration"],
        "onset": ["EFIX start"],
        "eye": ["EFIX eye"],
        "time": ["sample time"],
        "image": [IMAGE],
        "trial": [TRIAL],
        "subject": [],  # A file is one viewer. Its variables for that are often left at a default.
    }
    samples: ClassVar[Columns] = {"x": ["left x", "right x"], "y": ["left y", "right y"]}
    milliseconds = 1.0

    def matches(self, file: TableFile) -> bool:
        return file.path.suffix.lower() == ".edf" or any(KEYWORDS.match(h.text) for h in file.head)

    def read(self, file: TableFile, request: Request) -> Table:
        if file.path.suffix.lower() == ".edf":
            raise ZooError(
                f"{file.path} is EyeLink's binary file. Make an .asc of it with edf2asc."
            )
        for samples in (request.samples, not request.samples):
            scan = _Scan(file, samples)
            table = Table.from_rows(file.path, SAMPLE if samples else FIXATION, scan.rows())
            if not table.frame.empty:
                break
        if table.frame.empty:
            raise ZooError(f"{file.path} has neither fixations (EFIX lines) nor gaze samples.")
        start, end = ("sample time",) * 2 if samples else ("EFIX start", "EFIX end")
        table = with_trials(table, scan.messages, start, end, request.columns)
        return replace(table, notes={"screen": scan.messages.screen})

    def units(self, table: Table, x: str) -> Units:
        try:
            left, top, right, bottom = map(float, table.note("screen").replace(",", ".").split())
        except ValueError:
            return Units("screen")
        if (left, top) != (0, 0) or not (0 < right < 1e6 and 0 < bottom < 1e6):
            return Units("screen", origin=None)
        # The last pixel is meant, but many experiments send the number of pixels, which is even.
        return Units("screen", screen=(right + right % 2, bottom + bottom % 2))

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        within = self.tracked(table)
        dropped["between trials"] += len(table.frame) - len(within.frame)
        return within

    def tracked(self, table: Table) -> Table:
        return table.where(table.text(TRIAL) != "")

    def boxes(self, table: Table, units: Units, sizes: np.ndarray) -> np.ndarray:
        """As Data Viewer draws `!V IMGLOAD`: by default at its own size, and centred."""
        screen = np.array(units.screen or (np.nan, np.nan))
        mode = table.text("IMGLOAD mode", "").to_numpy()[:, None]
        given = np.stack([table.any_numbers(name) for name in BOX[1:]], 1)
        at, shown = given[:, :2], np.where(np.isnan(given[:, 2:]), sizes, given[:, 2:])
        shown = np.where(mode == "FILL", screen, shown)
        corners = {
            "FILL": np.zeros(2),
            "TOP_LEFT": np.nan_to_num(at),
            "CENTER": np.where(np.isnan(at), screen / 2, at) - shown / 2,
        }
        corner = np.select([mode == name for name in corners], list(corners.values()), np.nan)
        return np.hstack([corner, shown])


@dataclass
class _Scan:
    """One pass through the file, for its fixations or its samples, and its messages."""

    file: TableFile
    samples: bool
    messages: Messages = field(default_factory=Messages)
    eyes: tuple[str, ...] = ("LEFT",)

    def rows(self) -> Iterator[Row]:
        for number, line in enumerate(self.file.lines(), 1):
            if "0" <= line[0] <= "9":
                if self.samples:
                    yield from self._sample(number, line.split())
            elif line.startswith("EFIX"):
                if not self.samples:
                    yield self._fixation(number, line.split())
            elif line.startswith("MSG"):
                self.messages.add(number, line)
            elif line.startswith(("START", "END", "EVENTS", "SAMPLES")):
                self._recording(number, line.split())

    def _fixation(self, number: int, words: list[str]) -> Row:
        if len(words) <= len(FIXATION) + 1:  # The pupil's size follows, so y is whole.
            raise ZooError(f"{self.file.path}, line {number}: this EFIX line is cut short.")
        return number, words[1 : len(FIXATION) + 1]

    def _sample(self, number: int, words: list[str]) -> Iterator[Row]:
        """Each recorded eye has x, y and the pupil's size."""
        if len(words) > 3 * len(self.eyes):
            places = {eye: words[3 * n + 1 : 3 * n + 3] for n, eye in enumerate(self.eyes)}
            lost = [".", "."]
            yield number, [words[0], *places.get("LEFT", lost), *places.get("RIGHT", lost)]

    def _recording(self, number: int, words: list[str]) -> None:
        if words[0] == "START":
            self.eyes = tuple(eye for eye in ("LEFT", "RIGHT") if eye in words) or self.eyes
            self.messages.starts.append(number)
        elif words[0] == "END":
            self.messages.ends.append(number)
        elif words[0] == ("SAMPLES" if self.samples else "EVENTS") and words[1:2] in (
            ["HREF"],
            ["PUPIL"],
        ):
            raise ZooError(
                f"{self.file.path}, line {number}: positions are {words[1]}, which is not on the "
                "screen. Run edf2asc again for gaze positions."
            )
