from pathlib import Path

import numpy as np

from zoo.data.collect import Trial, collect
from zoo.data.names import ImageFolder
from zoo.data.records import Dataset


class Sidecar:
    """Each image has a `.gaze` file beside it, with a line of `x y x y ...` for each viewer."""

    def matches(self, path: Path) -> bool:
        return any(path.glob("*.gaze"))

    def read(self, path: Path, branch: str | None) -> Dataset:
        trials = [
            Trial(file.stem, np.array(line.split(), float).reshape(-1, 2), subject=str(viewer))
            for file in sorted(path.glob("*.gaze"))
            for viewer, line in enumerate(file.read_text().splitlines())
        ]
        return collect(path.name, ImageFolder(path), trials)
