"""Named parts of an image: boxes from a table or a mapping, or the areas of a label image."""

import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from zoo.data.images import SUFFIXES, ImageLike, Size, image_size, opened
from zoo.errors import ZooError, listing, printable
from zoo.io.csv_text import to_csv

Rectangle = tuple[float, float, float, float]  # x, y, width, height
RegionsLike = Mapping[str, Any] | ImageLike
COLUMNS = ("name", "x", "y", "width", "height")
MOST_REGIONS = 1000
MOST_LABELS = 255  # More come of lossy compression or smoothed edges.


@dataclass(frozen=True, eq=False)
class Region:
    """Its `boxes`, without their right and lower edges, or where `labels` has `value`."""

    name: str
    boxes: tuple[Rectangle, ...] = ()
    labels: np.ndarray | None = None  # [height, width]
    value: int = 1

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.labels is not None:
            return self.labels[y.astype(int), x.astype(int)] == self.value
        left, top, width, height = np.array(self.boxes).T[..., None]
        return ((left <= x) & (x < left + width) & (top <= y) & (y < top + height)).any(0)


def regions_of(regions: RegionsLike, image: ImageLike) -> list[Region]:
    """From a mapping of names to a box, boxes or a mask; a table's path; or a label image."""
    size = image_size(image)
    if isinstance(regions, Mapping):
        return named_regions(regions, size)
    if isinstance(regions, list | tuple):
        raise ZooError("Give regions by name: {'logo': (x, y, width, height)}.")
    if isinstance(regions, str | os.PathLike) and Path(regions).suffix.lower() not in SUFFIXES:
        file = Path(image) if isinstance(image, str | os.PathLike) else None
        return named_regions(read_boxes(Path(regions), file), size)
    return _labelled(regions, size)


def named_regions(regions: Mapping[str, Any], size: Size) -> list[Region]:
    if not 1 <= len(regions) <= MOST_REGIONS:
        raise ZooError(f"Give 1 to {MOST_REGIONS:,} regions, not {len(regions):,}.")
    return [_region(str(name), shape, size) for name, shape in regions.items()]


def _region(name: str, shape: Any, size: Size) -> Region:
    if isinstance(shape, np.ndarray) and shape.dtype == bool:
        _check_size(shape, size, f"The mask of '{name}'")
        return Region(name, labels=shape)
    malformed = ZooError(f"The region '{name}' must be four numbers: x, y, width and height.")
    try:
        boxes = np.atleast_2d(np.array(shape, np.float64))
    except (ValueError, TypeError) as error:
        raise malformed from error
    if boxes.shape[1:] != (4,) or not boxes.size or not np.isfinite(boxes).all():
        raise malformed
    corners, sides = boxes[:, :2], boxes[:, 2:]
    if (sides < 1).any():
        raise ZooError(f"The region '{name}' must be at least 1 wide and high. Give it in pixels.")
    if ((corners >= size) | (corners + sides <= 0)).any():
        raise ZooError(
            f"The region '{name}' lies off the image, which is {size[0]}x{size[1]} pixels."
        )
    return Region(name, tuple(map(tuple, boxes.tolist())))


def read_boxes(path: Path, image: Path | None) -> dict[str, list[Rectangle]]:
    """The rows for `image`, and those that name none. Rows of one name make one region."""
    from zoo.data.tables import read_table

    table = read_table(path, (*COLUMNS, "image"))
    names, images = table.text("name"), table.text("image", "")
    numbers = np.stack([table.numbers(column) for column in COLUMNS[1:]], 1).tolist()
    boxes = defaultdict(list)
    for line, name, meant, box in zip(names.index, names, images, numbers, strict=True):
        if not name or any(map(math.isnan, box)):
            raise ZooError(f"{path}, line {line}: a region needs a {listing(COLUMNS)}.")
        if not meant or (image is not None and _means(meant, image)):
            boxes[plain(name)].append(tuple(box))
    if not boxes:
        named = listing(dict.fromkeys(images), 5)
        raise ZooError(f"{path} has no region for {image or 'this image'}. Its images: {named}.")
    return dict(boxes)


def plain(name: str) -> str:
    """On one line, with one form for each accent, and nothing that a terminal would obey."""
    return printable(" ".join(unicodedata.normalize("NFC", name).split()))


def _means(text: str, image: Path) -> bool:
    """Whether `text` is the end of the image's path, with or without the suffix, in any case."""
    parts, full = PurePath(plain(text).replace("\\", "/").casefold()).parts, image.absolute()
    paths = (PurePath(plain(str(path)).casefold()) for path in (full, full.with_suffix("")))
    return any(path.parts[-len(parts) :] == parts for path in paths)


def boxes_csv(regions: Sequence[Region]) -> str:
    """The table that `read_boxes` reads."""
    return to_csv(COLUMNS, ((region.name, *box) for region in regions for box in region.boxes))


def _labelled(image: ImageLike, size: Size) -> list[Region]:
    """A region for each grey level, index or colour but 0, black and transparent."""
    labels, coloured = _labels(image)
    _check_size(labels, size, "The label image")
    values = np.unique(labels[labels != 0]).tolist()
    if not 1 <= len(values) <= MOST_LABELS:
        raise ZooError(
            f"The label image has {len(values):,} values besides 0. Paint each of 1 to "
            f"{MOST_LABELS} regions in one flat colour on black, and save it as a PNG."
        )
    return [Region(f"#{v:06x}" if coloured else str(v), (), labels, v) for v in values]


def _labels(image: ImageLike) -> tuple[np.ndarray, bool]:
    if isinstance(image, np.ndarray) and image.ndim == 2:
        return image.astype(np.int32), False
    with opened(image) as picture:
        if len(picture.getbands()) == 1:
            return np.asarray(picture).astype(np.int32), False
        red, green, blue, alpha = np.asarray(picture.convert("RGBA"), np.int32).transpose(2, 0, 1)
    return np.where(alpha > 127, red << 16 | green << 8 | blue, 0), True


def _check_size(labels: np.ndarray, size: Size, what: str) -> None:
    if labels.shape != size[::-1]:
        found = "x".join(map(str, labels.shape[::-1]))
        raise ZooError(f"{what} is {found}. It must have the image's size, {size[0]}x{size[1]}.")
