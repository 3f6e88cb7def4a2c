"""The interface for an eye tracker's export. As it stands, it reads any plain table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from zoo.data.tables import Table

# `fixation` numbers the fixations in a file that has several rows for each.
FIELDS = ("x", "y", "image", "subject", "trial", "task", "duration", "fixation")
Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Units:
    """Pixels or fractions, from the top left of the screen or of the image."""

    of: Literal["screen", "image"]
    fractions: bool = False


class Export:
    signature: ClassVar[Sequence[str]] = ()  # Any of these columns marks a file as this vendor's.
    # The headers to try for a field, before its own name. Only columns named here are read.
    columns: ClassVar[Columns] = {}
    milliseconds: ClassVar[float] = 1.0  # In one unit of `duration`.

    def units(self, table: Table, x: str) -> Units | None:
        """What the column `x` is measured in, or None if only the user can know."""
        return Units("screen") if self.signature else None

    def fixations(self, table: Table, dropped: Counter[str]) -> Table:
        """The rows that belong to fixations. Count in `dropped` any fixation that is left out."""
        return table

    def subject(self, table: Table) -> str:
        """Who was recorded, if no column says."""
        return table.path.stem
