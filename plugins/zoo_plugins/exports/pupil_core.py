"""Pupil Player's surfaces: fractions from the bottom left, and a row for each frame of video."""

from typing import ClassVar

from zoo.data.exports import Columns, Export, Units
from zoo.data.tables import Table
from zoo.errors import ZooError
from zoo_plugins.exports.pupil_cloud import surface_name

ON_SURFACE = ("on_surf", "on_srf")
LEAST_CONFIDENCE = 0.6  # Pupil Player's own default.


class PupilCore(Export):
    signature = ("norm_pos_x", *ON_SURFACE)
    columns: ClassVar[Columns] = {
        "x": ["norm_pos_x"],
        "y": ["norm_pos_y"],
        "duration": ["duration"],
        "onset": ["start_timestamp"],
        "time": ["gaze_timestamp"],
        "fixation": ["fixation_id", "id"],
        "quality": ["confidence"],
    }
    samples: ClassVar[Columns] = {"x": ["x_norm"], "y": ["y_norm"]}
    position = "mean"

    def units(self, table: Table, x: str) -> Units:
        if not table.find(*ON_SURFACE):
            raise ZooError(
                f"{table.path} is not mapped: these are positions in the scene camera or an eye "
                "camera, not on the image. In Pupil Player, define the image as a surface, and "
                "convert surfaces/fixations_on_surface_*.csv."
            )
        if "scaled" in x.casefold():
            raise ZooError(f"{table.path}: '{x}' has the surface's own units. Leave out --column.")
        return Units("image", fractions=True, origin="bottom-left")

    def tracked(self, table: Table) -> Table:
        return table.where(~(table.any_numbers("confidence") < LEAST_CONFIDENCE))

    def image(self, table: Table) -> str:
        return surface_name(table)
