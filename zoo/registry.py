"""What is installed: every part, reader, metric and preset, by kind and name. Imports no torch."""

import functools
import pkgutil
import re
from collections import defaultdict
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy
import yaml

from zoo.errors import ZooError, brief, unknown

KINDS = (
    *("preset", "weights", "backbone", "task_encoder", "fusion", "decoder", "sharing", "loss"),
    *("metric", "function", "reader", "export", "dataset", "importer"),
)
CLAIM_FILES = ("reader", "export", "importer")  # The first of these that matches a file gets it.
hookimpl = pluggy.HookimplMarker("zoo")


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    target: Any
    summary: str
    owner: str
    facts: dict[str, Any] = field(default_factory=dict)

    def load(self) -> Any:
        """The registered object. A `"module:name"` string is imported now."""
        if not isinstance(self.target, str):
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except Exception as error:
            raise ZooError(
                f"The {self.kind} '{self.name}' of {self.owner} failed to import: {brief(error)}"
            ) from error


@dataclass
class Registry:
    """What a plugin's `zoo_register(registry)` adds to."""

    owner: str
    entries: list[Entry] = field(default_factory=list)

    def add(self, kind: str, name: str, target: Any, summary: str = "", **facts: Any) -> None:
        """Register `target`. Give classes and functions as `"module:name"`, to import them late.

        `facts` may hold `licence` and `citation` for model cards. A metric needs `on`. With a
        regular expression as `pattern`, the entry also answers to every name that matches it.
        """
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        self.entries.append(Entry(kind, name, target, summary, self.owner, facts))

    def add_file(self, path: Path) -> None:
        """Register the `presets`, `weights` and `datasets` of a file like `registry.yaml`."""
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        document = yaml.load(path.read_bytes(), loader)
        for section in ("presets", "weights", "datasets"):
            kind = section if section in KINDS else section.removesuffix("s")
            for name, data in document.get(section, {}).items():
                self.add(kind, name, data, data.get("summary", ""))


class Hooks:
    @pluggy.HookspecMarker("zoo")
    def zoo_register(self, registry: Registry) -> None:
        """Add the plugin's entries to `registry`."""


class Catalog:
    """The entries of all plugins. A plugin that fails adds none, and is listed in `failures`."""

    def __init__(self) -> None:
        self._entries: dict[str, dict[str, list[Entry]]] = {k: defaultdict(list) for k in KINDS}
        self.failures: dict[str, str] = {}
        self.builtin: str | None = None  # The owner of the built-in entries.

    def install(self, owner: str, plugin: object) -> None:
        manager, registry = pluggy.PluginManager("zoo"), Registry(owner)
        manager.add_hookspecs(Hooks)
        manager.register(plugin)
        if not manager.hook.zoo_register.get_hookimpls():
            raise ZooError("it has no zoo_register function marked with @zoo.hookimpl")
        manager.hook.zoo_register(registry=registry)
        for entry in registry.entries:
            self._entries[entry.kind][entry.name].append(entry)

    def entries(self, kind: str) -> list[Entry]:
        return [entry for rivals in self._entries[kind].values() for entry in rivals]

    def names(self, kind: str) -> list[str]:
        return list(self._entries[kind])

    def conflicts(self) -> dict[tuple[str, str], str]:
        return {
            (kind, name): _conflict(kind, name, rivals)
            for kind, named in self._entries.items()
            for name, rivals in named.items()
            if len(rivals) > 1
        }

    def get(self, kind: str, name: str) -> Entry:
        rivals = self._entries[kind].get(name) or self._matching(kind, name)
        if not rivals:
            broken = "".join(f" {o} failed to load: {why}" for o, why in self.failures.items())
            raise ZooError(f"{unknown(kind.replace('_', ' '), name, self.names(kind))}{broken}")
        if len(rivals) > 1:
            raise ZooError(_conflict(kind, name, rivals))
        return rivals[0]

    def _matching(self, kind: str, name: str) -> list[Entry]:
        patterned = [entry for entry in self.entries(kind) if "pattern" in entry.facts]
        return [entry for entry in patterned if re.fullmatch(entry.facts["pattern"], name)]

    def usable(self, kind: str) -> dict[str, Any]:
        """The loaded objects of a kind, less any that are broken.

        A plugin gets to claim a file before the built-in entries, which match more widely.
        """
        import logging

        loaded, names = {}, self.names(kind)
        if kind in CLAIM_FILES:
            names.sort(key=lambda name: self._entries[kind][name][0].owner == self.builtin)
        for name in names:
            try:
                loaded[name] = self.get(kind, name).load()
            except ZooError as error:
                logging.getLogger("zoo").warning("%s", error)
        return loaded


def _conflict(kind: str, name: str, rivals: list[Entry]) -> str:
    owners = " and ".join(entry.owner for entry in rivals)
    return f"The {kind} '{name}' is registered by {owners}. Uninstall one of them."


@functools.cache
def catalog() -> Catalog:
    """Everything that the installed packages register under the entry-point group `zoo`."""
    found = Catalog()
    for point in sorted(entry_points(group="zoo"), key=lambda point: point.name != "builtin"):
        owner = point.dist.name if point.dist else point.name
        if point.name == "builtin":
            found.builtin = owner
        try:
            found.install(owner, point.load())
        except (Exception, SystemExit) as error:
            found.failures[owner] = f"{type(error).__name__}: {brief(error)}"
    return found


def registry_file() -> Path:
    """The project's `registry.yaml`: inside the package in a wheel, beside it in a checkout."""
    packaged = Path(__file__).with_name("registry.yaml")
    return packaged if packaged.exists() else Path(__file__).parents[1] / "registry.yaml"
