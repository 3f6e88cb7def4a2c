"""OSIE: free viewing, in a MATLAB file with 1-based coordinates and no starting fixation."""

from collections import Counter
from pathlib import Path

import numpy as np

from zoo.data.collect import Trial, collect, paired
from zoo.data.names import ImageFolder
from zoo.data.records import Dataset
from zoo.errors import ZooError, brief
from zoo.registry import catalog

FIXATIONS = Path("eye", "fixations.mat")


class Osie:
    def matches(self, path: Path) -> bool:
        return (path / FIXATIONS).is_file() or (path / "data" / FIXATIONS).is_file()

    def read(self, path: Path, branch: str | None) -> Dataset:
        from scipy.io import loadmat

        root = path if (path / FIXATIONS).is_file() else path / "data"
        dropped = Counter[str]()
        try:
            trials = [
                Trial(
                    str(image["img"]),
                    paired(one["fix_x"], one["fix_y"], dropped) - 1,
                    str(n),
                    has_start=False,
                )
                for image in np.atleast_1d(
                    loadmat(root / FIXATIONS, simplify_cells=True)["fixations"]
                )
                for n, one in enumerate(np.atleast_1d(image["subjects"]), 1)
            ]
        except Exception as error:
            raise ZooError(f"{root / FIXATIONS} is not OSIE's file: {brief(error)}") from error
        credit = catalog().get("dataset", "osie").load()["citation"]
        return collect(
            "osie", ImageFolder(root / "stimuli"), trials, dropped=dropped, credit=credit
        )
