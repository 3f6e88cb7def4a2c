"""The zoo's own layout: `images/`, with `fixations.csv` or `maps.csv` or both."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.config.record import parse
from zoo.data.collect import MapFile, Trial, collect
from zoo.data.conversion.rows import as_first_spelled, codes, each_distinct, starts
from zoo.data.layout import COLUMNS, FACTS_FILE, FIXATIONS_FILE, Facts
from zoo.data.names import ImageFolder
from zoo.data.numbers import likely_unit
from zoo.data.partition import read_parts
from zoo.data.records import Dataset, clean_task
from zoo.data.tables import Table, column_key, read_table
from zoo.errors import ZooError
from zoo.io.documents import read_yaml
from zoo_plugins.readers.own_targets import with_targets

log = logging.getLogger("zoo")


class Own:
    def matches(self, path: Path) -> bool:
        return any((path / name).is_file() for name in (FIXATIONS_FILE, "maps.csv"))

    def read(self, path: Path, branch: str | None) -> Dataset:
        images, facts, dropped = ImageFolder(path / "images"), _facts(path), Counter[str]()
        fixations, targets, parts = (
            path / n for n in (FIXATIONS_FILE, "targets.csv", "partition.csv")
        )
        trials = _trials(fixations, images, facts, dropped) if fixations.is_file() else []
        dataset = collect(
            path.resolve().name,
            images,
            with_targets(trials, targets, images) if trials and targets.is_file() else trials,
            _maps(path, dropped) if (path / "maps.csv").is_file() else [],
            labels=path / "labels",
            dropped=dropped,
            parts=read_parts(parts) if parts.is_file() else (),
            seconds=facts.seconds,
        )
        return replace(dataset, off_image=dataset.off_image + Counter(facts.off_image))


def _facts(folder: Path) -> Facts:
    file = folder / FACTS_FILE
    return parse(Facts, read_yaml(file) or {}, str(file)) if file.is_file() else Facts()


def _named(table: Table, dropped: Counter[str]) -> Table:
    named = table.text("image") != ""
    dropped["no image name"] += int((~named).sum())
    return table.where(named)


def _trials(path: Path, images: ImageFolder, facts: Facts, dropped: Counter[str]) -> list[Trial]:
    table = _named(read_table(path, COLUMNS, others=True), dropped)
    names = each_distinct(table.text("image"), lambda name: images.find(name) or name)
    subjects, trials = (as_first_spelled(table.text(name, "")) for name in ("subject", "trial"))
    tasks = each_distinct(table.text("task", ""), clean_task)
    groups = codes(names, subjects, tasks, trials)
    order = _order(table, groups)
    table = table.take(order)
    points = np.stack([table.numbers("x"), table.numbers("y")], 1)
    durations, onsets = _times(table)
    ended, own = table.flags("ended", True), _own_columns(table)
    firsts = np.flatnonzero(starts(groups[order])).tolist()
    return [
        Trial(
            names[row],
            points[rows],
            subjects[row],
            tasks[row],
            has_start=facts.recorded_start,
            ended=bool(ended[rows.stop - 1]),
            trial=trials[row],
            durations=None if durations is None else durations[rows],
            onsets=None if onsets is None else onsets[rows],
            columns={header: texts[rows] for header, texts in own.items()},
        )
        for row, rows in zip(
            order[firsts], map(slice, firsts, [*firsts[1:], len(order)]), strict=True
        )
    ]


def _order(table: Table, groups: np.ndarray) -> np.ndarray:
    """Trial by trial: by `fixation` if that numbers each one's rows, and else as in the file."""
    try:
        numbers = table.any_numbers("fixation")
    except ZooError:
        return groups.argsort(kind="stable")
    usable = np.isfinite(numbers).all() and not pd.Series(codes(groups, numbers)).duplicated().any()
    return np.lexsort((numbers, groups)) if usable else groups.argsort(kind="stable")


def _times(table: Table) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Durations and onsets in milliseconds, or None for a column that is absent or empty."""
    durations, onsets = table.any_numbers("duration"), table.any_numbers("onset")
    if (unit := likely_unit(durations)) != 1:
        log.warning("%s: durations are read as units of %g ms, by their size.", table.path, unit)
    durations = np.where(durations > 0, durations * unit, np.nan)
    return (
        durations if np.isfinite(durations).any() else None,
        onsets * unit if np.isfinite(onsets).any() else None,
    )


def _own_columns(table: Table) -> dict[str, np.ndarray]:
    """The user's further columns. Those that share a name cannot be told apart."""
    keys = table.frame.columns.map(column_key)
    own = table.frame.columns[~keys.duplicated(keep=False) & ~keys.isin(COLUMNS)]
    return {header: table.text(header).to_numpy() for header in own}


def _maps(folder: Path, dropped: Counter[str]) -> list[MapFile]:
    table = _named(read_table(folder / "maps.csv", ["image", "task", "map"]), dropped)
    files = ImageFolder(folder)
    rows = zip(table.text("image"), table.text("map"), table.text("task", ""), strict=True)
    return [MapFile(image, folder / (files.find(name) or name), task) for image, name, task in rows]
