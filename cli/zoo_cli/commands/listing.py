from typing import Annotated

from typer import Argument

from zoo.errors import unknown
from zoo.registry import KINDS, Entry, catalog
from zoo_cli.command import Reply
from zoo_cli.views import Table


def _about(entry: Entry) -> str:
    flags = entry.target.get("flags", {}) if isinstance(entry.target, dict) else {}
    return " ".join([entry.summary, *(f"--{flag}" for flag in flags)])


def run(kind: Annotated[str | None, Argument(help=", ".join(KINDS))] = None) -> Reply:
    """List presets, trained weights, parts, metrics and readers."""
    word = (kind or "").lower().replace("-", "_")
    kinds = [k for k in KINDS if word in ("", k, f"{k}s", f"{k}es")]
    if not kinds:
        raise unknown("kind", word, KINDS)
    found = {k: catalog().entries(k) for k in kinds}
    document = {
        k: [{"name": e.name, "summary": _about(e), "package": e.owner} for e in entries]
        for k, entries in found.items()
    }
    rows = [
        [k if index == 0 else "", entry.name, _about(entry)]
        for k, entries in found.items()
        for index, entry in enumerate(entries)
    ]
    return Reply(document, [Table("Installed", [["kind", "name", ""], *rows])])
