"""Work in progress, under a hidden name. Its lock tells a live process's from a killed one's."""

import functools
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

REPLACED = "old"  # In a draft: what was moved out of the way, and must not go until it is replaced.


def is_draft(path: Path) -> bool:
    return bool(re.fullmatch(r"\.[0-9a-f]{32}\.partial(\.lock)?", path.name))


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """An unused name in `folder`. Whatever has that name when the block ends is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{uuid.uuid4().hex}.partial"
    with _owning(draft):
        yield draft


def sweep(folder: Path) -> None:
    """Remove the drafts that killed commands left in `folder`."""
    for draft in filter(is_draft, folder.glob(".*.partial")):
        with suppress(OSError), _owning(draft):  # It is in use, or another user's.
            pass


sweep_once = functools.lru_cache(1024)(sweep)


@contextmanager
def _owning(draft: Path) -> Iterator[None]:
    import filelock

    lock = Path(f"{draft}.lock")
    held = filelock.FileLock(lock, blocking=False).acquire()
    try:
        with held:
            try:
                yield
            finally:
                _discard(draft)
    finally:
        with suppress(OSError):
            lock.unlink()


def _discard(draft: Path) -> None:
    if not draft.is_dir():
        draft.unlink(missing_ok=True)
        return
    for old in draft.glob(f"{REPLACED}/*"):
        if not (draft.parent / old.name).exists():
            shutil.move(old, draft.parent / old.name)
    shutil.rmtree(draft, ignore_errors=True)
