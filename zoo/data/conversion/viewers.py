"""Telling viewers apart where no column does, and keeping one eye of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.conversion.rows import codes, starts
from zoo.data.tables import Table
from zoo.errors import ZooError, listing

SHORTEST_BLOCK = 3  # Rows. Shorter runs of a value are rather areas of interest than viewers.


@dataclass(frozen=True)
class Unnamed:
    """A file with no column for its viewer."""

    path: Path
    name: str  # The viewer, by the file's name.
    image_from: str  # `file` or `folder`, if its name is the image's.
    shows: tuple[str | None, str | None]  # The task and the image that the user gave it.


def viewer_names(files: Sequence[Unnamed], source: str | None) -> list[str]:
    """By the files' names, or by their folders' where the files are all named alike."""
    names, folders = [file.name for file in files], _folder_names([file.path for file in files])
    places = [(folder, f.name, f.shows) for folder, f in zip(folders, files, strict=True)]
    counts = Counter(places)
    if twice := [f.path for f, place in zip(files, places, strict=True) if counts[place] > 1]:
        raise ZooError(
            f"These files seem to be one recording, which would count twice: {listing(twice)}. "
            "Convert one of them, or give each its --subject."
        )
    return folders if (source or _source(files, folders)) == "folder" else names


def _source(files: Sequence[Unnamed], folders: list[str]) -> str:
    names, told = {file.name for file in files}, {file.image_from for file in files}
    if len(files) < 2 or told == {"folder"}:
        return "file"
    if told == {"file"} or (len(names) == 1 and len(set(folders)) > 1):
        return "folder"
    if len({(file.name, file.shows[0]) for file in files}) == len(files):
        return "file"
    raise ZooError(
        "The files have no column for the viewer, and their names recur in several folders. "
        "Say which names the viewer with --subject-from file or --subject-from folder."
    )


def _folder_names(paths: Sequence[Path]) -> list[str]:
    """Each file's folders, less those that all of them begin or end with."""
    parts = [path.absolute().parent.parts for path in paths]
    if len(set(parts)) < 2:
        return [path.absolute().parent.name for path in paths]
    inner = [folders[_shared(parts) :] for folders in parts]
    shared = _shared([folders[::-1] for folders in inner])
    return ["/".join(folders[: len(folders) - shared]) or "." for folders in inner]


def _shared(paths: list[tuple[str, ...]]) -> int:
    """How many parts all `paths` begin with."""
    differing = (n for n, parts in enumerate(zip(*paths, strict=False)) if len(set(parts)) > 1)
    return next(differing, min(map(len, paths)))


def refuse_hidden_viewers(table: Table, used: list[str], rows: pd.DataFrame) -> None:
    """A column that cuts most images' rows into blocks is probably the viewer, by another name."""
    shown = codes(rows.shown, rows.trial, rows.task, rows.eye)
    order = shown.argsort(kind="stable")
    for header in table.frame.columns.drop_duplicates(keep=False).difference(used):
        values = codes(table.frame[header].to_numpy()[rows.row.to_numpy()])
        blocks = starts(shown[order], values[order]).sum()
        unbroken = blocks == codes(shown, values).max() + 1
        if unbroken and 1.5 * (shown.max() + 1) < blocks <= len(rows) / SHORTEST_BLOCK:
            raise ZooError(
                f"{table.path} has no column for the viewer, but '{header}' divides the rows of "
                f"its images. Give --column subject={header} or --column trial={header}, or "
                "--subject NAME if one viewer made them all."
            )


def of_one_eye(rows: pd.DataFrame, preferred: str | None) -> np.ndarray:
    """Which rows are of the eye that fixated longest, or of the other in a trial without it."""
    if rows.eye.nunique() < 2:
        return np.ones(len(rows), bool)
    seen = rows.duration.fillna(1.0).where(rows.x.notna(), 0.0)
    totals = seen.groupby(codes(rows.subject, rows.eye)).transform("sum")
    merits = pd.DataFrame({"chosen": rows.eye == (preferred or "?")[0], "total": totals})
    ranked = merits.assign(eye=rows.eye).sort_values(
        ["chosen", "total", "eye"], ascending=[False, False, True], kind="stable"
    )
    trial = pd.Series(codes(rows.subject, rows.trial, rows.task, rows.shown), rows.index)
    return (rows.eye == trial.map(ranked.eye.groupby(trial).first())).to_numpy()
