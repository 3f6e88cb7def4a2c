"""Which files a command reads as images, and the names of those that it writes."""

import contextlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from zoo.data.images import SUFFIXES, files_in, opened
from zoo.errors import ZooError, listing
from zoo.io.files import numbered
from zoo.render.png import is_drawing

log = logging.getLogger("zoo")


def find_images(inputs: Sequence[Path], out: Path) -> tuple[list[Path], dict[str, str]]:
    """The images, and why each other file of a folder is skipped. A named file is always tried."""
    images, skipped = [], dict[str, str]()
    for path in inputs:
        if not path.is_dir():
            images.append(path)
            continue
        inner = out.resolve() if path.resolve() in out.resolve().parents else None
        for file in files_in(path):
            if reason := _why_skipped(file, inner):
                skipped[str(file)] = reason
            else:
                images.append(file)
    for reason in dict.fromkeys(skipped.values()):
        files = [file for file in skipped if skipped[file] == reason]
        log.warning("Skipped, as %s: %s", reason, listing(files, 10))
    if not images:
        raise ZooError(f"There are no images in {listing(inputs)}.")
    return list({path.resolve(): path for path in images}.values()), skipped


def _why_skipped(file: Path, out: Path | None) -> str | None:
    if out is not None and out in file.resolve().parents:
        return "in the output folder"
    if file.suffix.lower() not in SUFFIXES:
        return "not named like an image"
    if file.suffix.lower() == ".png":
        with contextlib.suppress(ZooError), opened(file) as picture:  # Reading will say why.
            return "an earlier output" if is_drawing(picture) else None
    return None


def distinct(names: Iterable[str]) -> list[str]:
    """Names that differ even where case does not count: a later twin gets `-2`, `-3` and so on."""
    result, used, candidates = [], set[str](), dict[str, Iterator[Path]]()
    for name in names:
        following = candidates.setdefault(name, numbered(Path(name)))
        result.append(next(path.name for path in following if path.name.casefold() not in used))
        used.add(result[-1].casefold())
    return result


def check_free(planned: Iterable[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Before any work: no output replaces an input, nor an earlier one unless that was asked."""
    taken = [file for file in planned if file.exists()]
    if taken and not overwrite:
        raise ZooError(f"Already there: {listing(taken, 3)}. Name another -o, or add --overwrite.")
    if both := {file.resolve() for file in taken} & {file.resolve() for file in inputs}:
        raise ZooError(f"An output would replace the input {min(both)}. Name another -o.")
