"""The datasets of the ViSioNS benchmark, such as Interiors.

Their targets were shown as pictures and are mostly unnamed, so all trials have the one task.
"""

from collections import Counter
from pathlib import Path

from zoo.data.collect import Trial, collect, fields_of, one_each, paired
from zoo.data.names import ImageFolder
from zoo.data.records import Dataset
from zoo.io.documents import read_json
from zoo_plugins.readers.credits import credit

INFO, TASK = "dataset_info.json", "search"


class Visions:
    def matches(self, path: Path) -> bool:
        return (path / INFO).is_file()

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
                    top, left, bottom, right = map(float, record["target_bbox"])
                    points = paired(record["X"], record["Y"], dropped)
                    trial = Trial(
                        image,
                        points,
                        str(record["subject"]),
                        TASK,
                        ended=bool(record["target_found"]),
                        target=(left, top, right, bottom),
                        frame=(float(record["image_width"]), float(record["image_height"])),
                        durations=one_each(record.get("T"), points, dropped),
                    )
                    trials.append(trial)
        return collect(name, images, trials, dropped=dropped, credit=credit(name))
