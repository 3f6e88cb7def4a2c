"""A file as its export reads it: the table, the column of each field, and the frame it states."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zoo.data.conversion import columns
from zoo.data.conversion.plain import PlainTable
from zoo.data.conversion.setup import Job, Setup
from zoo.data.exports import Export, Request, Units
from zoo.data.names import ImageFolder
from zoo.data.tables import Table, TableFile

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Reading:
    job: Job
    format: str
    export: Export
    table: Table
    headers: dict[str, str]  # By field.
    units: Units | None
    raw: bool  # The export knows x and y to be gaze samples.
    detecting: bool  # Fixations are to be found in the rows.

    @property
    def may_hide_viewers(self) -> bool:
        return _may_hide_viewers(self.export, self.job) and "subject" not in self.headers

    def boxes(self, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray | None:
        """The file's boxes are those of the images that it names itself, not a user's column."""
        own = [self.table.find(name) for name in self.export.columns.get("image", ())]
        if not self.units or self.units.fractions or self.headers.get("image") not in (None, *own):
            return None
        return self.export.boxes(self.table.take(rows), self.units, sizes)


def read_file(
    job: Job,
    setup: Setup,
    exports: Mapping[str, Export],
    images: ImageFolder,
    dropped: Counter[str],
) -> Reading:
    """By the first of `exports` that knows the file."""
    file = TableFile(job.path)
    name, export = next(pair for pair in exports.items() if pair[1].matches(file))
    table = _with_noted_viewer(export.read(file, _request(export, job, setup, images)), export)
    headers = columns.choose(table, export, setup, job, images)
    units = export.units(table, headers["x"])
    raw = columns.holds_samples(export, headers["x"])
    detecting = setup.detect is not None and (raw or not export.samples)
    if setup.detect and not detecting:
        log.info("%s holds no samples, so the tracker's own fixations are used.", job.path)
    if raw:
        table = export.tracked(table)
    if not detecting:
        table = export.fixations(table, dropped)
    return Reading(job, name, export, table, headers, units, raw, detecting)


def _may_hide_viewers(export: Export, job: Job) -> bool:
    return isinstance(export, PlainTable) and job.alone and not job.subject


def _request(export: Export, job: Job, setup: Setup, images: ImageFolder) -> Request:
    def further(head: Table) -> list[str]:
        if _may_hide_viewers(export, job) and not head.find(*export.columns["subject"]):
            return head.headers
        return columns.image_columns(head, images)

    x, image = setup.columns.get("x"), setup.columns.get("image")
    return Request(columns.wanted(export, setup), setup.detect is not None, x, image, further)


def _with_noted_viewer(table: Table, export: Export) -> Table:
    """A vendor may name the viewer above the header."""
    names = () if isinstance(export, PlainTable) else export.columns.get("subject", ())
    noted = {name: table.note(name) for name in names if not table.find(name)}
    return table.with_columns({name: note for name, note in noted.items() if note})
