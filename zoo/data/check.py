"""A dataset at a glance: its counts, and its fixations on their images."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from zoo.data.identity import twin_groups
from zoo.data.images import load_rgb
from zoo.data.objections import objections, viewer_table
from zoo.data.partition import PARTS, partition
from zoo.data.records import Case, Dataset, Scanpath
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
    fixations = _fixations(dataset)
    viewers = viewer_table(fixations, dataset.off_image).round(3).astype(object)
    return {
        "name": dataset.name,
        "simulated": dataset.simulated,
        "images": len(dataset.stimuli),
        "scanpaths": len(paths),
        "fixations": len(fixations),
        "maps": sum(case.map is not None for case in dataset.cases),
        "tasks": len(tasks := sorted({case.task for case in dataset.cases})),
        "task_names": tasks,
        "parts": {part: sizes[part] for part in PARTS},
        "shared_between_parts": list(parts.shared),
        "twins": [[s.name for s in group] for group in twin_groups(dataset.stimuli.values())],
        "dropped": dict(dataset.dropped),
        "viewers": viewers.where(viewers.notna(), None).to_dict("index"),
        "objections": objections(fixations, dataset.off_image),
    }


def _recorded(path: Scanpath) -> slice:
    return slice(1 if path.assumed_start else 0, None)


def _fixations(dataset: Dataset) -> pd.DataFrame:
    """The recorded fixations, as `objections` takes them."""
    paths = [(case.stimulus.size, path) for case in dataset.cases for path in case.scanpaths]
    points = [path.points[_recorded(path)] for _, path in paths]
    lengths = [len(own) for own in points]
    durations = [
        np.full(length, np.nan) if path.durations is None else path.durations[_recorded(path)]
        for (_, path), length in zip(paths, lengths, strict=True)
    ]
    rows = pd.DataFrame(np.concatenate([np.empty((0, 2)), *points]), columns=["x", "y"])
    rows[["width", "height"]] = np.repeat([size for size, _ in paths], lengths, 0).reshape(-1, 2)
    return rows.assign(
        subject=np.repeat(np.array([path.subject for _, path in paths], object), lengths),
        trial=np.repeat(np.arange(len(paths)), lengths),
        duration=np.concatenate([np.empty(0), *durations]),
    )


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
        photo = dots_overlay(photo, path.points[_recorded(path)], case.stimulus.size)
    return photo
