"""Which image each row was recorded on."""

import logging

import numpy as np
import pandas as pd

from zoo.data.collect import for_each_file
from zoo.data.conversion.rows import each_distinct, tidy_label
from zoo.data.conversion.setup import Job
from zoo.data.exports import Export
from zoo.data.images import SUFFIXES, image_size
from zoo.data.names import ImageFolder
from zoo.data.numbers import MISSING
from zoo.data.tables import Table
from zoo.errors import ZooError, listing

log = logging.getLogger("zoo")
VIDEOS = (".avi", ".mp4", ".mov", ".wmv", ".mkv", ".mpg", ".webm")


def only_image(table: Table, export: Export, job: Job, images: ImageFolder) -> tuple[str, str]:
    """The image of a file that has no column for it, and what told: `file`, `folder` or nothing."""
    if job.image:
        return _given(job.image, images), ""
    if len(images.exact) == 1:
        return min(images.exact), ""
    named = {"file": export.image(table), "folder": table.path.resolve().parent.name}
    for source, name in named.items():
        if not name.isdigit() and (found := images.find(name)):  # A number may be the viewer's.
            return found, source
    raise ZooError(
        f"{table.path} does not say which of the {len(images.exact)} images in {images.root} was "
        "shown. Give --image NAME for each file, or --column image=NAME. "
        f"Its columns are: {listing(filter(None, table.headers), 200)}."
    )


def _given(name: str, images: ImageFolder) -> str:
    if (found := images.find(name)) is None:
        raise ZooError(f"--image {name} is not in {images.root}: {listing(sorted(images.exact))}.")
    return found


def find_images(
    names: pd.Series, job: Job, images: ImageFolder, skip_missing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """What each row says was shown, and its file, which is empty for a screen that is no image."""
    named = [name for name in names.unique() if name.lower() not in MISSING]
    files = {name: images.find(name) or images.find(tidy_label(name)) or "" for name in named}
    if job.image:
        files = _narrowed(files, job, _given(job.image, images))
    else:
        _check_missing(files, job, images, skip_missing)
    shown = each_distinct(names, lambda name: files[name] or name if name in files else "")
    return shown, each_distinct(names, lambda name: files.get(name, ""))


def _narrowed(files: dict[str, str], job: Job, image: str) -> dict[str, str]:
    """`--image` picks one of the file's images, or gives the true name of its only one."""
    if image in files.values():
        return {name: file if file == image else "" for name, file in files.items()}
    if len(files) > 1 or any(files.values()):
        raise ZooError(
            f"{job.path} was recorded on {listing(map(repr, files))}, and --image names another. "
            "Leave it out, and give the images' files those names."
        )
    return dict.fromkeys(files, image)


def _check_missing(
    files: dict[str, str], job: Job, images: ImageFolder, skip_missing: bool
) -> None:
    absent = [name for name, file in files.items() if not file]
    missing = f"{job.path} names images that are missing from {images.root}"
    if absent and all(name.lower().endswith(VIDEOS) for name in files):
        raise ZooError(
            f"{job.path} was recorded on video: {listing(absent)}. Only gaze on still images can "
            "be used. Map a scene camera's recording to a reference image first."
        )
    if absent and len(absent) == len(files) and (job.alone or not skip_missing):
        fix = "say which file it is with --image NAME" if len(absent) == 1 else "rename the files"
        raise ZooError(
            f"{missing}: {listing(map(repr, absent))}. Add them, or {fix}. "
            "If another column names the images, give --column image=NAME."
        )
    if (lost := [name for name in absent if name.lower().endswith(SUFFIXES)]) and not skip_missing:
        raise ZooError(
            f"{missing}: {listing(map(repr, lost))}. Add them, or drop them with --skip-missing."
        )
    if absent:
        log.warning("%s: no image for %s, so that gaze is dropped.", job.path, listing(absent))


def sizes_of(files: pd.Series, images: ImageFolder) -> np.ndarray:
    """[N, 2] widths and heights, and NaN where there is no image."""
    numbers, names = pd.factorize(files.to_numpy(object))
    sizes = np.full((len(names), 2), np.nan)
    paths = [images.root / name for name in names if name]
    sizes[names != ""] = np.reshape(for_each_file(image_size, paths), (-1, 2))
    return sizes[numbers]
