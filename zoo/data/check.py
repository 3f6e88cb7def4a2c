"""A dataset at a glance: its counts, and its fixations on their images."""

from collections import Counter
from pathlib import Path
from typing import Any

from PIL import Image

from zoo.data.images import load_rgb
from zoo.data.partition import PARTS, partition
from zoo.data.records import Case, Dataset
from zoo.data.sources import check_images
from zoo.io.files import free_path, refuse_taken, slug
from zoo.render.drawing import dots_overlay, heat_overlay, save_png, sheet, shrunk

SHOWN, SIDE, MOST_SCANPATHS = 12, 400, 60


def summarize(dataset: Dataset, parts_file: Path | None = None) -> dict[str, Any]:
    check_images(dataset.cases)
    parts = partition(dataset, parts_file)
    paths = [path for case in dataset.cases for path in case.scanpaths]
    images = {(parts.part(case), case.stimulus.name) for case in dataset.cases}
    sizes = Counter(part for part, _ in images)
    return {
        "name": dataset.name,
        "simulated": dataset.simulated,
        "images": len(dataset.stimuli),
        "scanpaths": len(paths),
        "fixations": sum(len(path.points) - path.assumed_start for path in paths),
        "maps": sum(case.map is not None for case in dataset.cases),
        "tasks": len(tasks := sorted({case.task for case in dataset.cases})),
        "task_names": tasks,
        "parts": {part: sizes[part] for part in PARTS},
        "shared_between_parts": list(parts.shared),
        "dropped": dict(dataset.dropped),
    }


def write_overview(dataset: Dataset, path: Path | None = None) -> Path:
    """Cases from all through the dataset. A wrong frame shows as fixations beside the objects."""
    cases = dataset.cases[:: (len(dataset.cases) // SHOWN) | 1][:SHOWN]
    path = path or free_path(Path(f"{slug(dataset.name)}-check"), ".png")
    refuse_taken(path)
    save_png(path, sheet([(f"{c.stimulus.name}: {c.task}", _panel(c)) for c in cases], 4, SIDE))
    return path


def _panel(case: Case) -> Image.Image:
    photo = shrunk(load_rgb(case.stimulus.path, (SIDE, SIDE)), SIDE)
    if not case.scanpaths:
        return heat_overlay(photo, case.truth_map())
    for path in case.scanpaths[:MOST_SCANPATHS]:
        photo = dots_overlay(photo, path.points[path.assumed_start :], case.stimulus.size)
    return photo
