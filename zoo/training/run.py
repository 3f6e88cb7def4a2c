"""The run folder. One file, replaced in one step, holds all that resuming needs.

`best/`, `last/`, the history and the curves are written after it, and again on resuming.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import filelock
import safetensors
from torch import Tensor

from zoo.errors import ZooError, listing
from zoo.io.documents import read_json
from zoo.io.files import free_path, is_taken, numbered, slug, write_bytes, write_text
from zoo.io.tensors import read_safetensors, serialize
from zoo.training.progress import Progress, Result

IDENTITY, STATE, RESULT = "run.json", "resume.safetensors", "result.json"


def default_folder(name: str, resume: bool) -> Path:
    """The first free `runs/NAME`, `runs/NAME-2`, …, or to resume, the last that is taken."""
    base = Path("runs", slug(name))
    return [base, *takewhile(is_taken, numbered(base))][-1] if resume else free_path(base)


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def check(self, identity: Mapping[str, object], resume: bool) -> None:
        """Refuse a folder that holds anything but this same run, to be resumed."""
        if not (self.folder / IDENTITY).is_file():
            ours = (".lock", ".partial")
            others = self.folder.is_dir() and any(
                not path.name.endswith(ours) for path in self.folder.iterdir()
            )
            if others or self.folder.is_file():
                raise ZooError(f"{self.folder} already exists, and is not a run. Name another -o.")
            return
        if not resume:
            raise ZooError(f"{self.folder} already holds a run. Add --resume, or name another -o.")
        before = read_json(self.folder / IDENTITY)
        if changed := list(_differences(before, json.loads(json.dumps(identity)))):
            raise ZooError(
                f"{self.folder} cannot be resumed: it was started with other "
                f"{listing(changed, 5)}. Repeat its command, or name another -o."
            )

    @contextmanager
    def claimed(self, identity: Mapping[str, object]) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(timeout=0)
        except filelock.Timeout as error:
            raise ZooError(f"Another process is training in {self.folder}.") from error
        with lock:
            for draft in self.folder.glob(".*.partial"):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
            write_text(self.folder / IDENTITY, json.dumps(identity, indent=1))
            yield

    def result(self) -> Result | None:
        path = self.folder / RESULT
        return Result.model_validate(read_json(path)) if path.is_file() else None

    def finish(self, result: Result) -> None:
        write_text(self.folder / RESULT, result.model_dump_json(indent=1))
        (self.folder / STATE).unlink(missing_ok=True)

    def save(self, progress: Progress, **sections: Mapping[str, Tensor]) -> None:
        tensors = {f"{s}/{name}": x for s, named in sections.items() for name, x in named.items()}
        write_bytes(
            self.folder / STATE, serialize(tensors, {"progress": progress.model_dump_json()})
        )

    def restore(self) -> tuple[Progress, dict[str, dict[str, Tensor]]]:
        path, sections = self.folder / STATE, dict[str, dict[str, Tensor]]()
        if not path.is_file():
            return Progress(), sections
        for key, tensor in read_safetensors(path).items():
            section, _, name = key.partition("/")
            sections.setdefault(section, {})[name] = tensor.clone()
        with safetensors.safe_open(path, "pt") as file:
            return Progress.model_validate_json(file.metadata()["progress"]), sections


def _differences(before: Any, now: Any, path: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in dict.fromkeys([*now, *before]):
            yield from _differences(before.get(key), now.get(key), f"{path}.{key}".lstrip("."))
    elif before != now:
        yield path
