"""Finding the files that belong to a BIDS recording."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.data.table_file import Line
from zoo.data.tables import Table, TableFile
from zoo.errors import ZooError
from zoo.io.documents import read_json

LEVELS = 4  # The folders of a data type, a session, a subject and the dataset.


def entities(path: Path) -> dict[str, str]:
    """`sub-01_task-view_physio.json` gives {"sub": "01", "task": "view"}."""
    pairs = (part.partition("-") for part in path.name.split("_")[:-1])
    return {key: value for key, _, value in pairs}


def _applying(path: Path, folder: Path, ending: str) -> list[Path]:
    """The files in `folder` that name nothing but what `path` does, the most general first."""
    own = entities(path).items()
    files = [f for f in folder.glob(f"*{ending}") if f"_{f.name}".endswith(f"_{ending}")]
    return sorted((f for f in files if entities(f).items() <= own), key=lambda f: len(entities(f)))


def sidecar(path: Path, suffix: str = "") -> dict[str, Any]:
    """What the JSON files from the dataset's root down say of `path`. The nearest wins."""
    suffix = suffix or path.name.rpartition("_")[2].partition(".")[0]
    folders = []
    for folder in itertools.islice(path.absolute().parents, LEVELS):
        folders.append(folder)
        if (folder / "dataset_description.json").exists():
            break
    facts: dict[str, Any] = {}
    for file in (f for folder in folders[::-1] for f in _applying(path, folder, f"{suffix}.json")):
        if not isinstance(document := read_json(file), dict):
            raise ZooError(f"{file} is no BIDS sidecar: it must hold a JSON object.")
        facts |= document
    return facts


def beside(path: Path, suffix: str) -> Path | None:
    """The recording's table of another kind, such as its `events`."""
    endings = (f"{suffix}.tsv", f"{suffix}.tsv.gz")
    found = [file for ending in endings for file in _applying(path, path.parent, ending)]
    return found[-1] if found else None


def headerless(file: TableFile, facts: dict[str, Any], holds: str, wanted: Sequence[str]) -> Table:
    """The `wanted` columns of a file whose sidecar names them."""
    names = facts.get("Columns")
    if not isinstance(names, list) or not names:
        raise ZooError(
            f"{file.path} holds {holds} with no header, and its BIDS sidecar (.json), which names "
            "the columns, is missing or has no Columns. Keep the file where its dataset has it."
        )
    names = list(map(str, names))
    rows = file.rows(Line("", 0, "", "\t", names))
    if file.head and (found := len(file.head[0].cells)) != len(names):
        raise ZooError(f"{file.path} has {found} columns, and its sidecar names {len(names)}.")
    return Table.from_rows(file.path, names, file.fitted(rows, names), wanted)
