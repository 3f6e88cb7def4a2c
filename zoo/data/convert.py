"""From eye trackers' exports to a dataset in the zoo's own layout."""

import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

from zoo.data.collect import MAX_FIXATIONS, for_each_file
from zoo.data.conversion.plain import PlainTable
from zoo.data.conversion.reading import read_file
from zoo.data.conversion.recording import Recording, to_recording
from zoo.data.conversion.rows import as_first_spelled, codes
from zoo.data.conversion.setup import Detection, Job, Setup
from zoo.data.conversion.viewers import of_one_eye, viewer_names
from zoo.data.exports import Export
from zoo.data.images import check_decodes
from zoo.data.layout import COLUMNS, FACTS_FILE, FIXATIONS_FILE, Facts
from zoo.data.names import ImageFolder
from zoo.data.objections import objections
from zoo.data.tables import column_key
from zoo.errors import ZooError, listing
from zoo.io.csv_text import frame_to_csv
from zoo.io.files import new_folder, refuse_taken, write_text
from zoo.registry import catalog

__all__ = ["Converted", "Detection", "Setup", "convert"]

log = logging.getLogger("zoo")
WRITTEN = ["image", "subject", "task", "trial", "x", "y", "duration", "onset"]


@dataclass(frozen=True)
class Converted:
    """`formats`, `columns` and `frames` say how each file was read."""

    out: str
    images: int
    viewers: int
    scanpaths: int
    fixations: int
    dropped: dict[str, int]
    formats: dict[str, str]
    columns: dict[str, dict[str, str]]
    frames: dict[str, str]
    objections: list[str]


def convert(
    files: Sequence[Path],
    setup: Setup,
    out: Path,
    tasks: Sequence[str] = (),
    images: Sequence[str] = (),
    subjects: Sequence[str] = (),
) -> Converted:
    """`tasks`, `images` and `subjects` each have one for all files, one for each, or none."""
    refuse_taken(out)
    jobs = _jobs(files, {"task": tasks, "image": images, "subject": subjects})
    folder, exports, dropped = ImageFolder(setup.images), _exports(), Counter[str]()
    read = {
        str(job.path): to_recording(read_file(job, setup, exports, folder, dropped), setup, folder)
        for job in jobs
    }
    rows, kept = _together(list(read.values()), setup)
    rows, off_image = _usable(rows, setup, dropped)
    rows["trial"] = codes(rows.file, rows.viewing) + 1
    _check_lengths(rows, files)
    _write(out, rows[WRITTEN].join(kept), folder, Facts(off_image=off_image))
    return Converted(
        str(out),
        rows.image.nunique(),
        rows.subject.nunique(),
        rows.trial.nunique(),
        len(rows),
        dict(+dropped),
        {path: recording.format for path, recording in read.items()},
        {path: recording.headers for path, recording in read.items()},
        {path: recording.frame for path, recording in read.items()},
        objections(rows, off_image),
    )


def _jobs(files: Sequence[Path], given: dict[str, Sequence[str]]) -> list[Job]:
    if wrong := [name for name, values in given.items() if len(values) not in (0, 1, len(files))]:
        raise ZooError(f"Give one --{wrong[0]} for all files, or one for each of the {len(files)}.")
    if len({file.resolve() for file in files}) < len(files):
        raise ZooError("A file is named twice, and its fixations would count twice.")
    task, image, subject = (
        [values[n % len(values)] if values else None for n in range(len(files))]
        for values in given.values()
    )
    alone = len(files) == 1
    return [Job(*parts, alone) for parts in zip(files, task, image, subject, strict=True)]


def _exports() -> dict[str, Export]:
    """In the order of trial. A plugin's come first, and hide any built-in one of the same name."""
    exports: dict[str, Export] = {}
    for entry in sorted(catalog().entries("export"), key=lambda e: e.owner == catalog().builtin):
        try:
            exports.setdefault(entry.name, entry.load()())
        except ZooError as error:
            log.warning("%s", error)
    return exports | {"table": PlainTable()}


def _together(recordings: list[Recording], setup: Setup) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All files' rows, each with its viewer, and the user's kept columns for them."""
    unnamed = [recording.unnamed for recording in recordings if recording.unnamed]
    names = iter(viewer_names(unnamed, setup.subject_from))
    parts = [r.rows.assign(subject=next(names)) if r.unnamed else r.rows for r in recordings]
    rows = pd.concat([part.assign(file=n) for n, part in enumerate(parts)], ignore_index=True)
    rows["subject"] = pd.Series(as_first_spelled(rows.subject), dtype=object)
    # The files may spell a kept column differently. The first one's spelling is written.
    headers = [_kept_name(header) for header in recordings[0].kept]
    kept = pd.concat([r.kept.set_axis(headers, axis=1) for r in recordings], ignore_index=True)
    return rows, kept


def _kept_name(header: str) -> str:
    """A kept column must not be read back as one of the layout's own, unless it is `ended`."""
    return f"source_{header}" if column_key(header) in set(COLUMNS) - {"ended"} else header


def _usable(
    rows: pd.DataFrame, setup: Setup, dropped: Counter[str]
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The fixations to write, and how many of each viewer's were off their image."""
    reasons = {
        "the other eye": ~of_one_eye(rows, setup.eye),
        "no image shown": rows.image == "",
        "off the image": rows.off,
        "missing coordinates": rows.x.isna(),
    }
    left, off_image = pd.Series(True, rows.index), Counter[str]()
    for reason, applies in reasons.items():
        dropped[reason] += int((left & applies).sum())
        if reason == "off the image":
            off_image.update(rows.subject[left & applies])
        left &= ~applies
    if not left.any():
        why = listing(f"{reason} ({count:,})" for reason, count in (+dropped).items())
        raise ZooError(f"There is no fixation with coordinates on an image. Dropped: {why}.")
    return rows[left].copy(), dict(off_image)


def _check_lengths(rows: pd.DataFrame, files: Sequence[Path]) -> None:
    lengths = rows.trial.value_counts()
    if lengths.iloc[0] > MAX_FIXATIONS:
        first = rows[rows.trial == lengths.index[0]].iloc[0]
        raise ZooError(
            f"{files[first.file]}: one viewing of {first.image} has {lengths.iloc[0]:,} rows, over "
            f"the limit of {MAX_FIXATIONS:,} fixations. Tell viewings apart with --column "
            "subject=NAME or trial=NAME. If the rows are gaze samples, add --detect."
        )


def _write(out: Path, rows: pd.DataFrame, images: ImageFolder, facts: Facts) -> None:
    names = sorted(rows.image.unique())
    for_each_file(check_decodes, [images.root / name for name in names])
    with new_folder(out) as draft:
        for name in names:
            (draft / "images" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(images.root / name, draft / "images" / name)
        write_text(draft / FIXATIONS_FILE, frame_to_csv(rows))
        if stated := facts.model_dump(exclude_defaults=True):
            write_text(draft / FACTS_FILE, yaml.safe_dump(stated, allow_unicode=True))
