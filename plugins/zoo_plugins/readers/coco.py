"""COCO-Search18 and COCO-FreeView: a folder with the JSON lists and images, or one list."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.collect import Trial, check_target, collect
from zoo.data.names import ImageFolder
from zoo.data.records import DEFAULT_TASK, Box, Dataset, clean_task, inside
from zoo.errors import ZooError
from zoo.io.documents import read_json
from zoo_plugins.readers.coco_labels import DISPLAY, label_folder
from zoo_plugins.readers.credits import credit
from zoo_plugins.readers.fields import fields_of, one_each, paired
from zoo_plugins.readers.sniff import first_keys

Record = dict[str, Any]
SMALL = (512, 320)
PARTS = {"train": "train", "valid": "val", "val": "val", "validation": "val", "test": "test"}
# Each set's conditions, and its name. The first set that a folder has a list for is its default.
SETS = {
    "present": ({"present"}, "coco-search18"),
    "both": ({"present", "absent"}, "coco-search18-both"),
    "absent": ({"absent"}, "coco-search18-absent"),
    "freeview": ({"freeview"}, "coco-freeview"),
}
log = logging.getLogger("zoo")


def _is_list(file: Path) -> bool:
    """By its published name, so that a damaged list is not passed over, or else by its keys."""
    if re.search(r"coco.?(search|freeview).*fixations", file.name.lower()):
        return True
    return {"name", "subject", "condition", "X", "Y"} <= first_keys(file)


def _lists(path: Path) -> list[Path]:
    """The second split's files hold the same trials as the first's."""
    if path.is_file():
        return [path] if path.suffix.lower() == ".json" and _is_list(path) else []
    files = [*path.glob("[!.]*.json"), *path.glob("*/[!.]*.json")]
    named = (f for f in files if any(w in f.name.lower() for w in ("coco", "fixations")))
    return sorted(file for file in named if "split2" not in file.name.lower() and _is_list(file))


def _condition(record: Record) -> str:
    condition = str(record["condition"].strip().lower())
    if condition not in ("present", "absent", "freeview"):
        raise KeyError(condition)
    if condition != "freeview" and not record["task"].strip():
        raise KeyError("task")
    return condition


class Coco:
    sets = tuple(SETS)

    def matches(self, path: Path) -> bool:
        return bool(_lists(path))

    def read(self, path: Path, branch: str | None) -> Dataset:
        root = path.parent if path.is_file() else path
        images = ImageFolder(root / "images" if (root / "images").is_dir() else root)
        lists, conditions = {}, {}
        for file in _lists(path):
            with fields_of(file):
                lists[file] = read_json(file)
                conditions[file] = set(map(_condition, lists[file]))
        chosen = _chosen_set(path, branch, conditions.values())
        wanted, name = SETS[chosen]
        trials, dropped = defaultdict(list), Counter[str]()
        for file, records in lists.items():
            with fields_of(file):
                used = [record for record in records if _condition(record) in wanted]
                for trial, part in _trials(used, images, dropped):
                    trials[part].append(trial)
        if chosen == "present":
            left_out = [r for rows in lists.values() for r in rows if _condition(r) == "absent"]
            dropped["target-absent trial"] = len(left_out)
        stems = {Path(trial.image).stem for part in trials.values() for trial in part}
        return collect(
            name,
            images,
            [trial for part in trials.values() for trial in part],
            labels=label_folder(root, stems),
            dropped=dropped,
            parts=dict.fromkeys((t.image, part) for part in trials for t in trials[part]),
            credit=credit("coco-freeview" if chosen == "freeview" else "coco-search18"),
            seconds=5.0 if chosen == "freeview" else None,
        )


def _chosen_set(path: Path, asked: str | None, lists: Collection[set[str]]) -> str:
    """Target-present and target-absent trials are joined only on request, or by a list."""
    held = set[str]().union(*lists)
    if asked in SETS and SETS[asked][0] <= held:
        return asked
    if asked in SETS and asked != "freeview":  # The branch of that name may be given any data.
        raise ZooError(f"{path} has no set '{asked}': its trials are {' and '.join(sorted(held))}.")
    if {"present", "absent"} <= held:
        mixed = any({"present", "absent"} <= conditions for conditions in lists)
        log.warning(
            "%s has target-present and target-absent trials. %s Choose with %s:present, :absent "
            "or :both.",
            path,
            "One list mixes them, so both are read." if mixed else "The absent are left out.",
            path,
        )
        return "both" if mixed else "present"
    return next((name for name in SETS if SETS[name][0] <= held), "present")


def _trials(
    records: list[Record], images: ImageFolder, dropped: Counter[str]
) -> list[tuple[Trial, str]]:
    """Each with its part. A target-present trial ends at its first fixation on the target."""
    paths = [paired(record["X"], record["Y"], dropped) for record in records]
    frame = SMALL if _is_small(np.concatenate([np.empty((0, 2)), *paths])) else DISPLAY
    trials = []
    for record, points, target in zip(records, paths, _targets(records, frame), strict=True):
        durations, length = one_each(record.get("T"), points, dropped), len(points)
        if target:
            hits = np.flatnonzero(inside(points[1:], target))
            if not len(hits):
                dropped["trial that never reached its target"] += 1
                continue
            length = hits[0] + 2
        free = _condition(record) == "freeview"
        task = DEFAULT_TASK if free else clean_task(record["task"].replace("_", " "))
        trial = Trial(
            _image(images, record["name"], task),
            points[:length],
            str(record["subject"]),
            task,
            target=target,
            frame=frame,
            durations=None if durations is None else durations[:length],
        )
        trials.append((trial, PARTS[record.get("split", "test").strip().lower()]))
    return trials


def _is_small(points: np.ndarray) -> bool:
    """Copies at 512×320 circulate, some with boxes left at the display's size."""
    points = points[np.isfinite(points).all(1)]
    return bool(len(points) and (points <= np.add(SMALL, 2)).all(1).mean() > 0.9)


def _targets(records: list[Record], frame: tuple[int, int]) -> list[Box | None]:
    boxes = np.array([record.get("bbox") or [np.nan] * 4 for record in records], float)
    boxes = boxes.reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    if frame == SMALL and not _is_small(boxes[:, 2:]):
        boxes *= SMALL[0] / DISPLAY[0]
    targets = [
        (left, top, right, bottom) if _condition(record) == "present" else None
        for record, (left, top, right, bottom) in zip(records, boxes.tolist(), strict=True)
    ]
    for record, target in zip(records, targets, strict=True):
        if target:
            check_target(target, frame, f"The 'bbox' of a trial on {record['name']}")
    return targets


def _image(images: ImageFolder, name: str, task: str) -> str:
    """An image lies in the folder of each task that it serves."""
    copies = images.matching(name)
    own = [c for c in copies if clean_task(Path(c).parent.name.replace("_", " ")) == task]
    return [*own, *copies, name][0]
