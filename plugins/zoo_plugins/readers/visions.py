"""The datasets of the ViSioNS benchmark, such as Interiors.

Their targets were shown as pictures, so all trials have the one task. The set `named` has only the
trials whose target also has a name, and that name is their task.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from zoo.data.collect import Trial, collect
from zoo.data.names import ImageFolder
from zoo.data.records import Dataset
from zoo.io.documents import read_json
from zoo_plugins.readers.credits import credit
from zoo_plugins.readers.fields import fields_of, one_each, paired
from zoo_plugins.readers.sniff import first_keys

INFO, TASK, NAMED, NO_NAME = "dataset_info.json", "search", "named", "TBD"


class Visions:
    sets = (NAMED,)

    def matches(self, path: Path) -> bool:
        """Other projects have a file of this name too."""
        return (path / INFO).is_file() and (
            (path / "human_scanpaths").is_dir() or "scanpaths_dir" in first_keys(path / INFO)
        )

    def read(self, path: Path, branch: str | None) -> Dataset:
        with fields_of(path / INFO):
            info = read_json(path / INFO)
            name = info["dataset_name"].lower().removesuffix(" dataset")
            images = ImageFolder(path / info.get("images_dir", "images"))
            files = sorted((path / info.get("scanpaths_dir", "human_scanpaths")).glob("[!.]*.json"))
        trials, dropped = [], Counter[str]()
        for file in files:
            with fields_of(file):
                for image, record in read_json(file).items():
                    task = record.get("target_object", NO_NAME) if branch == NAMED else TASK
                    if task == NO_NAME:
                        dropped["trial whose target has no name"] += 1
                    else:
                        trials.append(_trial(image, task, record, dropped))
        title = f"{name}-{NAMED}" if branch == NAMED else name
        return collect(title, images, trials, dropped=dropped, credit=credit(name))


def _trial(image: str, task: str, record: dict[str, Any], dropped: Counter[str]) -> Trial:
    """The owners call a target found when the fovea, a square about the fixation, touches it."""
    top, left, bottom, right = map(float, record["target_bbox"])
    points = paired(record["X"], record["Y"], dropped)
    return Trial(
        image,
        points,
        str(record["subject"]),
        task,
        ended=bool(record["target_found"]),
        target=(left, top, right, bottom),
        margin=float(record.get("receptive_width", 0)) / 2,
        frame=(float(record["image_width"]), float(record["image_height"])),
        durations=one_each(record.get("T"), points, dropped),
    )
