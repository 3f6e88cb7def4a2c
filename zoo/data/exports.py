"""The interface for an eye tracker's export.

An export says what a vendor's file holds: which column is which field, and in what frame. Finding
the fixations, their order, their viewers and their place on the image is the same for all vendors.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from zoo.data.table_file import HEAD_LINES
from zoo.data.tables import Table, TableFile, column_key, read_table

FIELDS = (
    *("x", "y", "image", "subject", "trial", "task", "duration"),
    "fixation",  # A number that orders the fixations, and joins the rows of one.
    *("onset", "end"),  # Of a fixation.
    "time",  # Of a gaze sample.
    "eye",
    "event",  # Fixation, saccade or blink.
)
Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Units:
    """Pixels or fractions, of the screen or of the image."""

    of: Literal["screen", "image"]
    fractions: bool = False
    origin: str | None = "top-left"  # One of `screen.ORIGINS`, or None if the user must say.
    screen: tuple[float, float] | None = None  # Its size, where the file records it.


@dataclass(frozen=True)
class Request:
    """What the conversion needs of a file."""

    columns: Sequence[str]  # The names of all that may be used.
    samples: bool  # Gaze samples are wanted, and not the tracker's own fixations.
    x: str | None  # The columns that the user named.
    image: str | None
    further: Callable[[Table], list[str]]  # Other columns of use, from a look at the first rows.

    def table(self, file: TableFile, *more: str) -> Table:
        """The file as one table under one header, with `more` columns than were asked for."""
        columns = [*self.columns, *more]
        head = read_table(file, columns, others=True, limit=HEAD_LINES)
        return read_table(file, [*columns, *self.further(head)])


class Export:
    signature: ClassVar[Sequence[str]] = ()  # Any of these columns marks a file as this vendor's.
    # The headers to try for a field, before its own name. Only columns named here are read.
    # An empty list means that the file has no such column, whatever it may be called.
    # Beside `FIELDS`, `on_image` may name a flag that is false for a fixation off the image.
    columns: ClassVar[Columns] = {}
    samples: ClassVar[Columns] = {}  # The headers of `x` and `y` that hold gaze samples.
    # In one unit of `duration`. Without it, the header or the values tell.
    milliseconds: ClassVar[float | None] = None
    position: ClassVar[Literal["last", "mean"]] = "last"  # Of a fixation that has several rows.

    def known(self) -> list[str]:
        """Every header that it names."""
        lists = [self.signature, *self.columns.values(), *self.samples.values()]
        return [name for names in lists for name in names]

    def has(self, file: TableFile, *names: str) -> bool:
        """Whether the file's header has any of `names`."""
        if not file.head:
            return False
        header = file.header([*self.known(), *FIELDS, *names])
        return not header.words.isdisjoint(map(column_key, names))

    def matches(self, file: TableFile) -> bool:
        return self.has(file, *self.signature)

    def read(self, file: TableFile, request: Request) -> Table:
        """Override this for a file that is not one table under one header."""
        return request.table(file)

    def companions(self, x: str) -> Columns:
        """Headers to try first for other fields, where those depend on which column is `x`."""
        return {}

    def units(self, table: Table, x: str) -> Units | None:
        """What the column `x` is measured in, or None if only the user can know."""
        return Units("screen") if self.signature else None

    def boxes(self, table: Table, units: Units, sizes: np.ndarray) -> np.ndarray | None:
        """Where each row's image, of `sizes` [N, 2], lay among the pixels that x and y count.

        [N, 4]: left, top, width and height, with NaN where the file does not say.
        """
        return None

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        """The rows that belong to fixations. Count in `dropped` any fixation that is left out."""
        return table

    def tracked(self, table: Table) -> Table:
        """The rows that are usable gaze samples."""
        return table

    def subject(self, table: Table) -> str:
        """Who was recorded, if no column says."""
        return stem(table)

    def image(self, table: Table) -> str:
        """What may name the image, if no column does."""
        return stem(table)


def stem(table: Table) -> str:
    """The file's name, without its extension and any `.gz`."""
    path = table.path
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def at_origin(widths: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Boxes for coordinates that count from the image's corner, at the size that it was shown."""
    return np.stack([np.zeros_like(widths), np.zeros_like(heights), widths, heights], 1)


def in_units(name: str, *units: str) -> list[str]:
    """A header as it stands, and with each unit after it. Brackets make no difference."""
    return [name, *(f"{name} [{unit}]" for unit in units)]
