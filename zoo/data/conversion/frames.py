"""The frame that x and y are measured in, and where each image lay in it."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.data.conversion.setup import Setup
from zoo.data.exports import Units
from zoo.data.screen import ORIGINS, Screen, origin_name, placement_name, screen_size
from zoo.errors import ZooError

log = logging.getLogger("zoo")
SMALLEST_IMAGE = 16  # Pixels a side. On a smaller one, fractions cannot be told from pixels.


@dataclass(frozen=True)
class Frame:
    """For each of a table's rows, in the pixels that were recorded."""

    path: Path
    units: Units
    boxes: np.ndarray  # [N, 4] the image's left, top, width and height
    extents: np.ndarray  # [N, 2] the screen's size, or else the image's
    certain: bool  # The file itself says all this.
    told_origin: bool
    scales: np.ndarray  # [N, 2] the pixels in one unit of x and of y

    @property
    def description(self) -> str:
        kind = "fractions" if self.units.fractions else "pixels"
        size = " of {:g}x{:g}".format(*self.units.screen) if self.units.screen else ""
        source = ", as the file records" if self.certain else ""
        return f"{kind} of the {self.units.of}{size}, from its {self.units.origin}{source}"

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """`points` [N, 2] in pixels from the frame's top left."""
        corner, downward = ORIGINS[self.units.origin or "top-left"]
        return points * self.scales * (1, downward) + self.extents * corner

    def check(self, points: np.ndarray, rows: np.ndarray) -> None:
        """Refuse the `points` of these `rows`, in pixels, if they cannot be of this frame."""
        known = np.isfinite(points).all(1) & np.isfinite(self.boxes[rows]).all(1)
        points, boxes, extents = points[known], self.boxes[rows][known], self.extents[rows][known]
        if not len(points):
            return
        low, high = points.min(0), points.max(0)
        runs = f"x runs from {low[0]:g} to {high[0]:g} and y from {low[1]:g} to {high[1]:g}"
        tiny = (np.abs(points) < 2).mean() > 0.9 and len(points) > 1
        if tiny and not self.units.fractions and extents.min() > SMALLEST_IMAGE:
            raise ZooError(
                f"{self.path}: {runs}, which look like fractions. Add --fractions if they run "
                "from 0 to 1, or PsychoPy's --units height or --units norm."
            )
        shares = (points - boxes[:, :2]) / boxes[:, 2:]
        if not self.certain:
            self._check_origin(points / extents, runs)
            self._check_mostly_inside(points / extents, runs)
        if (off := _outside(shares).mean()) > 0.5:
            doubt = (
                "" if self.certain else " If it was not small on the screen, the frame is wrong."
            )
            log.warning("%s: %.0f%% of fixations are off the image.%s", self.path, 100 * off, doubt)

    def _check_origin(self, shares: np.ndarray, runs: str) -> None:
        middle = np.median(shares, 0)
        near_corner = np.hypot(*middle) < np.hypot(*(middle - 0.5))
        if not self.told_origin and near_corner and (shares < 0).any(1).mean() >= 0.2:
            raise ZooError(
                f"{self.path}: {runs}. They lie on both sides of 0, so the origin looks like the "
                "centre of the screen. Give --origin centre if y runs up, as in PsychoPy, or "
                "--origin centre-down, as in OpenSesame. Degrees must be made pixels first."
            )

    def _check_mostly_inside(self, shares: np.ndarray, runs: str) -> None:
        """Gaze may miss a small image on all sides. It does not mostly miss the screen."""
        off = _outside(shares)
        centred = not _outside(np.median(shares, 0)[None])[0]
        before = (shares < 0).any(1).sum()
        wrong = off.mean() > 0.5
        if self.units.of == "image":  # A screen's pixels lie to the right of and below an image's.
            shifted = off.sum() > max(2, len(off) / 5) and before < off.sum() / 10
            wrong = shifted or (wrong and not (centred and before >= off.sum() / 5))
        if wrong:
            width, height = np.nanmedian(self.extents, 0)
            raise ZooError(
                f"{self.path}: {off.sum():,} of {len(off):,} fixations are off the {self.units.of} "
                f"of {width:g}x{height:g}, so the coordinate frame is probably wrong: {runs}. "
                "Give the --screen that they are on, the image's --placement, and any --origin."
            )


def _outside(shares: np.ndarray) -> np.ndarray:
    return np.asarray(((shares < 0) | (shares >= 1)).any(1))


def frame_of(
    path: Path, stated: Units | None, recorded: np.ndarray | None, sizes: np.ndarray, setup: Setup
) -> Frame:
    """From what the export `stated`, the boxes that the file `recorded`, and then the user."""
    units = _units(path, stated, setup)
    boxes = np.full((len(sizes), 4), np.nan) if recorded is None else recorded.copy()
    unplaced = np.isfinite(sizes[:, 0]) & ~(np.isfinite(boxes).all(1) & (boxes[:, 2:] > 0).all(1))
    certain = stated is not None and (units.of == "image" or not unplaced.any())
    if units.of == "image":
        boxes[unplaced] = np.hstack([np.zeros_like(sizes), sizes])[unplaced]
    elif unplaced.any():
        boxes[unplaced] = _screen(path, units, sizes[unplaced], setup).boxes(sizes[unplaced])
    if certain and (setup.screen or setup.placement):
        log.info("%s says where its images lay, so --screen and --placement are not used.", path)
    extents = np.broadcast_to(units.screen or boxes[:, 2:], sizes.shape)
    scales = {"height": extents[:, 1:], "norm": extents / 2}.get(setup.units or "")
    if scales is None or stated is not None:
        scales = extents if units.fractions else np.ones(2)
    told = bool(setup.origin or units.origin != "top-left")
    return Frame(path, units, boxes, extents, certain, told, np.broadcast_to(scales, sizes.shape))


def origin_of(stated: Units | None, setup: Setup) -> str | None:
    if setup.origin:
        return origin_name(setup.origin)
    return stated.origin if stated else "centre" if setup.units else "top-left"


def _units(path: Path, stated: Units | None, setup: Setup) -> Units:
    on_screen = setup.screen or setup.placement
    units = stated or Units(
        "screen" if on_screen else "image", setup.fractions or bool(setup.units)
    )
    if (origin := origin_of(stated, setup)) is None:
        raise ZooError(
            f"{path} does not settle where (0, 0) is, or which way y runs. Give --origin top-left, "
            "bottom-left, centre (y runs up) or centre-down, and look at `zoo data check`."
        )
    given = screen_size(setup.screen) if setup.screen else None
    if units.screen and given and np.abs(np.subtract(units.screen, given)).max() > 1:
        log.warning("%s records a screen of %gx%g, which is used.", path, *units.screen)
    screen = (units.screen or given) if units.of == "screen" else None
    return Units(units.of, units.fractions, origin, screen)


def _screen(path: Path, units: Units, sizes: np.ndarray, setup: Setup) -> Screen:
    placement = "how the image lay on it with --placement fit, center or stretch"
    if units.screen is None:
        raise ZooError(
            f"{path} has screen coordinates. Say how large the screen was with --screen WxH, "
            f"and {placement}."
        )
    if setup.placement is None and (sizes != units.screen).any():
        width, height = units.screen
        raise ZooError(f"{path} is on a screen of {width:g}x{height:g}. Say {placement}.")
    return Screen(units.screen, placement_name(setup.placement or "center"))
