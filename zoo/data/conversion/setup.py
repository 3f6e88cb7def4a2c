"""What the user tells about the recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zoo.data.exports import FIELDS
from zoo.data.screen import origin_name, placement_name, screen_size
from zoo.errors import ZooError, unknown

CHOICES = {
    "units": ("height", "norm"),
    "eye": ("left", "right"),
    "subject_from": ("file", "folder"),
}


@dataclass(frozen=True)
class Detection:
    """The settings for finding fixations in gaze samples."""

    dispersion: float | None = None  # Pixels. By default, a share of the screen's width.
    min_duration: float = 100.0  # Milliseconds.
    rate: float | None = None  # Samples a second, for a file with no times.

    def __post_init__(self) -> None:
        wrong = [n for n, value in vars(self).items() if value is not None and not 0 < value < 1e6]
        if wrong:
            raise ZooError(f"--{wrong[0].replace('_', '-')} must be above 0, and under a million.")


@dataclass(frozen=True)
class Setup:
    images: Path
    screen: str | None = None
    placement: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    fractions: bool = False  # For a plain table: x and y run from 0 to 1.
    skip_missing: bool = False
    origin: str | None = None
    units: str | None = None  # PsychoPy's, for a plain table.
    keep: Sequence[str] = ()
    detect: Detection | None = None
    eye: str | None = None
    subject_from: str | None = None

    def __post_init__(self) -> None:
        if fields := sorted(self.columns.keys() - set(FIELDS)):
            raise unknown("field", fields[0], FIELDS)
        for name, valid in CHOICES.items():
            if getattr(self, name) not in (None, *valid):
                raise unknown(f"--{name.replace('_', '-')}", getattr(self, name), valid)
        if self.units and self.fractions:
            raise ZooError("Give --fractions or --units, not both.")
        checks = {
            screen_size: self.screen,
            placement_name: self.placement,
            origin_name: self.origin,
        }
        for check, text in checks.items():
            if text is not None:
                check(text)


@dataclass(frozen=True)
class Job:
    """One file, and what was said of it alone."""

    path: Path
    task: str | None = None
    image: str | None = None
    subject: str | None = None
    alone: bool = True  # No other file is converted with it.
