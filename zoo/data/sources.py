"""From what the user gave as `--data` to a dataset."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from zoo.config.spec import Spec
from zoo.data.collect import for_each_file
from zoo.data.images import check_decodes
from zoo.data.records import Case, Dataset, Reader
from zoo.errors import ZooError, listing, unknown
from zoo.registry import catalog

GENERATED = "generated"
# A path for the default branch, paths by branch, or `[BRANCH=]PATH` words.
Sources = str | Path | Mapping[str, str | Path] | Iterable[str] | None


def by_branch(sources: Sources, spec: Spec, default: str | None = None) -> dict[str, str]:
    if isinstance(sources, Mapping):
        return {spec.branch_name(branch): str(path) for branch, path in sources.items()}
    named: dict[str, str] = {}
    for word in [str(sources)] if isinstance(sources, str | Path) else sources or []:
        match = None if Path(word).exists() else re.fullmatch(r"(\w+)=(.+)", word)
        if match:
            branches, word = [spec.branch_name(match[1])], match[2]
        else:
            branches = list(spec.branches) if word == GENERATED else [spec.branch_name(default)]
        for branch in branches:
            if named.setdefault(branch, word) != word:
                raise ZooError(f"The branch '{branch}' was given two paths. Write BRANCH=PATH.")
    return named


def open_dataset(source: str | Path, branch: str | None = None) -> Dataset:
    """The dataset at `PATH` or `PATH:SET`, from the reader that knows its layout."""
    path, chosen = _path_and_set(source)
    readers: dict[str, Reader] = {name: cls() for name, cls in catalog().usable("reader").items()}
    reader = next((reader for reader in readers.values() if reader.matches(path)), None)
    if reader is None and not path.exists():
        raise ZooError(f"There is no dataset at {path}. The built-in one is `--data {GENERATED}`.")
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
