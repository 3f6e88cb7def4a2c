"""Pupil Cloud's enrichments, and Neon Player's surfaces. The surface must be the image."""

import re
from typing import ClassVar

from zoo.data.exports import Columns, Export, Units, stem
from zoo.data.tables import Table, TableFile, column_key
from zoo.errors import ZooError

MAPPED = [
    f"{kind} detected {place}"
    for kind in ("fixation", "gaze")
    for place in ("on surface", "in reference image")
]
SURFACE_FILE = re.compile(r"(?i)(?:fixations|gaze_positions)_on_surface_(.+)")


def surface_name(table: Table) -> str:
    """As Pupil Player and Neon Player put it in the file's name."""
    match = SURFACE_FILE.fullmatch(stem(table))
    return match[1] if match else stem(table)


def _samples(axis: str) -> list[str]:
    on_surface = f"gaze position on surface {axis} [normalized]"
    return [on_surface, f"gaze position in reference image {axis} [px]", f"gaze {axis} [px]"]


class PupilCloud(Export):
    signature = ("fixation x [normalized]", "start timestamp [ns]", *MAPPED, *_samples("x")[:2])
    columns: ClassVar[Columns] = {
        "x": ["fixation x [normalized]", "fixation x [px]"],
        "y": ["fixation y [normalized]", "fixation y [px]"],
        "duration": ["duration [ms]"],
        "onset": ["start timestamp [ns]"],
        "time": ["timestamp [ns]"],
        "subject": ["recording id"],
        "trial": ["section id"],
        "fixation": ["fixation id"],
        "on_image": [*MAPPED, "fixation status"],
    }
    samples: ClassVar[Columns] = {"x": _samples("x"), "y": _samples("y")}

    def matches(self, file: TableFile) -> bool:
        """Any table may have a `fixation x [px]`, so that alone is not enough."""
        ours = self.has(file, "recording id", "section id", "timestamp [ns]")
        return super().matches(file) or (ours and self.has(file, "fixation x [px]", "gaze x [px]"))

    def units(self, table: Table, x: str) -> Units:
        fractions = "normalized" in column_key(x)
        if not fractions and not table.find(*MAPPED[1::2], "fixation status"):
            raise ZooError(
                f"{table.path} is not mapped: its gaze is in pixels of the scene camera, and "
                "cannot be placed on an image. In Pupil Cloud, export a Marker Mapper (surface) or "
                "Reference Image Mapper enrichment."
            )
        # Neon Player has not always shared Pupil Cloud's origin, and its files do not say.
        from_player = SURFACE_FILE.fullmatch(stem(table)) and not table.find("section id")
        return Units("image", fractions, None if from_player else "top-left")

    def image(self, table: Table) -> str:
        return surface_name(table)
