"""Which of a table's columns holds each field."""

import itertools
import re

import pandas as pd

from zoo.data.conversion.plain import LABELS, PlainTable
from zoo.data.conversion.setup import Job, Setup
from zoo.data.exports import FIELDS, Export
from zoo.data.images import SUFFIXES
from zoo.data.names import ImageFolder
from zoo.data.numbers import MISSING
from zoo.data.tables import Table, column_key
from zoo.errors import ZooError, listing

MOVEMENT, FIXATION = re.compile("(?i)^e?(sac|blink)"), re.compile("(?i)^e?fix|visual intake")
TIMES = ("onset", "end", "time")
MOST_VALUES = 5000  # Of a column, to judge it by.


def wanted(export: Export, setup: Setup) -> list[str]:
    """Every name that `choose` may look for."""
    labels = [name for names in LABELS.values() for name in names]
    return [*export.known(), *FIELDS, *labels, *setup.columns.values(), *setup.keep]


def choose(
    table: Table, export: Export, setup: Setup, job: Job, images: ImageFolder
) -> dict[str, str]:
    """The header of each field that this file has."""
    headers = {name: table.header(header) for name, header in setup.columns.items()}
    for name in (name for name in (*FIELDS, "on_image") if name not in headers):
        if name in ("x", "y"):
            header: str | None = _coordinate(table, export, setup, name)
        elif name == "image":
            header = _image(table, export, job, images)
        else:
            names = [*export.companions(headers["x"]).get(name, ()), *_names(export, name)]
            usable = (h for h in map(table.find, names) if h and _suits(table, h, name))
            header = next((h for h in usable if h not in headers.values() or name in LABELS), None)
        if header:
            headers[name] = header
    if isinstance(export, PlainTable) and "event" not in setup.columns:
        # A column `type` that says only `fixation` and `picture` is about the trial's phases.
        events = _values(table, headers["event"]) if "event" in headers else []
        if not any(map(MOVEMENT.search, events)):
            headers.pop("event", None)
    return {name: headers[name] for name in (*FIELDS, "on_image") if name in headers}


def holds_samples(export: Export, header: str) -> bool:
    return column_key(header) in map(column_key, export.samples.get("x", ()))


def _names(export: Export, field: str) -> list[str]:
    own = export.columns.get(field, ())
    if field in LABELS and (own or field not in export.columns):
        return [*own, *LABELS[field]]
    # Beside a vendor's starts and ends, a column `duration` is the experimenter's, or the slide's.
    return [*own, field] if field == "duration" and "end" not in export.columns else list(own)


def _present(table: Table, names: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(table.find, names))))


def _values(table: Table, header: str) -> list[str]:
    """The first distinct values that are not missing."""
    distinct = (value.strip() for value in pd.unique(table.frame[header].to_numpy(object)))
    return list(itertools.islice((v for v in distinct if v.lower() not in MISSING), MOST_VALUES))


def _suits(table: Table, header: str, field: str) -> bool:
    values = _values(table, header)
    if not values:
        return table.frame.empty
    if field in TIMES:  # Not words, a date or a time of day.
        return not any(re.search(r"^\D+$|\d[:/]|\d-\d", value) for value in values[:3])
    if field == "fixation" and column_key(header) in ("fixation", "fix"):  # Not a flag.
        return len(values) > 2 and all(re.fullmatch(r"-?\d+([.,]0*)?", value) for value in values)
    if field == "event":
        return any(MOVEMENT.search(value) or FIXATION.search(value) for value in values)
    return field != "eye" or len(values) <= 4


def _coordinate(table: Table, export: Export, setup: Setup, axis: str) -> str:
    """The first column that is well filled. A tracker writes columns for an eye it did not see."""
    kinds = [[*export.columns.get(axis, ()), axis], list(export.samples.get(axis, ()))]
    options = [found for names in kinds if (found := _present(table, names))]
    if not options:
        hint = f"Name the one that holds it with --column {axis}=NAME. "
        return table.header(kinds[0][0], hint)
    if len(options) == len(options[0]) == 1:
        return options[0][0]
    for headers in options[::-1] if setup.detect else options:
        filled = {h: (~table.frame[h].isin([*MISSING, "0", "0.00", "-1"])).sum() for h in headers}
        good = [h for h in headers if filled[h] > max(filled.values()) / 2]
        if good:
            return max(good, key=lambda header: _is_of_eye(header, setup.eye))
    return options[0][0]


def _is_of_eye(header: str, eye: str | None) -> bool:
    return bool(eye and (eye in header.casefold() or header.startswith(f"{eye[0].upper()} ")))


def _image(table: Table, export: Export, job: Job, images: ImageFolder) -> str | None:
    """A usual column that names files, or else whichever column the experimenter put them in."""
    usual = [h for h in _present(table, _names(export, "image")) if _suits(table, h, "image")]
    naming = [h for h in usual if any(map(images.matching, _values(table, h)))]
    if naming or job.image:
        return next(iter(naming or usual), None)
    others = image_columns(table, images)
    found = [h for h in others if any(map(images.matching, _values(table, h)))]
    options = found or usual[:1] or others
    cells = [table.text(header).map(images.matching) for header in options[:10]]
    if any(not other.equals(cells[0]) for other in cells[1:]):
        raise ZooError(
            f"{table.path} names images in several columns: {listing(options)}. "
            "Say which was looked at with --column image=NAME."
        )
    return next(iter(options), None)


def image_columns(table: Table, images: ImageFolder) -> list[str]:
    """The columns that are mostly filled, and name images. A bare number may be anything."""

    def names_images(header: str) -> bool:
        words = (value for value in _values(table, header) if re.search(r"[^\d\s.,+-]", value))
        named = any(word.lower().endswith(SUFFIXES) or images.matching(word) for word in words)
        return named and (table.frame[header] != "").mean() > 0.5

    single = table.frame.columns.drop_duplicates(keep=False)
    return [header for header in single if names_images(header)]
