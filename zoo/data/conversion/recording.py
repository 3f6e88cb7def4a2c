"""One file, from its bytes to fixations in pixels of their images."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.conversion import columns, fixations, samples
from zoo.data.conversion.frames import Frame, frame_of, origin_of
from zoo.data.conversion.plain import PlainTable
from zoo.data.conversion.rows import codes, of_fixations, to_rows
from zoo.data.conversion.setup import Job, Setup
from zoo.data.conversion.stimuli import find_images, only_image, sizes_of
from zoo.data.conversion.viewers import Unnamed, refuse_hidden_viewers
from zoo.data.conversion.viewings import in_viewings, trial_onsets
from zoo.data.exports import Export, Request, Units
from zoo.data.names import ImageFolder
from zoo.data.records import clean_task
from zoo.data.screen import into_boxes
from zoo.data.tables import Table, TableFile
from zoo.errors import ZooError

log = logging.getLogger("zoo")
LABELS = ["subject", "trial", "task", "eye", "shown", "image", "viewing"]


@dataclass(frozen=True)
class Recording:
    """`rows` has `LABELS`, x, y, duration, onset, `off`, and the image's width and height."""

    format: str
    headers: dict[str, str]
    frame: str
    rows: pd.DataFrame
    kept: pd.DataFrame  # The user's own columns, for the same rows.
    unnamed: Unnamed | None  # Where the viewer is yet to be named.


def read_recording(
    job: Job,
    setup: Setup,
    exports: Mapping[str, Export],
    images: ImageFolder,
    dropped: Counter[str],
) -> Recording:
    name, table = _read(job, setup, exports, images)
    export = exports[name]
    headers = columns.choose(table, export, setup, job, images)
    units = export.units(table, headers["x"])
    raw = columns.holds_samples(export, headers["x"])
    detecting = setup.detect is not None and (raw or not export.samples)
    if setup.detect and not detecting:
        log.info("%s holds no samples, so the tracker's own fixations are used.", job.path)
    table = export.tracked(table) if raw else table
    table = table if detecting else export.fixations(table, dropped)

    rows = to_rows(table, headers, centred="centre" in (origin_of(units, setup) or ""))
    rows = rows if detecting else of_fixations(table, headers, rows)
    if rows.empty:
        raise ZooError(f"{job.path} has no {'gaze samples' if detecting else 'fixations'}.")
    if raw and not detecting and rows.fixation.isna().all():
        raise samples.samples_refusal(job.path, _sample_times(rows, headers))
    rows, image_from = _labelled(rows, table, export, headers, job, setup, images)

    sizes = sizes_of(rows.image, images)
    frame = _frame(table.take(rows.row.to_numpy()), export, headers, units, sizes, setup)
    rows = _in_frame(rows, frame)
    if setup.detect and detecting:
        rows = samples.detected(job.path, rows, _sample_times(rows, headers), setup.detect)
    else:
        rows = _fixations(rows, headers, export, job, raw)
        if isinstance(export, PlainTable) and _may_hide_viewers(headers, job):
            refuse_hidden_viewers(table, [*headers.values(), *map(table.header, setup.keep)], rows)
        rows = in_viewings(job.path, rows)
        rows["onset"] = trial_onsets(rows)
    rows = rows.iloc[rows.row.groupby(rows.viewing).transform("min").argsort(kind="stable")]

    kept = {table.header(name): table.text(name).to_numpy()[rows.row] for name in setup.keep}
    unnamed = Unnamed(job.path, export.subject(table), image_from, (job.task, job.image))
    return Recording(
        name,
        headers,
        frame.description,
        _on_images(rows, frame, sizes),
        pd.DataFrame(kept, range(len(rows)), dtype=object),
        None if job.subject or "subject" in headers else unnamed,
    )


def _read(
    job: Job, setup: Setup, exports: Mapping[str, Export], images: ImageFolder
) -> tuple[str, Table]:
    """The first export that knows the file, and the columns that may be of use."""
    file = TableFile(job.path)
    name = next(name for name, export in exports.items() if export.matches(file))
    export = exports[name]
    plain = isinstance(export, PlainTable)

    def further(head: Table) -> list[str]:
        if plain and job.alone and not head.find(*export.columns["subject"]):
            return head.headers  # One of them may be the viewer.
        return columns.image_columns(head, images)

    named = setup.columns.get("x"), setup.columns.get("image")
    table = export.read(
        file, Request(columns.wanted(export, setup), bool(setup.detect), *named, further)
    )
    subjects = () if plain else export.columns.get("subject", ())
    noted = {header: table.note(header) for header in subjects if not table.find(header)}
    return name, table.with_columns({header: note for header, note in noted.items() if note})


def _may_hide_viewers(headers: Mapping[str, str], job: Job) -> bool:
    return job.alone and not job.subject and "subject" not in headers


def _labelled(
    rows: pd.DataFrame,
    table: Table,
    export: Export,
    headers: Mapping[str, str],
    job: Job,
    setup: Setup,
    images: ImageFolder,
) -> tuple[pd.DataFrame, str]:
    """With images and what the user gave, together by `person`: one eye of a viewer in a trial."""
    if "image" in headers:
        names, image_from = table.text(headers["image"]).iloc[rows.row], ""
        shown, image = find_images(names, job, images, setup.skip_missing)
    else:
        only, image_from = only_image(table, export, job, images)
        shown = image = np.full(len(rows), only, object)
    labels = {"shown": shown, "image": image, "subject": job.subject or rows.subject}
    labels["task"] = rows.task if job.task is None else clean_task(job.task)
    rows = rows.assign(**{n: pd.Series(cells, rows.index, object) for n, cells in labels.items()})
    rows["person"] = codes(rows.subject, rows.trial, rows.eye)
    return fixations.without_interruptions(rows.sort_values("person", kind="stable")), image_from


def _frame(
    table: Table,
    export: Export,
    headers: Mapping[str, str],
    units: Units | None,
    sizes: np.ndarray,
    setup: Setup,
) -> Frame:
    """A file's boxes are those of the images that it names itself, not of a user's column."""
    own = [table.find(name) for name in export.columns.get("image", ())]
    placed = units and not units.fractions and headers.get("image") in (None, *own)
    boxes = export.boxes(table, units, sizes) if units and placed else None
    return frame_of(table.path, units, boxes, sizes, setup)


def _in_frame(rows: pd.DataFrame, frame: Frame) -> pd.DataFrame:
    """In the frame's pixels. The index becomes the row's place in the frame's arrays."""
    rows = rows.reset_index(drop=True)
    x, y = frame.pixels(rows[["x", "y"]].to_numpy(), rows.index.to_numpy()).T
    return rows.assign(x=x, y=y, across=frame.extents[:, 0])


def _sample_times(rows: pd.DataFrame, headers: Mapping[str, str]) -> np.ndarray:
    if "time" not in headers:
        rows, headers = rows.assign(time=rows.onset), {"time": headers.get("onset", "")}
    return rows.time.to_numpy() * samples.sample_unit(rows, headers)


def _fixations(
    rows: pd.DataFrame, headers: Mapping[str, str], export: Export, job: Job, raw: bool
) -> pd.DataFrame:
    new = fixations.fixation_starts(rows)
    if new.mean() > 0.5 and not export.samples:
        times = _sample_times(rows, headers)
        if samples.look_like_samples(rows, times):
            raise samples.samples_refusal(job.path, times)
    joined = fixations.joined(job.path, rows, new, "mean" if raw else export.position)
    return fixations.in_milliseconds(joined, rows, headers, export)


def _on_images(rows: pd.DataFrame, frame: Frame, sizes: np.ndarray) -> pd.DataFrame:
    places, points = rows.index.to_numpy(), rows[["x", "y"]].to_numpy()
    frame.check(points, places)
    points = into_boxes(points, frame.boxes[places], sizes[places]).round(2)
    off = rows.off | ((points < 0) | (points >= sizes[places])).any(1)
    numbers = {"x": points[:, 0], "y": points[:, 1], "off": off}
    numbers |= {"width": sizes[places, 0], "height": sizes[places, 1]}
    numbers |= {name: rows[name].round(3) for name in ("duration", "onset")}
    return rows[LABELS].assign(**numbers).reset_index(drop=True)
