"""Label maps for COCO-Search18's images, from a labels/ folder or COCO's own annotations.

The images were scaled to fit the display and padded. Their labels are padded alike, with 0, and
kept in the cache, since COCO's files take long to read.
"""

import hashlib
import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from PIL import Image

from zoo.data.images import images_in, load_labels, load_rgb
from zoo.io.documents import read_json
from zoo.io.files import cache_folder, new_folder
from zoo_plugins.readers.fields import fields_of
from zoo_plugins.readers.sniff import first_keys

DISPLAY = (1680, 1050)
VERSION = 1  # Of the files in the cache.
Annotation = dict[str, Any]


def label_folder(root: Path, stems: Collection[str]) -> Path | None:
    """A folder of `<stem>.png` for those of the images that `root` has labels for."""
    pictures = [file for file in images_in(root / "labels") if file.stem in stems]
    files = pictures or _annotation_files(root)
    if not files:
        return None
    states = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    key = hashlib.sha256(repr([VERSION, states, sorted(stems)]).encode()).hexdigest()[:20]
    folder = cache_folder("labels") / key
    with filelock.FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            logging.getLogger("zoo").info("Making label maps from %s, once.", files[0].parent)
            maps = ((f.stem, load_labels(f)) for f in files) if pictures else _drawn(files, stems)
            with new_folder(folder) as draft:
                for stem, labels in maps:
                    _save_padded(labels, draft / f"{stem}.png")
    return folder


def _annotation_files(root: Path) -> list[Path]:
    """Panoptic annotations label every pixel, so the others serve only where there are none."""
    files = sorted([*root.glob("[!.]*.json"), *root.glob("*/[!.]*.json")])
    files = [file for file in files if first_keys(file) & {"images", "annotations", "categories"}]
    panoptic = [file for file in files if "panoptic" in file.name]
    return panoptic or [file for file in files if re.search("instances|stuff", file.name)]


def _number(name: str) -> str:
    """What `COCO_val2014_000000000042.jpg` and `000000000042.jpg` share."""
    return Path(name).stem.rpartition("_")[2].lstrip("0")


def _drawn(files: Sequence[Path], stems: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
    wanted = {_number(stem): stem for stem in stems}
    shapes, regions = {}, defaultdict(list)
    for file in files:
        with fields_of(file):
            document, stem_of = read_json(file), {}
            for image in document["images"]:
                if stem := wanted.get(_number(image["file_name"])):
                    stem_of[image["id"]], shapes[stem] = stem, (image["height"], image["width"])
            for annotation in document["annotations"]:
                if stem := stem_of.get(annotation["image_id"]):
                    regions[stem].append((file, annotation))
    for stem, shape in shapes.items():
        yield stem, _painted(regions[stem], shape)


def _painted(regions: Sequence[tuple[Path, Annotation]], shape: tuple[int, int]) -> np.ndarray:
    """Each pixel's category. Things lie on stuff, and small things on large ones."""
    masks = []
    for file, annotation in regions:
        with fields_of(file):
            for category, mask in _masks(annotation, shape, file):
                masks.append(("stuff" not in file.name, -mask.sum(), category, mask.reshape(shape)))
    labels = np.zeros(shape, np.int64)
    for _, _, category, mask in sorted(masks, key=lambda entry: entry[:3]):
        labels[mask] = category
    return labels


def _masks(
    annotation: Annotation, shape: tuple[int, int], file: Path
) -> list[tuple[int, np.ndarray]]:
    """Categories, with their pixels. Panoptic pictures lie in a folder named as `file` is."""
    from pycocotools import mask as coco

    if "segments_info" in annotation:
        colours = np.asarray(load_rgb(file.with_suffix("") / annotation["file_name"]))
        ids = colours @ 256 ** np.arange(3)
        return [(int(s["category_id"]), ids == s["id"]) for s in annotation["segments_info"]]
    outline = annotation["segmentation"]
    if isinstance(outline, list):
        polygons = [polygon for polygon in outline if len(polygon) >= 6]
        if not polygons:
            return []
        outline = coco.merge(coco.frPyObjects(polygons, *shape))
    elif isinstance(outline["counts"], list):
        outline = coco.frPyObjects(outline, *shape)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return [(int(annotation["category_id"]), coco.decode(outline).astype(bool))]


def _save_padded(labels: np.ndarray, path: Path) -> None:
    height, width = labels.shape
    scale = max(width / DISPLAY[0], height / DISPLAY[1])
    rows, columns = round(scale * DISPLAY[1]) - height, round(scale * DISPLAY[0]) - width
    padded = np.pad(labels, [(n // 2, n - n // 2) for n in (rows, columns)])
    if padded.max() >= 1 << 16:  # The labels were colours.
        padded = np.unique(padded, return_inverse=True)[1].reshape(padded.shape)
    Image.fromarray(padded.astype(np.uint16)).save(path, compress_level=1)
