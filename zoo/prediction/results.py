"""What a model says of one image. Results hold nothing of the model, and never change."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from zoo.data.images import Size
from zoo.density import Density
from zoo.errors import ZooError
from zoo.prediction.conditions import Conditions
from zoo.prediction.heat import Heat
from zoo.prediction.pages import Rows, joined
from zoo.prediction.rules import check_seconds
from zoo.prediction.sampler import Viewing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Prediction:
    logits: np.ndarray  # On the model's output grid; a page's screens lie one below the other.
    stop: float | None  # The probability that the scanpath ends here.
    task: str
    coarse: Density = field(repr=False)
    present: float | None = None  # The probability that the target is there, if the model says.

    @cached_property
    def density(self) -> np.ndarray:
        """[height, width] of the image, summing to 1."""
        return self.coarse.pixels()


def absence(task: str, present: float | None) -> str | None:
    """What to tell the user when the target is more likely absent than not."""
    if present is None or present >= 0.5:
        return None
    return (
        f"For '{task}' the model sees no such thing: the chance that it is there is {present:.0%}. "
        "Its viewers search on, as people do before they give up."
    )


def caption(task: str, present: float | None) -> str:
    if present is None:
        return task
    verdict = "sees no such thing; " if absence(task, present) else ""
    return f"{task} ({verdict}chance that it is there: {present:.0%})"


@dataclass(frozen=True)
class Simulation:
    """Simulated viewers of one image, each of whom sees every screen for `seconds`."""

    size: Size
    conditions: Conditions
    seconds: float | None  # None where the viewings are as long as the training data's.
    present: float | None
    screens: tuple[Rows, ...]
    viewings: tuple[tuple[Viewing, ...], ...] = field(repr=False)  # By screen and viewer.
    heats: tuple[Heat, ...] = field(repr=False)  # By screen.

    @property
    def viewers(self) -> int:
        return len(self.viewings[0])

    def until(self, seconds: float) -> "Simulation":
        """The same viewers for a shorter time."""
        if self.seconds is None:
            raise ZooError("This simulation was not by time, so it cannot be cut to seconds.")
        check_seconds(seconds, self.seconds, "the simulation has")
        cut = tuple(tuple(each.until(seconds) for each in screen) for screen in self.viewings)
        return replace(self, seconds=seconds, viewings=cut)

    def density(self) -> Density:
        """Of the fixations after the start."""
        grids = [heat.density(self.seconds).numpy() for heat in self.heats]
        return joined(grids, self.screens, self.size)

    def table(self) -> "pd.DataFrame":
        """A row for each fixation, in pixels of the whole image and in milliseconds."""
        table = self._table.drop(columns="counted")
        return table if len(self.screens) > 1 else table.drop(columns="screen")

    def counted(self) -> "pd.DataFrame":
        """The rows of `table` less the starts, and less those on rows that a screen repeats."""
        return self._table[self._table.counted]

    @cached_property
    def _table(self) -> "pd.DataFrame":
        import pandas as pd

        viewings = [viewing for viewer in zip(*self.viewings, strict=True) for viewing in viewer]
        counts = [len(viewing.points) for viewing in viewings]
        subject, screen = np.divmod(np.repeat(np.arange(len(counts)), counts), len(self.screens))
        x, y = np.concatenate([viewing.points for viewing in viewings]).T
        fixation = np.concatenate([np.arange(count) for count in counts])
        onset, duration = np.concatenate([viewing.times() for viewing in viewings], 1)
        fresh = np.array([rows.fresh for rows in self.screens])[screen]
        columns = {"subject": subject + 1, "screen": screen + 1, "fixation": fixation}
        columns |= {"x": x, "y": y, "onset": onset, "duration": duration}
        return pd.DataFrame(columns | {"counted": (fixation > 0) & (y >= fresh)})
