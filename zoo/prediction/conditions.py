"""What a caller asks for, checked against what the model knows."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data.images import Size
from zoo.data.records import DEFAULT_TASK, clean_task
from zoo.errors import ZooError, listing, unknown
from zoo.model.network import Model
from zoo.registry import catalog

Start = Sequence[float] | np.ndarray | str | None  # Pixels, `none`, or None for the centre.
NOWHERE = "none"
NEUTRAL = "neutral"
log = logging.getLogger("zoo")


class FarPrompt(ZooError):
    """A task that a branch does not know."""

    def __init__(self, reason: str, advice: Sequence[str] = ()) -> None:
        super().__init__(" ".join([reason, *advice]))
        self.reason = reason


@dataclass(frozen=True)
class Conditions:
    """Under which an image is seen."""

    branch: str
    task: str
    dataset: str | None = None  # None is the neutral setting.
    start: tuple[float, float] | None = None  # Pixels; None is the centre, and NaN is nowhere.

    @property
    def starts_anywhere(self) -> bool:
        return self.start is not None and math.isnan(self.start[0])

    def start_on(self, size: Size) -> np.ndarray:
        """The centre, unless a point was named."""
        if self.start is None or self.starts_anywhere:
            return np.divide(size, 2)
        return on_image([self.start], size)[0]


def prompt(model: Model, branch: str, task: str | None, any_task: bool) -> str:
    """What the branch is given for `task`. A prompt that would mean nothing to it is refused."""
    trained = model.spec.branches[branch].tasks
    if task is None:
        if len(trained) > 1 and DEFAULT_TASK not in trained:
            raise ZooError(f"The branch '{branch}' needs a task. It knows: {listing(trained)}.")
        return trained[0] if len(trained) == 1 else DEFAULT_TASK
    task, encoder = clean_task(task), model.branch(branch).task_encoder
    if task in encoder.prompts:
        return task
    if not encoder.accepts(task):
        raise FarPrompt(str(unknown("task", task, trained)), _ways_out(model, task))
    if not (any_task or encoder.knows(task)):
        reason = (
            f"'{task}' is far from all that the branch '{branch}' was trained on, so its answer "
            f"would mean nothing. It knows: {listing(trained)}."
        )
        override = "To predict anyway, add --any-task (in Python, any_task=True)."
        raise FarPrompt(reason, [*_ways_out(model, task), override])
    if (nearest := encoder.nearest(task)) is not None:
        log.warning("'%s' was not trained on. The nearest prompt is '%s'.", task, nearest)
    return task


def _ways_out(model: Model, task: str) -> list[str]:
    """The branches that have the task, or else the registered models that say what they answer."""
    spec = model.spec
    if others := [b for b in spec.branches if task in model.branch(b).task_encoder.prompts]:
        return [f"For that task, add --branch {others[0]}."]
    return [
        f"{entry.target['answers']}, use the model `{entry.name}`."
        for entry in catalog().entries("weights")
        if "answers" in entry.target
    ]


def setting(model: Model, branch: str, dataset: str | None) -> str | None:
    """The dataset whose viewers are predicted, or None for the neutral setting."""
    spec = model.spec.branches[branch]
    if dataset is None:
        return spec.default_dataset
    if dataset not in (*spec.datasets, NEUTRAL):
        raise unknown("dataset", dataset, [NEUTRAL, *spec.datasets])
    return dataset if dataset in spec.datasets else None


def parse_start(start: Start) -> tuple[float, float] | None:
    if start is None:
        return None
    if isinstance(start, str) and start.strip().lower() == NOWHERE:
        return math.nan, math.nan
    [point] = pairs(
        [start.split(",") if isinstance(start, str) else start], "A start is X,Y or none."
    )
    return float(point[0]), float(point[1])


def pairs(points: object, otherwise: str) -> np.ndarray:
    try:
        array = np.array(points, np.float64)
    except (ValueError, TypeError) as error:
        raise ZooError(otherwise) from error
    if array.ndim != 2 or array.shape[1] != 2 or not np.isfinite(array).all():
        raise ZooError(otherwise)
    return array


def on_image(points: object, size: Size) -> np.ndarray:
    array = pairs(points, "Fixations must be (x, y) pairs of numbers.")
    if not ((array >= 0) & (array < size)).all():
        raise ZooError(f"Fixations must lie on the image, which is {size[0]}x{size[1]} pixels.")
    return array
