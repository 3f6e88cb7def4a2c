"""Naming files, and writing them so that nothing is lost or left half done."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from zoo.errors import ZooError, brief
from zoo.io.drafts import REPLACED, draft_in, is_draft, sweep, sweep_once


def cache_folder(name: str) -> Path:
    """A folder in the product's cache, which `ZOO_CACHE` moves."""
    import platformdirs

    folder = Path(os.environ.get("ZOO_CACHE") or platformdirs.user_cache_dir("attention-zoo"), name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def slug(text: str) -> str:
    """`text` as one harmless piece of a file name."""
    return re.sub(r"\W+", "-", text).strip("-").encode()[:100].decode(errors="ignore") or "x"


def is_local(value: object) -> bool:
    """Whether an option's value is a path of this machine, and not a URL or a name on the hub."""
    if not isinstance(value, str) or re.match(r"https?://", value):
        return False
    looks_so = re.search(r"^[/~]|^\.\.?/|\\|/.*/|\.(pth?|pkl|safetensors)$", value)
    return bool(looks_so) or ("/" in value and os.path.lexists(value))


def is_taken(path: Path) -> bool:
    """Whether writing to `path` would replace something. A folder of drafts is empty."""
    return not all(map(is_draft, path.iterdir())) if path.is_dir() else path.exists()


def refuse_taken(path: Path) -> None:
    if is_taken(path):
        raise ZooError(f"{path} already exists. Name another output, or remove it.")


def numbered(path: Path, suffix: str = "") -> Iterator[Path]:
    """`name`, `name-2`, `name-3` and so on."""
    yield path.with_name(path.name + suffix)
    yield from (path.with_name(f"{path.name}-{n}{suffix}") for n in count(2))


def free_path(path: Path, suffix: str = "") -> Path:
    return next(candidate for candidate in numbered(path, suffix) if not is_taken(candidate))


def write_bytes(path: Path, content: bytes | memoryview, durable: bool = True) -> None:
    """Replace `path` in one step. A `durable` file also survives a power cut."""
    sweep_once(path.parent.absolute())
    with draft_in(path.parent) as draft:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


@contextmanager
def new_folder(path: Path, replace: bool = False) -> Iterator[Path]:
    """A draft folder that becomes `path` when the block ends well, and vanishes otherwise.

    If it cannot be put in place, `path` stays as it was, and the draft gets another name.
    """
    path = path.resolve()
    sweep(path.parent)
    if not replace:
        refuse_taken(path)
    # An empty folder is filled and not replaced: Windows renames nothing onto a folder, and this
    # one may be the working directory or a mounted disk.
    fill = path.is_dir() and not is_taken(path)
    if fill:
        sweep(path)
    with draft_in(path if fill else path.parent) as scratch:
        work = scratch / "new" / path.name
        work.mkdir(parents=True)
        yield work
        try:
            if fill:
                _move_contents(work, path)
            else:
                _move_folder(work, path, scratch / REPLACED if replace else None)
        except OSError as error:
            kept = next(p for p in numbered(path.with_name(f"{path.name}-new")) if not p.exists())
            shutil.move(work, kept)
            raise ZooError(
                f"Could not write {path}: {brief(error)}. The finished work is in {kept}."
            ) from error


def _move_folder(work: Path, path: Path, aside: Path | None) -> None:
    """What is at `path` goes into `aside`, from where it comes back unless `work` arrives."""
    if aside and path.exists():
        aside.mkdir()
        path.rename(aside / path.name)
    work.rename(path)


def _move_contents(work: Path, folder: Path) -> None:
    """All of them, or none."""
    if is_taken(folder):
        raise FileExistsError("something else was written there meanwhile")
    with ExitStack() as undo:
        for item in sorted(work.iterdir()):
            moved = item.rename(folder / item.name)
            undo.callback(shutil.move, moved, item)
        undo.pop_all()
