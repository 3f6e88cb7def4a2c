"""Scene: free viewing, as a MATLAB grid of images, in the order of their names, by viewers."""

from pathlib import Path

import numpy as np

from zoo.data.collect import Trial, collect
from zoo.data.names import ImageFolder
from zoo.data.records import Dataset
from zoo.errors import ZooError
from zoo_plugins.readers.credits import credit
from zoo_plugins.readers.matlab import data_folder, variable

FIXATIONS = Path("tidy", "fixations.mat")


class SceneReader:
    def matches(self, path: Path) -> bool:
        return (data_folder(path, FIXATIONS) / FIXATIONS).is_file()

    def read(self, path: Path, branch: str | None) -> Dataset:
        root = data_folder(path, FIXATIONS)
        images = ImageFolder(root / "stimuli")
        with variable(root / FIXATIONS, "fixations") as grid:
            trials = [
                _trial(name, str(subject), rows)
                for name, viewings in zip(sorted(images.exact), grid, strict=False)
                for subject, rows in enumerate(viewings, 1)
            ]
        if len(grid) != len(images.exact):
            raise ZooError(
                f"{root / FIXATIONS} has {len(grid)} images, and {images.root} has "
                f"{len(images.exact)}. They are matched by their order, so keep all and add none."
            )
        return collect("scene", images, trials, credit=credit("scene"), seconds=3.0)


def _trial(image: str, subject: str, rows: np.ndarray) -> Trial:
    """A row is y, x, onset and duration. Times are in seconds."""
    y, x, onsets, durations = rows.astype(np.float64).T if rows.size else np.empty((4, 0))
    return Trial(
        image,
        np.stack([x, y], 1),
        subject,
        has_start=False,
        durations=np.round(1000 * durations, 3),
        onsets=np.round(1000 * onsets, 3),
    )
