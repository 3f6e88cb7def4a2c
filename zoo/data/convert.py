"""From eye trackers' exports to a dataset in the zoo's own layout."""

import logging
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.collect import for_each_file, on_image
from zoo.data.exports import FIELDS, Export, Units
from zoo.data.images import SUFFIXES, image_size
from zoo.data.names import ImageFolder
from zoo.data.records import clean_task
from zoo.data.screen import Screen
from zoo.data.sources import check_images, open_dataset
from zoo.data.tables import Table, read_table
from zoo.errors import ZooError, listing, unknown
from zoo.io.csv_text import to_csv
from zoo.io.files import new_folder, refuse_taken, write_text
from zoo.registry import catalog

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Setup:
    """What the user tells about the recordings."""

    images: Path
    screen: str | None = None
    placement: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    fractions: bool = False  # For a plain table: x and y run from 0 to 1.
    skip_missing: bool = False


@dataclass(frozen=True)
class Converted:
    out: str
    images: int
    scanpaths: int
    fixations: int
    dropped: dict[str, int]
    formats: dict[str, str]


def convert(files: Sequence[Path], setup: Setup, out: Path, tasks: Sequence[str] = ()) -> Converted:
    """`tasks` has one for all files or one for each. Without it, a `task` column is used if any."""
    refuse_taken(out)
    for name in setup.columns.keys() - set(FIELDS):
        raise unknown("field", name, FIELDS)
    if len(tasks) not in (0, 1, len(files)):
        raise ZooError(f"Give one --task for all files, or one for each of the {len(files)}.")
    if len({file.resolve() for file in files}) < len(files):
        raise ZooError("A file is named twice, and its fixations would count twice.")
    exports = {name: cls() for name, cls in catalog().usable("export").items()} | {
        "table": Export()
    }
    headers = [h for e in exports.values() for hs in (e.signature, *e.columns.values()) for h in hs]
    images = ImageFolder(setup.images)
    dropped = Counter[str]()
    frames = []
    formats = {}
    for index, file in enumerate(files):
        table = read_table(file, [*headers, *FIELDS, *setup.columns.values()])
        name = next((n for n, e in exports.items() if table.find(*e.signature)), "table")
        frame = _fixations(table, exports[name], setup, images, dropped)
        if tasks:
            frame["task"] = tasks[index % len(tasks)]
        frames.append(frame.assign(file=index))
        formats[str(file)] = name
    rows = pd.concat(frames, ignore_index=True)
    rows["task"] = rows.task.map({task: clean_task(task) for task in set(rows.task)})
    rows["trial"] = rows.groupby(["file", "viewing"], sort=False).ngroup() + 1
    with new_folder(out) as draft:
        for image in set(rows.image):
            (draft / "images" / image).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(images.root / image, draft / "images" / image)
        order = ["image", "subject", "task", "trial", "x", "y", "duration"]
        write_text(draft / "fixations.csv", to_csv(order, rows[order].to_numpy(object).tolist()))
        check_images(open_dataset(draft).cases)
    counts = rows.image.nunique(), rows.trial.nunique(), len(rows)
    return Converted(str(out), *counts, dict(+dropped), formats)


def _headers(table: Table, export: Export, setup: Setup, images: ImageFolder) -> dict[str, str]:
    """The column that holds each field that this file has."""
    headers = {}
    for name in FIELDS:
        usual = [*export.columns.get(name, ()), *([] if name == "fixation" else [name])]
        if name == "image":  # Of a medium's name and a stimulus's, take the one that names files.
            usual.sort(
                key=lambda header: not any(map(images.matching, set(table.text(header, ""))))
            )
        if name in setup.columns:
            headers[name] = table.header(setup.columns[name])
        elif found := table.find(*usual):
            headers[name] = found
        elif name in ("x", "y"):
            table.header(usual[0], f"Name the one that holds it with --column {name}=NAME. ")
    return headers


def _fixations(
    table: Table, export: Export, setup: Setup, images: ImageFolder, dropped: Counter[str]
) -> pd.DataFrame:
    headers = _headers(table, export, setup, images)
    on_screen = setup.screen or setup.placement
    units = export.units(table, headers["x"]) or Units(
        "screen" if on_screen else "image", setup.fractions
    )
    screen = _screen(table, setup) if units.of == "screen" else None
    if not export.signature and screen is None:
        log.info("%s: with no --screen, x and y are taken to be on the image itself.", table.path)
    table = export.fixations(table, dropped)
    rows = _named(table, export, headers, images)
    if "fixation" in headers:
        rows = rows.groupby(["viewing", "fixation"], sort=False, as_index=False).last()
    rows = _with_images(table, rows, images, setup.skip_missing, dropped)
    names = sorted(set(rows.image))
    known = dict(
        zip(names, for_each_file(image_size, [images.root / n for n in names]), strict=True)
    )
    sizes = np.array([known[name] for name in rows.image])
    points = rows[["x", "y"]].to_numpy()
    if units.fractions:
        points = points * (screen.size if screen else sizes)
    elif screen and len(points) > 1 and 0 < np.nanmax(np.abs(points), initial=0) < 2:
        raise ZooError(f"{table.path} seems to hold fractions of the screen. Add --fractions.")
    points = np.round(screen.to_image(points, sizes) if screen else points, 2)
    hint = f"Check --screen and --placement for {table.path}."
    kept = on_image(points, sizes, dropped, hint)
    if not kept.any():
        raise ZooError(f"{table.path} has no fixation with coordinates on an image.")
    return rows.assign(x=points[:, 0], y=points[:, 1])[kept]


def _screen(table: Table, setup: Setup) -> Screen:
    if setup.screen is None or setup.placement is None:
        raise ZooError(
            f"{table.path} has screen coordinates. Say how large the screen was with --screen WxH, "
            "and how the image lay on it with --placement fit, center or stretch."
        )
    return Screen.parse(setup.screen, setup.placement)


def _named(
    table: Table, export: Export, headers: dict[str, str], images: ImageFolder
) -> pd.DataFrame:
    """The fields under their own names, and a number for each viewing of an image."""
    if "image" not in headers and len(images.exact) != 1:
        hint = f"{images.root} has {len(images.exact)} images: use --column image=NAME. "
        table.header("image", hint)
    defaults = {
        "image": min(images.exact, default=""),
        "subject": export.subject(table),
        "trial": "",
        "task": "",
    }
    texts = {n: table.text(headers[n]) if n in headers else value for n, value in defaults.items()}
    numbers = {
        n: table.numbers(headers[n]) if n in headers else np.nan for n in ("x", "y", "duration")
    }
    rows = pd.DataFrame(texts | numbers, index=table.frame.index)
    rows["duration"] = (rows.duration * export.milliseconds).round(3)
    if "fixation" in headers:
        rows["fixation"] = table.text(headers["fixation"])
        # A row for an event, such as a key press, may name no image in the midst of a fixation.
        named = rows.image != ""
        rows = rows[
            named | ~named.groupby([rows.subject, rows.trial, rows.fixation]).transform("any")
        ]
    shown = rows[list(defaults)].apply(lambda column: column.astype(str).str.casefold())
    if "trial" not in headers or "fixation" in headers:
        # With no trial numbers to go by, an image that a viewer comes back to is a new viewing.
        person = [shown.subject, shown.trial]
        shown["run"] = (shown.image != shown.image.groupby(person).shift()).groupby(person).cumsum()
    return rows.assign(viewing=shown.groupby(list(shown), sort=False).ngroup())


def _with_images(
    table: Table, rows: pd.DataFrame, images: ImageFolder, skip_missing: bool, dropped: Counter[str]
) -> pd.DataFrame:
    """Fixations on screens that are no image, such as a calibration, are dropped."""
    if rows.empty:
        raise ZooError(f"{table.path} has no fixations.")
    found = {name: images.find(name) for name in dict.fromkeys(rows.image)}
    absent = [name for name, file in found.items() if file is None]
    files = [name for name in absent if name.lower().endswith(SUFFIXES)]
    if (files and not skip_missing) or len(absent) == len(found):
        raise ZooError(
            f"{table.path} names images that are missing from {images.root}: "
            f"{listing(map(repr, files or absent))}. Add them, or drop them with --skip-missing."
        )
    if named := list(filter(None, absent)):
        log.warning(
            "%s: no image for %s, so those fixations are dropped.", table.path, listing(named)
        )
    rows = rows.assign(image=rows.image.map(found))
    dropped["no image shown"] += int(rows.image.isna().sum())
    return rows[rows.image.notna()]
