"""One file's rows, made fixations in pixels of their images."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.conversion import fixations, samples
from zoo.data.conversion.frames import Frame, frame_of, origin_of
from zoo.data.conversion.reading import Reading
from zoo.data.conversion.rows import codes, of_fixations, to_rows
from zoo.data.conversion.setup import Setup
from zoo.data.conversion.stimuli import find_images, only_image, sizes_of
from zoo.data.conversion.viewers import Unnamed, refuse_hidden_viewers
from zoo.data.conversion.viewings import in_viewings, trial_onsets
from zoo.data.names import ImageFolder
from zoo.data.records import clean_task
from zoo.data.screen import into_boxes
from zoo.errors import ZooError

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


def to_recording(reading: Reading, setup: Setup, images: ImageFolder) -> Recording:
    job, table = reading.job, reading.table
    rows, image_from = _labelled(_gaze(reading, setup), reading, setup, images)
    sizes = sizes_of(rows.image, images)
    frame = frame_of(
        job.path, reading.units, reading.boxes(rows.row.to_numpy(), sizes), sizes, setup
    )
    rows = _in_frame(rows, frame)
    if setup.detect and reading.detecting:
        rows = samples.detected(job.path, rows, _sample_times(rows, reading), setup.detect)
    else:
        rows = _fixations(rows, reading, setup)
    rows = rows.iloc[rows.row.groupby(rows.viewing).transform("min").argsort(kind="stable")]
    kept = {table.header(name): table.text(name).to_numpy()[rows.row] for name in setup.keep}
    unnamed = Unnamed(job.path, reading.export.subject(table), image_from, (job.task, job.image))
    return Recording(
        reading.format,
        reading.headers,
        frame.description,
        _on_images(rows, frame, sizes),
        pd.DataFrame(kept, range(len(rows)), dtype=object),
        None if job.subject or "subject" in reading.headers else unnamed,
    )


def _gaze(reading: Reading, setup: Setup) -> pd.DataFrame:
    """The samples to detect fixations in, or else the rows of the tracker's own."""
    centred = "centre" in (origin_of(reading.units, setup) or "")
    every = to_rows(reading.table, reading.headers, centred)
    rows = every if reading.detecting else of_fixations(reading.table, reading.headers, every)
    if reading.raw and not reading.detecting and len(every) and rows.fixation.isna().all():
        raise samples.samples_refusal(reading.job.path, _sample_times(every, reading))
    if rows.empty:
        kind = "gaze samples" if reading.detecting else "fixations"
        used = (f"'{reading.headers[n]}'" for n in ("x", "event") if n in reading.headers)
        raise ZooError(f"{reading.job.path} has no {kind}, going by {' and '.join(used)}.")
    return rows


def _labelled(
    rows: pd.DataFrame, reading: Reading, setup: Setup, images: ImageFolder
) -> tuple[pd.DataFrame, str]:
    """With images and what the user gave, together by `person`: one eye of a viewer in a trial."""
    job, table = reading.job, reading.table
    if "image" in reading.headers:
        names, image_from = table.text(reading.headers["image"]).iloc[rows.row], ""
        shown, image = find_images(names, job, images, setup.skip_missing)
    else:
        only, image_from = only_image(table, reading.export, job, images)
        shown = image = np.full(len(rows), only, object)
    labels = {"shown": shown, "image": image, "subject": job.subject or rows.subject}
    labels["task"] = rows.task if job.task is None else clean_task(job.task)
    rows = rows.assign(**{n: pd.Series(cells, rows.index, object) for n, cells in labels.items()})
    rows["person"] = codes(rows.subject, rows.trial, rows.eye)
    if not rows.person.is_monotonic_increasing:
        rows = rows.sort_values("person", kind="stable")
    return fixations.without_interruptions(rows), image_from


def _in_frame(rows: pd.DataFrame, frame: Frame) -> pd.DataFrame:
    """In the frame's pixels. The index becomes the row's place in the frame's arrays."""
    x, y = frame.pixels(rows[["x", "y"]].to_numpy()).T
    return rows.reset_index(drop=True).assign(x=x, y=y, across=frame.extents[:, 0])


def _sample_times(rows: pd.DataFrame, reading: Reading) -> np.ndarray:
    """In milliseconds, if these rows are samples."""
    clock = "time" if "time" in reading.headers else "onset"
    return rows[clock].to_numpy() * samples.sample_unit(rows[clock], reading.headers.get(clock, ""))


def _fixations(rows: pd.DataFrame, reading: Reading, setup: Setup) -> pd.DataFrame:
    """A row for each fixation, with its `viewing`."""
    path, export, headers = reading.job.path, reading.export, reading.headers
    new = fixations.fixation_starts(rows)
    if new.mean() > 0.5 and samples.look_like_samples(rows, times := _sample_times(rows, reading)):
        raise samples.samples_refusal(path, times)
    joined = fixations.joined(path, rows, new, "mean" if reading.raw else export.position)
    timed = fixations.in_milliseconds(joined, rows, headers, export)
    if reading.may_hide_viewers:
        used = [*headers.values(), *map(reading.table.header, setup.keep)]
        refuse_hidden_viewers(reading.table, used, timed)
    ordered = in_viewings(path, timed)
    return ordered.assign(onset=trial_onsets(ordered))


def _on_images(rows: pd.DataFrame, frame: Frame, sizes: np.ndarray) -> pd.DataFrame:
    places, points = rows.index.to_numpy(), rows[["x", "y"]].to_numpy()
    frame.check(points, places)
    sizes = sizes[places]
    points = into_boxes(points, frame.boxes[places], sizes).round(2)
    on_images = rows[LABELS].assign(
        x=points[:, 0],
        y=points[:, 1],
        duration=rows.duration.round(3),
        onset=rows.onset.round(3),
        off=rows.off | ((points < 0) | (points >= sizes)).any(1),
        width=sizes[:, 0],
        height=sizes[:, 1],
    )
    return on_images.reset_index(drop=True)
