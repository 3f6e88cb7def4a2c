"""OSIE and EyeCrowd: free viewing, in a MATLAB file with 1-based coordinates and no start."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.collect import Trial, collect
from zoo.data.names import ImageFolder
from zoo.data.records import Dataset
from zoo_plugins.readers.credits import credit
from zoo_plugins.readers.fields import one_each, paired
from zoo_plugins.readers.matlab import data_folder, variable

FIXATIONS = Path("eye", "fixations.mat")


def _is_eyecrowd(root: Path) -> bool:
    """Its images have three digits, where OSIE's have four, and its faces are labelled."""
    return (root / "labels.mat").is_file() or any(root.glob("stimuli/[0-9][0-9][0-9].jpg"))


class Osie:
    name, seconds = "osie", 3.0

    def matches(self, path: Path) -> bool:
        root = data_folder(path, FIXATIONS)
        return (root / FIXATIONS).is_file() and not _is_eyecrowd(root)

    def read(self, path: Path, branch: str | None) -> Dataset:
        root, dropped = data_folder(path, FIXATIONS), Counter[str]()
        with variable(root / FIXATIONS, "fixations", simplify=True) as images:
            trials = [
                _trial(str(image["img"]), str(subject), viewing, dropped)
                for image in np.atleast_1d(images)
                for subject, viewing in enumerate(np.atleast_1d(image["subjects"]), 1)
            ]
        return collect(
            self.name,
            ImageFolder(root / "stimuli"),
            trials,
            dropped=dropped,
            credit=credit(self.name),
            seconds=self.seconds,
        )


class EyeCrowd(Osie):
    name, seconds = "eyecrowd", 5.0

    def matches(self, path: Path) -> bool:
        root = data_folder(path, FIXATIONS)
        return (root / FIXATIONS).is_file() and _is_eyecrowd(root)


def _trial(image: str, subject: str, viewing: dict[str, Any], dropped: Counter[str]) -> Trial:
    points = paired(viewing["fix_x"], viewing["fix_y"], dropped) - 1
    durations = one_each(viewing.get("fix_duration"), points, dropped)
    return Trial(image, points, subject, has_start=False, durations=durations)
