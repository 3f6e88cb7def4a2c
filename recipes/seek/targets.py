"""Model-labelled search targets, as cases with no gaze."""

from pathlib import Path

import pandas as pd

from zoo.data.records import Case
from zoo.data.sources import open_dataset

HERE = Path(__file__).parent
PARTITIONS = HERE.parents[1] / "partitions"
# The share of people who reach COCO-Search18's target within so many fixations.
PEOPLE = {1: 0.40, 2: 0.72, 3: 0.83, 4: 0.87, 6: 0.88}
ABSENT_FIXATIONS = 5.0  # How many they make there, on average, before they give up.


def labelled(data: Path, name: str) -> tuple[list[Case], list[Case]]:
    """The things that are there, and those that are not, of `fit` or `check`."""
    stimuli, table = open_dataset(data / "osie").stimuli, pd.read_csv(HERE / f"{name}-targets.csv")
    present = [
        Case(stimuli[image], task, target=(x, y, x + width, y + height))
        for image, task, x, y, width, height in table.dropna().to_numpy()
    ]
    absent = [Case(stimuli[row.image], row.task) for row in table[table.x.isna()].itertuples()]
    return present, absent


def interiors(data: Path, part: str) -> list[Case]:
    """People's searches for the named targets of one part."""
    parts = pd.read_csv(PARTITIONS / "interiors.csv").set_index("image").part
    cases = open_dataset(f"{data / 'interiors'}:named").cases
    return [case for case in cases if parts[case.stimulus.name] == part]
