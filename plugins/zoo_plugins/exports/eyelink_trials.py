"""The trials, images and variables of an .asc file, from the messages that its experiment sent."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zoo.data.tables import Table, column_key
from zoo_plugins.exports.showings import image_in

NUMBER = r"-?\d{1,15}(?:[.,]\d+)?"
# A number before the text is how many milliseconds earlier the event was.
MESSAGE = re.compile(rf"MSG\s+({NUMBER})\s+(?:(-?\d{{1,9}})\s+(?=\D))?(.*)")
LOAD = re.compile(r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(\S.*)")
VARIABLE = re.compile(r"(?:!V\s+TRIAL_VAR|var)\s+(\S+)\s+(.*)")
BOX = ("IMGLOAD mode", "IMGLOAD x", "IMGLOAD y", "IMGLOAD width", "IMGLOAD height")
TRIAL, IMAGE = "trial count", "image message"
TOGETHER = 100  # Milliseconds. Images that are loaded within this are on the screen together.
AFTERWORD = 500  # An image that is named this close to the trial's end was there all through.
MOST_VARIABLES = 500
MANY_ROWS = 100_000  # From here on, only the variables that may be of use are spread over them.


class Picture(NamedTuple):
    """With no name, the screen was cleared."""

    line: int
    time: float
    name: str = ""
    box: Sequence[str] = ("",) * len(BOX)


NOTHING = Picture(0, -math.inf)


@dataclass
class Messages:
    """What was said, and on which line."""

    screen: str = ""
    starts: list[int] = field(default_factory=list)  # Of recording.
    ends: list[int] = field(default_factory=list)
    trial_ids: list[int] = field(default_factory=list)
    trial_starts: list[int] = field(default_factory=list)  # PyGaze's and OpenSesame's.
    results: list[tuple[int, float]] = field(default_factory=list)
    loads: list[Picture] = field(default_factory=list)
    mentions: list[Picture] = field(default_factory=list)  # Of an image's file, in any message.
    variables: list[tuple[int, str, str]] = field(default_factory=list)

    def add(self, line: int, text: str) -> None:
        if (match := MESSAGE.match(text)) is None:
            return
        time, text = float(match[1].replace(",", ".")) - int(match[2] or 0), match[3].strip()
        if text.startswith("TRIALID"):
            self.trial_ids.append(line)
        if text.startswith("start_trial"):
            self.trial_starts.append(line)
        if text.startswith("TRIAL_RESULT"):
            self.results.append((line, time))
        elif text.startswith("GAZE_COORDS") or (
            text.startswith("DISPLAY_COORDS") and not self.screen
        ):
            self.screen = text.partition("COORDS")[2].lstrip(" =\t")
        elif load := LOAD.match(text):
            self.loads.append(_picture(line, time, load[1], load[2].split()))
        elif text.startswith("!V CLEAR"):
            self.loads.append(Picture(line, time))
        elif variable := VARIABLE.match(text):
            self.variables.append((line, variable[1], variable[2].strip('"')))
        elif name := image_in(text):
            self.mentions.append(Picture(line, time, name))

    @property
    def pictures(self) -> list[Picture]:
        return self.loads if any(picture.name for picture in self.loads) else self.mentions


def _picture(line: int, time: float, mode: str, words: list[str]) -> Picture:
    """The file's name may have spaces. Up to four numbers follow it."""
    numbers: list[str] = []
    while len(words) > 1 and len(numbers) < 4 and re.fullmatch(NUMBER, words[-1]):
        numbers.insert(0, words.pop())
    box = [mode, *numbers, "", "", "", ""][: len(BOX)]
    return Picture(line, time, " ".join(words).strip('"'), box)


def _trial_lines(messages: Messages, lines: np.ndarray) -> list[int]:
    """The line on which each trial begins, among data on `lines`."""
    ids = messages.trial_ids
    sent_after = ids and lines[0] < ids[0] and lines[-1] < ids[-1]
    if ids and not sent_after:
        return ids
    if len(messages.trial_starts) > len(messages.starts):
        return messages.trial_starts
    told = [p.line for p in messages.pictures[:1]] + [line for line, *_ in messages.variables[:1]]
    if messages.starts and told and told[0] < messages.starts[0]:  # Each is told beforehand.
        return [0, *messages.ends]
    return [0, *messages.starts[1:]]


def with_trials(
    table: Table, messages: Messages, start: str, end: str, wanted: Sequence[str]
) -> Table:
    """Each row with its trial, image and variables, once for each image that it overlaps in time.

    The `TRIAL` of a row between trials is empty.
    """
    lines, starts, ends = table.frame.index.to_numpy(), table.numbers(start), table.numbers(end)
    firsts = _trial_lines(messages, lines)
    pictures, results = _by_trial(messages.pictures, firsts), _by_trial(messages.results, firsts)
    edges = np.searchsorted(lines, [0, *firsts, math.inf])
    pieces = []
    for trial, (first, stop) in enumerate(itertools.pairwise(edges)):
        rows = np.arange(first, stop)
        over = results[trial][-1][1] if results[trial] else math.inf
        within = ~(starts[rows] > over) & (trial > 0)
        shown = _showings(pictures[trial], starts[rows], ends[rows], within)
        pieces += [(rows[own], trial, picture) for own, picture in shown]
        pieces.append((rows[~within], 0, NOTHING))
    return _table_of(
        table, pieces, _by_trial(messages.variables, firsts), set(map(column_key, wanted))
    )


def _by_trial(entries: Sequence[tuple], firsts: list[int]) -> dict[int, list]:
    """Trials count from 1. What comes before the first is 0."""
    trials = np.searchsorted(firsts, [entry[0] for entry in entries], side="right")
    grouped = defaultdict(list)
    for trial, entry in zip(trials.tolist(), entries, strict=True):
        grouped[trial].append(entry)
    return grouped


def _showings(
    pictures: list[Picture], starts: np.ndarray, ends: np.ndarray, within: np.ndarray
) -> list[tuple[np.ndarray, Picture]]:
    """Which of the rows `within` a trial were on each of its pictures, and which on none."""
    spans = _spans(pictures)
    last = np.fmax.reduce(ends[within], initial=-math.inf)
    if spans and all(begin > last - AFTERWORD and until == math.inf for _, begin, until in spans):
        spans = [(picture, -math.inf, until) for picture, _, until in spans]
    # Rows come in the order of their ends, so each picture need look at only a stretch of them.
    latest_end = np.fmax.accumulate(np.nan_to_num(ends, nan=-math.inf))
    earliest_start = np.fmin.accumulate(np.nan_to_num(starts, nan=math.inf)[::-1])[::-1]
    shown, unseen = [], within.copy()
    for picture, begin, until in spans:
        rows = np.arange(np.searchsorted(latest_end, begin), np.searchsorted(earliest_start, until))
        rows = rows[within[rows] & (ends[rows] >= begin) & (starts[rows] < until)]
        unseen[rows] = False
        shown.append((rows, picture))
    return [*shown, (np.flatnonzero(unseen), NOTHING)]


def _spans(pictures: list[Picture]) -> list[tuple[Picture, float, float]]:
    """When each picture came and went. One that is named again stays."""
    spans: list[tuple[Picture, float, float]] = []
    showing: dict[str, Picture] = {}
    for picture in pictures:
        if picture.name in showing:
            continue
        if not picture.name or any(picture.time - p.time > TOGETHER for p in showing.values()):
            spans += [(old, old.time, picture.time) for old in showing.values()]
            showing = {}
        if picture.name:
            showing[picture.name] = picture
    return spans + [(old, old.time, math.inf) for old in showing.values()]


def _table_of(
    table: Table,
    pieces: list[tuple[np.ndarray, int, Picture]],
    variables: dict[int, list],
    wanted: set[str],
) -> Table:
    pieces = [piece for piece in pieces if len(piece[0])]
    counts = [len(rows) for rows, _, _ in pieces]

    def spread(values: Sequence[object]) -> np.ndarray:
        return np.repeat(np.array(values, object), counts)

    pictures = [picture for _, _, picture in pieces]
    columns = {TRIAL: spread([str(trial or "") for _, trial, _ in pieces])}
    columns[IMAGE] = spread([picture.name for picture in pictures])
    for place, name in enumerate(BOX):
        columns[name] = spread([picture.box[place] for picture in pictures])
    told = {trial: {name: value for _, name, value in said} for trial, said in variables.items()}
    names = dict.fromkeys(name for values in told.values() for name in values)
    for name in itertools.islice(names, MOST_VARIABLES):
        values = [told.get(trial, {}).get(name, "") for _, trial, _ in pieces]
        if (
            column_key(name) in wanted
            or any(map(image_in, set(values)))
            or len(table.frame) < MANY_ROWS
        ):
            columns[name] = spread(values)
    return table.take(np.concatenate([rows for rows, _, _ in pieces])).with_columns(columns)
