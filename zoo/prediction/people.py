"""Real viewers of an image, measured as simulated ones are."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.images import Picture
from zoo.data.records import Case, Dataset, Scanpath
from zoo.data.timing import SACCADE_MS, USUAL_MS, onsets
from zoo.errors import ZooError, listing
from zoo.prediction.measures import measure_fixations
from zoo.prediction.regions import Region


def find_case(dataset: Dataset, path: Path, picture: Picture, task: str) -> Case | None:
    """The dataset's viewings of the image, by its content or else its name, under `task`."""
    fitting = [c for c in dataset.cases if c.scanpaths and c.stimulus.size == picture.size]
    named = [case for case in fitting if Path(case.stimulus.name).name == path.name]
    same = [case for case in named if case.stimulus.digest == picture.digest]
    cases = same or [case for case in fitting if case.stimulus.digest == picture.digest] or named
    if len(cases) > 1 and not any(case.task == task for case in cases):
        tasks = listing(case.task for case in cases)
        raise ZooError(f"{dataset.name} shows {path.name} under {tasks}. Name one with --task.")
    return min(cases, key=lambda case: case.task != task, default=None)


def measure_people(
    case: Case, shown: float | None, seconds: float | None, regions: Sequence[Region]
) -> pd.DataFrame:
    """Over the first `seconds` of each scanpath. The image was `shown` for so long, if known."""
    return measure_fixations(fixations(case, shown, seconds), len(case.scanpaths), regions)


def fixations(case: Case, shown: float | None, seconds: float | None) -> pd.DataFrame:
    """As `Simulation.counted`, with each scanpath as a subject."""
    paths = case.scanpaths
    counts = [len(path.points) for path in paths]
    x, y = np.concatenate([path.points for path in paths]).T
    table = pd.DataFrame(
        {
            "subject": np.repeat(np.arange(len(paths)) + 1, counts),
            "fixation": np.concatenate([np.arange(count) for count in counts]),
            "x": x,
            "y": y,
            "onset": np.concatenate([onsets(path, shown) for path in paths]),
        }
    )
    if seconds is None or (shown is not None and shown <= seconds):
        return table[table.fixation > 0]
    times = table.onset.fillna(pd.Series(np.concatenate([_even(path, shown) for path in paths])))
    return table[(table.fixation > 0) & (times < 1000 * seconds)]


def _even(path: Scanpath, shown: float | None) -> np.ndarray:
    """Onsets by which to cut a scanpath that has no times: evenly spread, or at the usual pace."""
    step = 1000 * shown / len(path.points) if shown else SACCADE_MS + USUAL_MS
    return np.arange(len(path.points)) * step
