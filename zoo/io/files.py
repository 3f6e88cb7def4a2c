"""Naming files, and writing them so that nothing is lost or left half done."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from zoo.errors import ZooError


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
    return any(path.iterdir()) if path.is_dir() else path.exists()


def refuse_taken(path: Path) -> None:
    if is_taken(path):
        raise ZooError(f"{path} already exists. Name another output, or remove it.")


def numbered(path: Path, suffix: str = "") -> Iterator[Path]:
    """`name`, `name-2`, `name-3` and so on."""
    yield path.with_name(path.name + suffix)
    yield from (path.with_name(f"{path.name}-{n}{suffix}") for n in count(2))


def free_path(path: Path, suffix: str = "") -> Path:
    return next(candidate for candidate in numbered(path, suffix) if not is_taken(candidate))


def _draft(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex}.partial")


def write_bytes(path: Path, content: bytes | memoryview, durable: bool = True) -> None:
    """Replace `path` in one step. A `durable` file also survives a power cut."""
    draft = _draft(path)
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


@contextmanager
def new_folder(path: Path, replace: bool = False) -> Iterator[Path]:
    """A draft folder that becomes `path` when the block ends well, and vanishes otherwise."""
    if not replace:
        refuse_taken(path)
    path = path.resolve()
    draft, old = _draft(path), _draft(path)
    draft.mkdir()
    try:
        yield draft
        if replace and path.exists():
            path.rename(old)
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)
