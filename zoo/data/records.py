"""What a dataset is. Coordinates are 0-based pixels of the upright image, (x, y)."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from zoo.data.images import digest, load_map
from zoo.density import blur
from zoo.errors import ZooError

DEFAULT_TASK = "free viewing"
MAX_PROMPT = 1000
MAP_SIGMA = 16 / 512  # Of the image's width: about a degree of visual angle in the usual set-ups.
MAP_SIDE = 256
# A terminal's escape sequences, control characters, marks that reorder text, and undecoded bytes.
NOT_TEXT = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
    r"|(?!\s)[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)

Box = tuple[float, float, float, float]  # left, top, right, bottom


def clean_task(text: str) -> str:
    """A prompt without control characters, and the same in any case, spacing or form of accents."""
    if len(text) > MAX_PROMPT:
        raise ZooError(f"A task is over the limit of {MAX_PROMPT:,} characters: '{text[:40]}…'.")
    words = unicodedata.normalize("NFC", NOT_TEXT.sub("", text)).lower().split()
    return " ".join(words) or DEFAULT_TASK


def inside(points: np.ndarray, box: Box) -> np.ndarray:
    return np.all((points >= box[:2]) & (points <= box[2:]), axis=1)


@dataclass(frozen=True)
class Stimulus:
    name: str
    path: Path
    size: tuple[int, int]
    labels: Path | None = None

    @cached_property
    def digest(self) -> str:
        """A hash of the file's content, the same under any name."""
        return digest(self.path)


@dataclass(frozen=True, eq=False, slots=True)
class Scanpath:
    """`points` [n, 2] begins with the starting fixation, which is never scored."""

    subject: str
    points: np.ndarray
    ended: bool = True  # False if the experiment cut the trial off: then there is no stop label.
    assumed_start: bool = False  # The first point was not recorded: it is the image's centre.
    trial: str = ""
    durations: np.ndarray | None = None  # [n] milliseconds; NaN where unknown
    onsets: np.ndarray | None = None  # [n] milliseconds; NaN where unknown
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # The user's own: [n] texts.


@dataclass(frozen=True, eq=False)
class Case:
    """One image under one task: a density map, scanpaths, or both."""

    stimulus: Stimulus
    task: str
    scanpaths: tuple[Scanpath, ...] = ()
    map: Path | None = None
    target: Box | None = None
    margin: float = 0.0  # A fixation this many pixels from the target still finds it.

    @property
    def reach(self) -> Box | None:
        """Where a fixation counts as finding the target."""
        if self.target is None:
            return None
        left, top, right, bottom = self.target
        return left - self.margin, top - self.margin, right + self.margin, bottom + self.margin

    def on_target(self, points: np.ndarray) -> np.ndarray:
        """Which of `points` [n, 2] find the target. None do where there is no target."""
        return inside(points, self.reach) if self.reach else np.zeros(len(points), bool)

    def fixations(self) -> np.ndarray:
        """[N, 2] all but the starting ones."""
        return np.concatenate([np.empty((0, 2)), *(path.points[1:] for path in self.scanpaths)])

    @property
    def has_map(self) -> bool:
        return self.map is not None or any(len(path.points) > 1 for path in self.scanpaths)

    def truth_map(self) -> np.ndarray:
        """The map file, or else the blurred fixations."""
        return (
            load_map(self.map) if self.map else fixation_map(self.fixations(), self.stimulus.size)
        )


def fixation_map(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    shrink = min(1, MAP_SIDE / max(size))
    shape = max(1, round(size[1] * shrink)), max(1, round(size[0] * shrink))
    return blur(points, size, shape, MAP_SIGMA)


@dataclass(frozen=True)
class Dataset:
    name: str
    cases: tuple[Case, ...]
    dropped: Counter[str] = field(default_factory=Counter)
    parts: tuple[tuple[str, str], ...] = ()  # (image, part), where the dataset gives them.
    credit: str = ""
    simulated: bool = False
    seconds: float | None = None  # How long each image was shown, where that was fixed.
    off_image: Counter[str] = field(default_factory=Counter)  # Dropped fixations, by subject.

    @cached_property
    def stimuli(self) -> Mapping[str, Stimulus]:
        return {case.stimulus.name: case.stimulus for case in self.cases}


class Reader(Protocol):
    """A dataset layout. Register a class; it is built with no arguments.

    If a folder can hold several sets of data, an attribute `sets` may name them.
    """

    def matches(self, path: Path) -> bool: ...

    def read(self, path: Path, branch: str | None) -> Dataset:
        """`branch` is the one that the data is for, or the set that `PATH:SET` asked for."""
        ...


def by_image(cases: Iterable[Case]) -> list[list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.stimulus.name].append(case)
    return list(groups.values())
