"""The zoo's own layout: `images/`, with `fixations.csv` or `maps.csv` or both."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.collect import MapFile, Trial, collect
from zoo.data.names import ImageFolder, Names
from zoo.data.partition import read_parts
from zoo.data.records import Box, Dataset, clean_task
from zoo.data.tables import Table, column_key, read_table
from zoo.errors import ZooError

COLUMNS = ("image", "subject", "task", "trial", "fixation", "x", "y", "onset", "duration", "ended")


class Own:
    def matches(self, path: Path) -> bool:
        return any((path / name).is_file() for name in ("fixations.csv", "maps.csv"))

    def read(self, path: Path, branch: str | None) -> Dataset:
        images = ImageFolder(path / "images")
        dropped = Counter[str]()
        parts = path / "partition.csv"
        return collect(
            path.resolve().name,
            images,
            _trials(path, images, dropped) if (path / "fixations.csv").is_file() else [],
            _maps(path, dropped) if (path / "maps.csv").is_file() else [],
            labels=path / "labels",
            dropped=dropped,
            parts=read_parts(parts) if parts.is_file() else (),
        )


def _rows(path: Path, columns: list[str], dropped: Counter[str]) -> Table:
    table = read_table(path, ["image", "task", *columns], others=True)
    named = table.text("image") != ""
    dropped["no image name"] += int((~named).sum())
    return table.where(named)


def _same(column: pd.Series, key: Callable[[str], str]) -> np.ndarray:
    """A number for each cell, equal where `key` of the cells is."""
    codes, values = pd.factorize(column)
    return pd.factorize(values.map(key))[0][codes]


def _trials(folder: Path, images: ImageFolder, dropped: Counter[str]) -> list[Trial]:
    table = _rows(folder / "fixations.csv", list(COLUMNS), dropped)
    points = np.stack([table.numbers("x"), table.numbers("y")], 1)
    image = table.text("image")
    subject = table.text("subject", "")
    task = table.text("task", "")
    keys = {
        "image": _same(image, lambda name: images.find(name) or name),
        "subject": _same(subject, str.casefold),
        "task": _same(task, clean_task),
        "trial": _same(table.text("trial", ""), str.casefold),
    }
    targets, ended = _targets(folder, images), table.flags("ended", True)
    names, subjects, tasks = image.to_numpy(), subject.to_numpy(), task.to_numpy()
    groups = pd.DataFrame(keys).groupby(list(keys), sort=False).ngroup().to_numpy()
    order = groups.argsort(kind="stable")
    trials = table.text("trial", "").to_numpy()
    times = {name: table.numbers(name) for name in ("duration", "onset") if table.find(name)}
    own = {h: table.text(h).to_numpy() for h in table.frame if column_key(h) not in COLUMNS}

    def target(name: str, task: str) -> Box | None:
        return targets.get((images.find(name), clean_task(task))) if targets else None

    return [
        Trial(
            names[rows[0]],
            points[rows],
            subjects[rows[0]].casefold(),
            tasks[rows[0]],
            ended=bool(ended[rows[-1]]),
            target=target(names[rows[0]], tasks[rows[0]]),
            trial=trials[rows[0]],
            durations=times["duration"][rows] if "duration" in times else None,
            onsets=times["onset"][rows] if "onset" in times else None,
            columns={name: texts[rows] for name, texts in own.items()},
        )
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        if len(rows)
    ]


def _targets(folder: Path, images: Names) -> dict[tuple[str | None, str], Box]:
    if not (folder / "targets.csv").is_file():
        return {}
    table = read_table(folder / "targets.csv", ["image", "task", "x", "y", "width", "height"])
    keys = zip(
        map(images.find, table.text("image")), map(clean_task, table.text("task", "")), strict=True
    )
    boxes = np.stack([table.numbers(name) for name in ("x", "y", "width", "height")], 1)
    for line in table.frame.index[np.isnan(boxes).any(1)]:
        raise ZooError(f"{table.path}, line {line}: a box needs x, y, width and height.")
    return {
        key: (x, y, x + w, y + h) for key, (x, y, w, h) in zip(keys, boxes.tolist(), strict=True)
    }


def _maps(folder: Path, dropped: Counter[str]) -> list[MapFile]:
    table, files = _rows(folder / "maps.csv", ["map"], dropped), ImageFolder(folder)
    rows = zip(table.text("image"), table.text("map"), table.text("task", ""), strict=True)
    return [MapFile(image, folder / (files.find(name) or name), task) for image, name, task in rows]
