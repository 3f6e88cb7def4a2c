"""Applying `--set` settings to a preset's document, in which each branch is written out in full."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from zoo.config.parts import option_names
from zoo.config.spec import BRANCH_PARTS, BranchSpec
from zoo.errors import ZooError, unknown

Document = dict[str, Any]
Settings = Mapping[str, Any]  # By `[BRANCH.]KEY[.OPTION]`.
PARTS = ("backbone", *BRANCH_PARTS)
BRANCH_KEYS = tuple(BranchSpec.model_fields)
MODEL_KEYS = ("input", "backbone", "split", "default_branch")


class Change(NamedTuple):
    branch: str | None  # None for every branch, or for one of the `MODEL_KEYS`.
    key: str
    value: Any  # For a section, a mapping of the options that change.

    @property
    def swaps_part(self) -> bool:
        return self.key in PARTS and isinstance(self.value, dict) and "part" in self.value


def apply(document: Document, settings: Settings) -> None:
    """Parts are swapped before options are set, and one branch's own setting comes last."""
    changes = [_change(document, name, value) for name, value in settings.items()]
    for change in sorted(changes, key=lambda c: (not c.swaps_part, c.branch is not None)):
        for section in _sections(document, change).values():
            merge(section, {change.key: copy.deepcopy(change.value)})


def vary(document: Document, variant: Settings, wishes: Settings) -> None:
    """Apply `variant`. A part that it swaps in gets those of the user's options that it takes."""
    apply(document, variant)
    for (branch, key, *option), value in dict(_places(document, wishes)).items():
        if key in PARTS and option:
            part = (document["branches"][branch] if branch else document)[key]
            if option[0] in option_names(key, part["part"]):
                part.setdefault(option[0], value)


def refuse_contradictions(document: Document, wishes: Mapping[str, Settings]) -> None:
    """`wishes` are sets of settings by how the user asked for them. No two may disagree."""
    earlier: dict[tuple[str, ...], tuple[str, Any]] = {}
    for origin, settings in wishes.items():
        for place, value in dict(_places(document, settings)).items():
            other, wanted = earlier.setdefault(place, (origin, value))
            if wanted != value:
                what = ".".join(place[1:]).removesuffix(".part")
                raise ZooError(
                    f"{other} sets {what} to {wanted}, and {origin} to {value}. Leave one out."
                )


def long_form(section: Document) -> Document:
    """`fusion: film` is short for `fusion: {part: film}`."""
    return {k: {"part": v} if k in PARTS and isinstance(v, str) else v for k, v in section.items()}


def merge(section: Document, changes: Document) -> None:
    """Options add to those in `section`, but another part starts from its own defaults."""
    for key, new in changes.items():
        old = section.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            same_part = "part" not in new or new["part"] == old.get("part")
            section[key] = old | new if same_part else new
        else:
            section[key] = new


def _change(document: Document, name: str, value: Any) -> Change:
    path = name.replace("-", "_").split(".")
    branch = path.pop(0) if path[0] in document["branches"] and len(path) > 1 else None
    valid = BRANCH_KEYS if branch else (*MODEL_KEYS, *BRANCH_KEYS)
    if path[0] not in valid or len(path) > 2:
        raise unknown("setting", ".".join(path), [*valid, *document["branches"]])
    key = path[0]
    value = long_form({key: {path[1]: value} if len(path) == 2 else value})[key]
    if key == "train" and isinstance(value, dict) and "epochs" in value:
        value = {"shared_epochs": None} | value
    return Change(branch, key, value)


def _sections(document: Document, change: Change) -> dict[str, Document]:
    if change.key in MODEL_KEYS:
        return {"": document}
    branches = document["branches"]
    return {change.branch: branches[change.branch]} if change.branch else branches


def _places(document: Document, settings: Settings) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each single value that `settings` set, by its branch, key and option."""
    for name, value in settings.items():
        change = _change(document, name, value)
        for branch in _sections(document, change):
            if isinstance(change.value, dict):
                yield from (((branch, change.key, o), v) for o, v in change.value.items())
            else:
                yield (branch, change.key), change.value
