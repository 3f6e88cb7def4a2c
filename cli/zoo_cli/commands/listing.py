from zoo.errors import unknown
from zoo.registry import KINDS, Entry, catalog
from zoo_cli.command import Reply
from zoo_cli.views import Table


def _about(entry: Entry) -> str:
    flags = entry.target.get("flags", {}) if isinstance(entry.target, dict) else {}
    return " ".join([entry.summary, *(f"--{flag}" for flag in flags)])


def _kind(typed: str) -> str:
    word = typed.lower().replace("-", "_")
    kind = next((kind for kind in KINDS if word in (kind, f"{kind}s", f"{kind}es")), None)
    if kind is None:
        raise unknown("kind", word, KINDS)
    return kind


def run(*kinds: str) -> Reply:
    """List what is installed, or one KIND of it.

    The kinds are preset, weights, backbone, task_encoder, fusion, decoder, sharing, loss, metric,
    function, reader, export, dataset and importer.
    """
    found = {kind: catalog().entries(kind) for kind in map(_kind, kinds or KINDS)}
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
