"""From a preset or a YAML file, and the user's changes to it, to a full spec."""

import copy
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from zoo.config.parts import complete
from zoo.config.recipe import OF_ONE_RUN
from zoo.config.record import Record, parse
from zoo.config.settings import (
    BRANCH_KEYS,
    Document,
    Settings,
    apply,
    long_form,
    merge,
    refuse_contradictions,
    vary,
)
from zoo.config.spec import BRANCH_PARTS, BranchSpec, Part, Spec
from zoo.errors import ZooError, unknown
from zoo.io.documents import read_yaml
from zoo.registry import catalog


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
    variant: Settings = field(default_factory=dict)  # What an ablation changes in all that.

    @classmethod
    def of(
        cls,
        model: "str | Path | Choice",
        flags: Iterable[str] = (),
        settings: Settings | None = None,
        backbone: str | None = None,
        task_encoder: str | None = None,
        fusion: str | None = None,
        decoder: str | None = None,
        split: str | None = None,
        epochs: int | None = None,
        max_steps: int | None = None,
    ) -> "Choice":
        """`model` with more changes. Those after `settings` are short for one of them."""
        base = model if isinstance(model, Choice) else cls(str(model))
        named = {
            "backbone": backbone,
            "task_encoder": task_encoder,
            "fusion": fusion,
            "decoder": decoder,
            "split": split,
            "train.epochs": epochs,
            "train.max_steps": max_steps,
        }
        short = {key: value for key, value in named.items() if value is not None}
        settings = settings or {}
        if twice := [key for key, value in short.items() if settings.get(key, value) != value]:
            key = twice[0]
            raise ZooError(f"{key} is set to {short[key]} and to {settings[key]}. Leave one out.")
        more = (flag.removeprefix("--").replace("_", "-") for flag in flags)
        return replace(
            base, flags=(*base.flags, *more), settings={**base.settings, **short, **settings}
        )

    def extras(self) -> Extras:
        return _read(self.model)[1]

    def spec(
        self, quick: bool = False, init: Spec | None = None, stored: Spec | None = None
    ) -> Spec:
        """The full spec. Each of these overrides those before it:

        1. the preset or file, and for a `quick` run, its settings for that;
        2. `init`, the spec of the checkpoint to start from;
        3. `stored`, that of the run to resume;
        4. the user's flags and settings;
        5. the variant.
        """
        document, extras = _read(self.model)
        if quick:
            apply(document, self._quick(extras))
        if init:
            _start_from(document, init, own_recipe=_is_file(self.model))
        if stored:
            whole = stored.model_dump(mode="json")
            others = {n: b for n, b in document["branches"].items() if n not in stored.branches}
            document |= whole | {"branches": whole["branches"] | others}
        wishes, variant = self._wishes(document, extras), self.variant
        if init and not stored:
            wishes, variant = _for_tuning(wishes), _for_tuning(variant)
        apply(document, wishes)
        if variant:
            vary(document, variant, wishes)
        return completed(parse(Spec, document, self.model))

    def _quick(self, extras: Extras) -> Settings:
        """A number of epochs that the user asks for is not cut short."""
        if any(key.endswith("train.epochs") for key in self.settings):
            return {key: v for key, v in extras.quick.items() if not key.endswith("max_steps")}
        return extras.quick

    def _wishes(self, document: Document, extras: Extras) -> Settings:
        if strange := [flag for flag in self.flags if flag not in extras.flags]:
            raise unknown("option", f"--{strange[0]}", (f"--{name}" for name in extras.flags))
        wishes: dict[str, Settings] = {f"--{flag}": extras.flags[flag] for flag in self.flags}
        wishes["another option"] = self.settings
        refuse_contradictions(document, wishes)
        return {key: value for settings in wishes.values() for key, value in settings.items()}


def split_name(text: str) -> str:
    """A sharing rule's registered name, from the paper's spelling (`ES2,4`) too."""
    return re.sub(r"^es[_ ]?(\d+)[,_] ?(\d+)$", r"es_\1_\2", text.strip().lower())


def completed(spec: Spec) -> Spec:
    """With every option of every part spelled out."""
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


def _is_file(model: str) -> bool:
    return Path(model).suffix.lower() in (".yaml", ".yml")


def _read(model: str) -> tuple[Document, Extras]:
    """A preset with each branch written out in full, and its extras."""
    name = model
    if _is_file(model):
        name, document = Path(model).stem, read_yaml(Path(model))
        if isinstance(document, dict) and isinstance(document.get("presets"), dict):
            if len(document["presets"]) != 1:
                raise ZooError(f"{model} must hold exactly one preset.")
            [(name, document)] = document["presets"].items()
    else:
        document = copy.deepcopy(catalog().get("preset", model).load())
    if not isinstance(document, dict) or not isinstance(document.get("branches"), dict):
        raise ZooError(f"{model} has no 'branches'. `zoo build MODEL -o spec.yaml` shows the form.")
    extras = {key: document.pop(key) for key in Extras.model_fields if key in document}
    common = long_form({key: document.pop(key) for key in BRANCH_KEYS if key in document})
    branches = {}
    for branch, own in document["branches"].items():
        if not isinstance(own, dict | None):
            raise ZooError(f"In {model}: the branch '{branch}' must be a mapping of parts.")
        branches[branch] = copy.deepcopy(common)
        merge(branches[branch], long_form(own or {}))
    defaults = {"name": name, "default_branch": next(iter(branches), "")}
    return defaults | long_form(document) | {"branches": branches}, parse(Extras, extras, model)


def _start_from(document: Document, init: Spec, own_recipe: bool) -> None:
    """Take all of `init` but what belongs to one run, and the recipe of the user's own file."""
    named = parse(Spec, document, document["name"])
    if init.name != named.name and init.backbone.part != named.backbone.part:
        raise ZooError(f"--init is a '{init.name}' model, and not a '{named.name}' one.")
    theirs = init.model_dump(mode="json", exclude={"name"})
    for name, branch in theirs.pop("branches").items():
        if name in named.branches:
            kept = None if own_recipe else set(OF_ONE_RUN)
            branch["train"] |= named.branches[name].train.model_dump(mode="json", include=kept)
        document["branches"][name] = branch
    if named.default_branch not in init.branches:
        del theirs["default_branch"]
    document |= theirs


def _for_tuning(settings: Settings) -> Settings:
    """A learning rate that the user sets is also that of fine-tuning."""
    rates = {key: value for key, value in settings.items() if key.endswith("train.lr")}
    return {key.removesuffix("lr") + "tune_lr": value for key, value in rates.items()} | {
        **settings
    }
