"""The run folder. One file, replaced in one step, holds all that resuming needs.

`best/`, `last/`, the history and the curves are written after it, and again on resuming.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import filelock
import safetensors
from torch import Tensor

from zoo.config.presets import completed
from zoo.config.record import Record, parse
from zoo.config.spec import Spec
from zoo.errors import ZooError, listing
from zoo.io.documents import read_json
from zoo.io.drafts import is_draft, sweep
from zoo.io.files import free_path, is_taken, numbered, slug, write_bytes, write_text
from zoo.io.tensors import read_safetensors, serialize
from zoo.training.migrations import identity_from_1, progress_from_1
from zoo.training.progress import Progress, Result

FORMAT = 2
IDENTITY, STATE, RESULT, LOCK = "run.json", "resume.safetensors", "result.json", ".lock"
Sections = dict[str, dict[str, Tensor]]


class Identity(Record):
    """What must be the same for a run to be resumed, and how it was planned."""

    data: dict[str, str]  # A hash for each branch that trains.
    spec: Spec
    init: str | None  # A hash of the starting weights.
    seed: int
    protocol: str
    first: str | None = None  # As `Plan.first`.
    format: int = FORMAT

    def differences(self, other: "Identity") -> list[str]:
        return list(_differences(self._compared(), other._compared()))

    def _compared(self) -> dict[str, Any]:
        """The branches that do not train are those of the starting weights."""
        kept = self.spec.branches.keys() - self.data.keys()
        return self.model_dump(exclude={"first": True, "format": True, "spec": {"branches": kept}})


def default_folder(name: str, resume: bool) -> Path:
    """The first free `runs/NAME`, `runs/NAME-2`, …, or to resume, the last that is taken."""
    base = Path("runs", slug(name))
    return [base, *takewhile(is_taken, numbered(base))][-1] if resume else free_path(base)


def refuse_foreign(folder: Path) -> None:
    """For a folder in which no run has been started."""
    paths = list(folder.iterdir()) if folder.is_dir() else []
    if folder.is_file() or not all(path.name == LOCK or is_draft(path) for path in paths):
        raise ZooError(f"{folder} already exists, and is not a run of this kind. Name another -o.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(timeout=0)
    except filelock.Timeout as error:
        raise ZooError(f"Another process is training in {folder}.") from error
    with lock:
        yield


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def identity(self) -> Identity | None:
        path = self.folder / IDENTITY
        if not path.is_file():
            return None
        stored = read_json(path)
        try:
            stored = stored if "format" in stored else identity_from_1(stored)
        except (KeyError, TypeError, AttributeError) as error:
            raise ZooError(f"{path} does not describe a run. Name another -o.") from error
        identity = parse(Identity, stored, str(path))
        return identity.model_copy(update={"spec": completed(identity.spec)})

    def check(self, identity: Identity, resume: bool) -> None:
        """Refuse a folder that holds anything but this same run, to be resumed."""
        before = self.identity()
        if before is None:
            refuse_foreign(self.folder)
        elif not resume:
            raise ZooError(f"{self.folder} already holds a run. Add --resume, or name another -o.")
        elif changed := before.differences(identity):
            raise ZooError(
                f"{self.folder} cannot be resumed: it was started with other "
                f"{listing(changed, 5)}. Repeat its command, or name another -o."
            )

    @contextmanager
    def claimed(self, identity: Identity, resume: bool) -> Iterator[None]:
        """The check that counts is made under the lock: another process may have come first."""
        with locked(self.folder):
            self.check(identity, resume)
            sweep(self.folder)
            if not (self.folder / IDENTITY).is_file():
                write_text(self.folder / IDENTITY, identity.model_dump_json(indent=1))
            yield

    @property
    def has_saved(self) -> bool:
        return (self.folder / "last").is_dir()

    def result(self) -> Result | None:
        path = self.folder / RESULT
        return parse(Result, read_json(path), str(path)) if path.is_file() else None

    def finish(self, result: Result) -> None:
        write_text(self.folder / RESULT, result.model_dump_json(indent=1))
        (self.folder / STATE).unlink(missing_ok=True)

    def save(self, progress: Progress, sections: Mapping[str, Mapping[str, Tensor]]) -> None:
        tensors = {f"{s}/{name}": x for s, named in sections.items() for name, x in named.items()}
        content = serialize(tensors, {"progress": progress.model_dump_json()})
        write_bytes(self.folder / STATE, content)

    def restore(self, branches: list[str]) -> tuple[Progress, Sections]:
        """`branches` are those that the run trains, in order."""
        path, sections = self.folder / STATE, Sections()
        if not path.is_file():
            return Progress(), sections
        for key, tensor in read_safetensors(path).items():
            section, _, name = key.partition("/")
            sections.setdefault(section, {})[name] = tensor.clone()
        with safetensors.safe_open(path, "pt") as file:
            stored = json.loads(file.metadata()["progress"])
        current = progress_from_1(stored, branches) if "stage" in stored else stored
        return Progress.model_validate(current), sections


def _differences(before: Any, now: Any, path: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in dict.fromkeys([*now, *before]):
            yield from _differences(before.get(key), now.get(key), f"{path}.{key}".lstrip("."))
    elif before != now:
        yield path
