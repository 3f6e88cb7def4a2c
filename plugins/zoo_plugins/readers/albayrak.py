"""Albayrak's task-based dataset, which TDSal was trained on."""

from pathlib import Path

from zoo.data.collect import MapFile, collect
from zoo.data.images import images_in
from zoo.data.names import ImageFolder
from zoo.data.records import Dataset
from zoo_plugins.readers.credits import credit

# As in the dataset's own README. TDSal's notebooks have these rotated by one folder.
PROMPTS = {
    "task1": "count the people",
    "task2": "judge the emotion",
    "task3": "identify the action",
    "task4": "free viewing",
}


class Albayrak:
    def matches(self, path: Path) -> bool:
        return (path / "stimuli").is_dir() and any((path / t / "fdm").is_dir() for t in PROMPTS)

    def read(self, path: Path, branch: str | None) -> Dataset:
        maps = [
            MapFile(file.stem, file, prompt)
            for folder, prompt in PROMPTS.items()
            for file in images_in(path / folder / "fdm")
        ]
        images = ImageFolder(path / "stimuli")
        return collect("albayrak", images, maps=maps, credit=credit("albayrak"))
