"""Which cases are for training, validation and testing."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from zoo.data.identity import ImageSet, originals
from zoo.data.names import Names
from zoo.data.records import Case, Dataset
from zoo.errors import ZooError, listing, unknown

PARTS = ("train", "val", "test")
PROTOCOLS = ("sound", "paper")
SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
log = logging.getLogger("zoo")


def pair_key(case: Case) -> str:
    return f"{case.stimulus.digest} {case.task}"


@dataclass(frozen=True)
class Partition:
    """The part of each image, by its digest, or of each image and task (`pair_key`)."""

    parts: Mapping[str, str]
    shared: tuple[str, ...] = ()  # Images that were given two parts.

    def part(self, case: Case) -> str | None:
        return self.parts.get(pair_key(case)) or self.parts.get(case.stimulus.digest)

    def select(self, dataset: Dataset, part: str) -> list[Case]:
        return [case for case in dataset.cases if part in ("all", self.part(case))]

    def carried_to(self, dataset: Dataset, images: ImageSet) -> "Partition":
        """The same parts for `dataset`, whose files may be copies of the `images` named here."""
        found = {s.digest: images.find(s) for s in dataset.stimuli.values()}
        parts = {}
        for case in dataset.cases:
            digest, known = case.stimulus.digest, found[case.stimulus.digest]
            if part := self.parts.get(f"{known} {case.task}"):
                parts[pair_key(case)] = part
            elif known and known in self.parts:
                parts[digest] = self.parts[known]
        return Partition(parts)


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise unknown("protocol", protocol, PROTOCOLS)


def partition(dataset: Dataset, file: Path | None = None, protocol: str = "sound") -> Partition:
    """From `file`, or else the dataset's own parts, or else 70/15/15 in a fixed, shuffled order."""
    if file is not None:
        return _given(dataset, read_parts(file), str(file))
    if dataset.parts:
        return _given(dataset, dataset.parts, f"the parts of '{dataset.name}'")
    if protocol == "paper" and not any(case.scanpaths for case in dataset.cases):
        return Partition(_shuffled({pair_key(case) for case in dataset.cases}))
    # Every file draws a part, so that finding a twin moves no other image.
    original = originals(dataset.stimuli.values())
    drawn = _shuffled(original)
    parts = {digest: drawn[original[digest]] for digest in drawn}
    if "train" not in parts.values():  # There are only a few pictures, in several copies.
        trained = {original[digest] for digest, part in drawn.items() if part == "train"}
        parts |= {digest: "train" for digest in drawn if original[digest] in trained}
    return Partition(parts)


def _shuffled(keys: Iterable[str]) -> dict[str, str]:
    order = sorted(keys, key=lambda key: hashlib.sha256(key.encode()).digest())
    held = max(1, round(0.15 * len(order))) if len(order) >= 3 else 0
    parts = ["train"] * (len(order) - 2 * held) + ["val"] * held + ["test"] * held
    return dict(zip(order, parts, strict=True))


def read_parts(file: Path) -> tuple[tuple[str, str], ...]:
    from zoo.data.tables import read_table

    table = read_table(file, ["image", "part"])
    images = table.text("image")
    parts = table.text("part").str.lower().replace(SPELLINGS)
    wrong = parts[~parts.isin(PARTS)]
    if len(wrong):
        raise ZooError(f"{file}, line {wrong.index[0]}: {unknown('part', wrong.iloc[0], PARTS)}")
    return tuple(zip(images, parts, strict=True))


def _given(dataset: Dataset, rows: Iterable[tuple[str, str]], origin: str) -> Partition:
    """A picture that is in two parts, under any name or as any copy, stays in the earlier."""
    names = Names(dataset.stimuli)
    listed = [(dataset.stimuli[name], part) for row, part in rows for name in names.matching(row)]
    if not listed:
        raise ZooError(f"None of the images in {origin} is in the dataset '{dataset.name}'.")
    original, claims = originals(image for image, _ in listed), defaultdict(set)
    for image, part in listed:
        claims[original[image.digest]].add(part)
    given = {digest: claims[first] for digest, first in original.items()}
    counts = {name: len(given.get(image.digest, ())) for name, image in dataset.stimuli.items()}
    if absent := [name for name, count in counts.items() if count == 0]:
        log.warning("Not in %s, and so not used: %s.", origin, listing(absent, 5))
    if shared := tuple(name for name, count in counts.items() if count > 1):
        log.warning("In two parts, and kept out of the later one: %s.", listing(shared, 5))
    return Partition({key: min(parts, key=PARTS.index) for key, parts in given.items()}, shared)
