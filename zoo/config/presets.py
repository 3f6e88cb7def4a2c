"""From a preset or a YAML file, and the user's changes to it, to a full spec."""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from zoo.config.parts import complete
from zoo.config.record import Record, parse
from zoo.config.spec import BRANCH_PARTS, BranchSpec, Part, Spec
from zoo.errors import ZooError, unknown
from zoo.io.documents import read_yaml
from zoo.registry import catalog

Settings = Mapping[str, Any]
PARTS = ("backbone", *BRANCH_PARTS)
BRANCH_KEYS = tuple(BranchSpec.model_fields)
MODEL_KEYS = ("input", "backbone", "split", "default_branch")
SHORTHANDS = {name: name for name in (*PARTS, "split")} | {
    "epochs": "train.epochs",
    "max_steps": "train.max_steps",
}


class Extras(Record):
    """What a preset holds beside its spec. Each entry is a set of `--set` settings."""

    flags: dict[str, dict[str, Any]] = Field(default_factory=dict)
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    quick: dict[str, Any] = Field(default_factory=lambda: {"train.max_steps": 100})


@dataclass(frozen=True)
class Choice:
    """A model as the user names it: a preset or file, `--no-…` flags, and settings."""

    model: str
    flags: tuple[str, ...] = ()
    settings: Settings = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        model: "str | Path | Choice",
        flags: Iterable[str] = (),
        settings: Settings | None = None,
        **named: Any,
    ) -> "Choice":
        """`model` with more changes. `named` are `SHORTHANDS`, ignored where None."""
        base = model if isinstance(model, Choice) else cls(str(model))
        for name in named.keys() - SHORTHANDS.keys():
            raise unknown("option", name, [*SHORTHANDS, "flags", "settings"])
        short = {SHORTHANDS[name]: value for name, value in named.items() if value is not None}
        more = (flag.removeprefix("--").replace("_", "-") for flag in flags)
        return cls(base.model, (*base.flags, *more), {**base.settings, **short, **(settings or {})})

    def extras(self) -> Extras:
        return _read(self.model)[1]

    def spec(self, quick: bool = False) -> Spec:
        """The full spec. `quick` first applies the preset's settings for a short run."""
        document, extras = _read(self.model)
        changes = list(extras.quick.items()) if quick else []
        if any(key.endswith("train.epochs") for key in self.settings):
            changes = [(key, value) for key, value in changes if not key.endswith("max_steps")]
        for flag in self.flags:
            if flag not in extras.flags:
                raise unknown("option", f"--{flag}", (f"--{name}" for name in extras.flags))
            changes += extras.flags[flag].items()
        _change(document, [*changes, *self.settings.items()])
        return _completed(parse(Spec, document, self.model))


def split_name(text: str) -> str:
    """A sharing rule's registered name, from the paper's spelling (`ES2,4`) too."""
    return re.sub(r"^es[_ ]?(\d+)[,_] ?(\d+)$", r"es_\1_\2", text.strip().lower())


def _read(model: str) -> tuple[dict[str, Any], Extras]:
    """A preset with each branch written out in full, and its extras."""
    name = model
    if Path(model).suffix.lower() in (".yaml", ".yml"):
        name, document = Path(model).stem, read_yaml(Path(model))
        if isinstance(document, dict) and isinstance(document.get("presets"), dict):
            if len(document["presets"]) != 1:
                raise ZooError(f"{model} must hold exactly one preset.")
            [(name, document)] = document["presets"].items()
    else:
        document = copy.deepcopy(catalog().get("preset", model).load())
    if not isinstance(document, dict) or not isinstance(document.get("branches"), dict):
        raise ZooError(f"{model} has no 'branches'. `zoo build tdsal -o spec.yaml` shows the form.")
    extras = {key: document.pop(key) for key in Extras.model_fields if key in document}
    common = _long_form({key: document.pop(key) for key in BRANCH_KEYS if key in document})
    branches = {}
    for branch, own in document["branches"].items():
        if not isinstance(own, dict | None):
            raise ZooError(f"In {model}: the branch '{branch}' must be a mapping of parts.")
        branches[branch] = _merged(copy.deepcopy(common), _long_form(own or {}))
    defaults = {"name": name, "default_branch": next(iter(branches), "")}
    return defaults | _long_form(document) | {"branches": branches}, parse(Extras, extras, model)


def _long_form(section: dict[str, Any]) -> dict[str, Any]:
    """`fusion: film` is short for `fusion: {part: film}`."""
    return {k: {"part": v} if k in PARTS and isinstance(v, str) else v for k, v in section.items()}


def _merged(section: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Options add to those in `section`, but another part starts from its own defaults."""
    for key, value in changes.items():
        old = section.get(key)
        both = isinstance(old, dict) and isinstance(value, dict)
        same = both and value.get("part", section[key].get("part")) == section[key].get("part")
        section[key] = old | value if same else value
    return section


def _change(document: dict[str, Any], changes: Iterable[tuple[str, Any]]) -> None:
    branches = document["branches"]
    steps = [(key.replace("-", "_").split("."), value) for key, value in changes]
    # Parts are swapped before any option is set, so the order of flags does not matter.
    for path, value in sorted(steps, key=lambda step: step[0][-1] not in PARTS):
        if path[0] in branches and len(path) > 1:
            sections, path, valid = [branches[path[0]]], path[1:], BRANCH_KEYS
        else:
            sections = [document] if path[0] in MODEL_KEYS else list(branches.values())
            valid = (*MODEL_KEYS, *BRANCH_KEYS)
        if path[0] not in valid or len(path) > 2:
            raise unknown("setting", ".".join(path), [*valid, *branches])
        if path == ["train", "epochs"]:
            path, value = ["train"], {"epochs": value, "shared_epochs": None}
        change = _long_form({path[0]: {path[1]: value} if len(path) == 2 else value})
        for section in sections:
            _merged(section, copy.deepcopy(change))


def _completed(spec: Spec) -> Spec:
    spec.branch_name(spec.default_branch)
    split = split_name(spec.split)
    catalog().get("sharing", split)

    def filled(section: Spec | BranchSpec, kinds: Iterable[str]) -> dict[str, Part]:
        return {kind: complete(kind, getattr(section, kind)) for kind in kinds}

    branches = {
        name: branch.model_copy(update=filled(branch, BRANCH_PARTS))
        for name, branch in spec.branches.items()
    }
    return spec.model_copy(
        update={"split": split, "branches": branches, **filled(spec, ["backbone"])}
    )
