"""The built-in dataset: seeded scenes of coloured shapes, and simulated viewers."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from PIL import Image, ImageDraw

from zoo.data.records import DEFAULT_TASK, Dataset, fixation_map
from zoo.errors import ZooError
from zoo.io.csv_text import records_to_csv
from zoo.io.files import cache_folder, new_folder, write_text
from zoo_plugins.readers.own import Own

VERSION = 2  # Of the files in the cache. Raise it when anything in them changes.
SEED = 1
NAME = "generated"
SIZE, SCENES, VIEWERS = (320, 200), 80, 8
# Name, colour, and number of corners. The first three are searched for.
KINDS = (
    ("red circle", (220, 45, 45), 48),
    ("blue square", (45, 90, 225), 4),
    ("green triangle", (35, 165, 70), 3),
    ("yellow hexagon", (235, 200, 40), 6),
    ("grey pentagon", (110, 110, 115), 5),
)
TARGETS = 3


@dataclass(frozen=True)
class Thing:
    kind: int
    centre: np.ndarray
    radius: float


class Generated:
    """Free viewing for a branch called `freeview`, and three search tasks for any other."""

    def matches(self, path: Path) -> bool:
        return str(path) == NAME

    def read(self, path: Path, branch: str | None) -> Dataset:
        free = branch == "freeview"
        folder = cache_folder("generated") / f"{'freeview' if free else 'search'}-{VERSION}"
        with filelock.FileLock(f"{folder}.lock"):
            try:
                dataset = Own().read(folder, branch)
            except ZooError:  # It is not there yet, or something was removed from the cache.
                with new_folder(folder, replace=True) as draft:
                    write_scenes(draft, free)
                dataset = Own().read(folder, branch)
        credit = "Generated scenes with simulated viewers."
        return dataclasses.replace(dataset, name=NAME, credit=credit, simulated=True)


def write_scenes(folder: Path, free: bool, scenes: int = SCENES) -> None:
    """A dataset in the zoo's own layout."""
    tables: dict[str, list[dict[str, Any]]] = {
        n: [] for n in ("fixations", "maps", "targets", "partition")
    }
    for name in ("images", "labels", "maps"):
        (folder / name).mkdir(parents=True)
    for index in range(scenes):
        rng, image = np.random.default_rng([SEED, index]), f"scene{index:03}.png"
        clock = np.random.default_rng([SEED, index, 1])
        things = _arrange(rng)
        _draw(things, rng, folder, image)
        part = {0: "test", 1: "val"}.get(index % 6, "train")
        tables["partition"].append({"image": image, "part": part})
        for target in [None] if free else things[:TARGETS]:
            task = f"find the {KINDS[target.kind][0]}" if target else DEFAULT_TASK
            case = {"image": image, "task": task}
            paths = [_view(things, target, rng) for _ in range(VIEWERS)]
            for subject, path in enumerate(paths):
                tables["fixations"] += [
                    case | {"subject": subject, "x": x, "y": y, "duration": duration}
                    for (x, y), duration in zip(path, _durations(path, things, clock), strict=True)
                ]
            density = fixation_map(np.concatenate([path[1:] for path in paths]), SIZE)
            file = f"maps/{len(tables['maps']):04}.png"
            Image.fromarray((255 * density / density.max()).astype(np.uint8)).save(folder / file)
            tables["maps"].append(case | {"map": file})
            if target:
                (x, y), side = target.centre - target.radius, 2 * target.radius
                tables["targets"].append(case | {"x": x, "y": y, "width": side, "height": side})
    for name, rows in tables.items():
        if rows:
            write_text(folder / f"{name}.csv", records_to_csv(rows))


def _arrange(rng: np.random.Generator) -> list[Thing]:
    """One thing of each kind, in distinct cells of a 4×3 grid."""
    places = rng.permutation([(x, y) for x in range(4) for y in range(3)])[: len(KINDS)]
    centres = (places + 0.5 + rng.uniform(-0.15, 0.15, places.shape)) * SIZE / (4, 3)
    return [Thing(kind, centre, rng.uniform(15, 24)) for kind, centre in enumerate(centres)]


def _draw(things: list[Thing], rng: np.random.Generator, folder: Path, name: str) -> None:
    tint = Image.fromarray(rng.integers(205, 240, (3, 4, 3), np.uint8))
    picture, labels = tint.resize((2 * SIZE[0], 2 * SIZE[1])), Image.new("L", SIZE)
    for thing in things:
        (_, colour, corners), circle = KINDS[thing.kind], np.array([*thing.centre, thing.radius])
        ImageDraw.Draw(picture).regular_polygon((2 * circle).tolist(), corners, fill=colour)
        ImageDraw.Draw(labels).regular_polygon(circle.tolist(), corners, fill=thing.kind + 1)
    picture.reduce(2).save(folder / "images" / name, compress_level=1)
    labels.save(folder / "labels" / name)


def _view(things: list[Thing], target: Thing | None, rng: np.random.Generator) -> np.ndarray:
    """A viewer goes to near, large things that are not yet seen, and is drawn to a target."""
    path, left = [np.divide(SIZE, 2)], list(things)
    for _ in range(len(things) if target else rng.integers(3, len(things) + 1)):
        distances = np.array([np.linalg.norm(thing.centre - path[-1]) for thing in left])
        pull = np.array([t.radius**2 * (25 if t is target else 1) for t in left]) / (distances + 30)
        thing = left.pop(rng.choice(len(left), p=pull / pull.sum()))
        path.append(thing.centre + rng.normal(0, 4, 2).clip(-10, 10))
        if thing is target:
            break
    return np.round(path, 1)


def _durations(path: np.ndarray, things: list[Thing], rng: np.random.Generator) -> list[int]:
    """Log-normal milliseconds, short at the start, and longer on things with more corners."""
    centres = np.array([thing.centre for thing in things])
    seen = [things[np.linalg.norm(centres - point, axis=1).argmin()] for point in path[1:]]
    medians = [180, *(100 + 50 * min(KINDS[thing.kind][2], 8) for thing in seen)]
    return np.rint(rng.lognormal(np.log(medians), 0.25)).astype(int).tolist()
