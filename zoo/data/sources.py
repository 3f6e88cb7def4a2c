"""From what the user gave as `--data` to a dataset."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from zoo.config.spec import Spec
from zoo.data.collect import for_each_file
from zoo.data.images import check_decodes
from zoo.data.records import Case, Dataset, Reader
from zoo.errors import ZooError, listing, unknown
from zoo.registry import catalog

# A path for the default branch, paths by branch, or `[BRANCH=]PATH` words.
DataPaths = (
    str | Path | Mapping[str, str | Path | Iterable[str | Path]] | Iterable[str | Path] | None
)


def builtin_dataset() -> str:
    """What `--data` calls the dataset that needs no files. It serves every branch."""
    return next(entry.name for entry in catalog().entries("reader") if entry.facts.get("builtin"))


def paths_by_branch(
    data: DataPaths, spec: Spec, default: str | None = None
) -> dict[str, list[str]]:
    """Each branch's paths in the order given. One with no `BRANCH=` is for `default`."""
    if isinstance(data, Mapping):
        pairs = [(spec.branch_name(b), path) for b, paths in data.items() for path in _words(paths)]
    else:
        pairs = [pair for word in _words(data) for pair in _addressed(word, spec, default)]
    paths = defaultdict(list)
    for branch, path in pairs:
        paths[branch].append(path)
    return dict(paths)


def _words(paths: str | Path | Iterable[str | Path] | None) -> list[str]:
    return [str(paths)] if isinstance(paths, str | Path) else [str(path) for path in paths or ()]


def _addressed(word: str, spec: Spec, default: str | None) -> list[tuple[str, str]]:
    if not Path(word).exists() and (match := re.fullmatch(r"(\w+)=(.+)", word)):
        return [(spec.branch_name(match[1]), match[2])]
    branches = spec.branches if word == builtin_dataset() else [spec.branch_name(default)]
    return [(branch, word) for branch in branches]


def open_dataset(source: str | Path, branch: str | None = None) -> Dataset:
    """The dataset at `PATH` or `PATH:SET`, from the reader that knows its layout."""
    path, chosen = _path_and_set(source)
    readers: dict[str, Reader] = {name: cls() for name, cls in catalog().usable("reader").items()}
    reader = next((reader for reader in readers.values() if reader.matches(path)), None)
    if reader is None and not path.exists():
        builtin = builtin_dataset()
        raise ZooError(f"There is no dataset at {path}. The built-in one is `--data {builtin}`.")
    if reader is None:
        raise ZooError(
            f"No reader knows the layout of {path} (tried: {listing(readers)}). A dataset of your "
            "own needs images/ and fixations.csv or maps.csv; `zoo data convert` makes one from "
            "an export."
        )
    sets = getattr(reader, "sets", ())
    if chosen and chosen not in sets:
        raise unknown("set", chosen, sets)
    return reader.read(path, chosen or branch)


def _path_and_set(source: str | Path) -> tuple[Path, str | None]:
    path = Path(source).expanduser()
    match = re.fullmatch(r"(.+):(\w+)", str(path))
    if match and not path.exists() and Path(match[1]).exists():
        return Path(match[1]), match[2]
    return path, None


def check_images(cases: Iterable[Case]) -> None:
    """Decode each image once, so that a damaged one is found before the long work starts."""
    for_each_file(check_decodes, sorted({case.stimulus.path for case in cases}))
