"""`targets.csv` of the zoo's own layout: the box that each image's viewers searched for."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from zoo.data.collect import Trial, check_target
from zoo.data.images import image_size
from zoo.data.names import ImageFolder
from zoo.data.records import Box, clean_task
from zoo.data.tables import read_table
from zoo.errors import ZooError, listing

log = logging.getLogger("zoo")
SIDES = ("x", "y", "width", "height")


def with_targets(trials: Sequence[Trial], path: Path, images: ImageFolder) -> list[Trial]:
    tasks = defaultdict(set)
    for trial in trials:
        tasks[trial.image].add(trial.task)
    table = read_table(path, ["image", "task", *SIDES])
    numbers = np.stack([table.numbers(name) for name in SIDES], 1).tolist()
    targets: dict[tuple[str, str], Box] = {}
    for line, name, task, sides in zip(
        table.frame.index, table.text("image"), table.text("task", ""), numbers, strict=True
    ):
        where = f"{path}, line {line}"
        image = images.find(name)
        if image is None and name in tasks:
            continue  # Its fixations name it too, and `collect` lists all such images at once.
        if image is None:
            raise ZooError(f"{where}: there is no image '{name}' in {images.root}.")
        box = _box(sides, image_size(images.root / image), where)
        key = image, _task(task, tasks[image], where)
        if targets.setdefault(key, box) != box:
            raise ZooError(f"{where}: {image} has another box for the task '{key[1]}'. Keep one.")
    return [replace(trial, target=targets.get((trial.image, trial.task))) for trial in trials]


def _box(sides: list[float], size: tuple[int, int], where: str) -> Box:
    x, y, width, height = sides
    box = x, y, x + width, y + height
    check_target(box, size, where)
    overhangs = box[2] > size[0] + 1 or box[3] > size[1] + 1
    if overhangs and x < width <= size[0] and y < height <= size[1]:
        log.warning(
            "%s: the box reaches past its image. Are %g and %g its far corner? "
            "They must be its width and height.",
            *(where, width, height),
        )
    return box


def _task(task: str, known: set[str], where: str) -> str:
    """A box with no task is for the image's only one."""
    if not task and len(known) == 1:
        return next(iter(known))
    if known and clean_task(task) not in known:
        fault = f"its image has no task '{task}'" if task else "the box needs a task"
        raise ZooError(f"{where}: {fault}. The image's tasks are: {listing(sorted(known))}.")
    return clean_task(task)
