"""COCO-Search18 and COCO-FreeView: a folder with the JSON lists and images, or one list."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.collect import Trial, collect, fields_of, one_each, paired
from zoo.data.names import ImageFolder
from zoo.data.records import DEFAULT_TASK, Dataset, clean_task, inside
from zoo.errors import ZooError
from zoo.io.documents import read_json
from zoo_plugins.readers.credits import credit

DISPLAY, SMALL = (1680.0, 1050.0), (512.0, 320.0)
CONDITIONS = ("present", "absent", "freeview")
PARTS = {"train": "train", "valid": "val", "val": "val", "validation": "val", "test": "test"}


def _lists(path: Path) -> list[Path]:
    """The second split's files hold the same trials as the first's."""
    if path.is_file():
        return [path] if path.suffix.lower() == ".json" else []
    files = [*path.glob("[!.]*.json"), *path.glob("*/[!.]*.json")]
    named = (f for f in files if any(w in f.name.lower() for w in ("coco", "fixations")))
    return sorted(file for file in named if "split2" not in file.name.lower())


def _condition(record: dict[str, Any]) -> str:
    condition = record["condition"].strip().lower()
    if condition not in CONDITIONS:
        raise KeyError(condition)
    if condition != "freeview" and not record["task"].strip():
        raise KeyError("task")
    return condition


class Coco:
    def matches(self, path: Path) -> bool:
        return bool(_lists(path))

    def read(self, path: Path, branch: str | None) -> Dataset:
        root = path.parent if path.is_file() else path
        images = ImageFolder(root / "images" if (root / "images").is_dir() else root)
        lists: dict[bool, dict[Path, Any]] = {True: {}, False: {}}  # By whether it is free viewing.
        for file in _lists(path):
            with fields_of(file):
                records = read_json(file)
                lists[all(_condition(record) == "freeview" for record in records)][file] = records
        free = not lists[False] or (branch == "freeview" and bool(lists[True]))
        found, dropped = [], Counter[str]()
        for file, records in lists[free].items():
            with fields_of(file):
                found += _trials(records, images, dropped)
        name = "coco-freeview" if free else "coco-search18"
        return collect(
            name,
            images,
            [trial for trial, _ in found],
            dropped=dropped,
            parts=tuple(dict.fromkeys((trial.image, part) for trial, part in found)),
            credit=credit(name),
            seconds=5.0 if free else None,
        )


def _trials(
    records: list[dict[str, Any]], images: ImageFolder, dropped: Counter[str]
) -> list[tuple[Trial, str]]:
    """Each with its part. Copies at 512×320 circulate, some with boxes at the display's size."""
    paths = [paired(record["X"], record["Y"], dropped) for record in records]
    boxes = np.array([record.get("bbox") or [np.nan] * 4 for record in records], float).reshape(
        -1, 4
    )
    boxes[:, 2:] += boxes[:, :2]

    def is_small(points: np.ndarray) -> bool:
        points = points[np.isfinite(points).all(1)]
        return bool(len(points) and (points <= np.add(SMALL, 2)).all(1).mean() > 0.9)

    frame = SMALL if is_small(np.concatenate([np.empty((0, 2)), *paths])) else DISPLAY
    if frame == SMALL and not is_small(boxes[:, 2:]):
        boxes *= SMALL[0] / DISPLAY[0]
    trials: list[tuple[Trial, str]] = []
    for record, points, box in zip(records, paths, boxes.tolist(), strict=True):
        condition = _condition(record)
        durations = one_each(record.get("T"), points, dropped)
        task = (
            DEFAULT_TASK
            if condition == "freeview"
            else clean_task(record["task"].replace("_", " "))
        )
        target = (box[0], box[1], box[2], box[3]) if condition == "present" else None
        if target:
            if np.isnan(box).any():
                raise ZooError(f"A target-present trial on {record['name']} has no 'bbox'.")
            hits = np.flatnonzero(inside(points[1:], target))
            if not len(hits):
                dropped["trial that never reached its target"] += 1
                continue
            points = points[: hits[0] + 2]
        name = _image(images, record["name"], task)
        trial = Trial(
            name,
            points,
            str(record["subject"]),
            task,
            target=target,
            frame=frame,
            durations=None if durations is None else durations[: len(points)],
        )
        trials.append((trial, PARTS[record.get("split", "test").strip().lower()]))
    return trials


def _image(images: ImageFolder, name: str, task: str) -> str:
    """An image lies in the folder of each task that it serves."""
    copies = images.matching(name)
    own = [c for c in copies if clean_task(Path(c).parent.name.replace("_", " ")) == task]
    return [*own, *copies, name][0]
