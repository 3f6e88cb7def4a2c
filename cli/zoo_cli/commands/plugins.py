from zoo.registry import KINDS, catalog
from zoo_cli.command import Reply
from zoo_cli.views import Table


def run() -> Reply:
    """Show who provides what, and what failed to load."""
    found, provided = catalog(), dict[str, dict[str, list[str]]]()
    for entry in (entry for kind in KINDS for entry in found.entries(kind)):
        provided.setdefault(entry.owner, {}).setdefault(entry.kind, []).append(entry.name)
    conflicts = list(found.conflicts().values())
    tables = [
        Table(
            owner, [["kind", "names"], *([kind, ", ".join(names)] for kind, names in kinds.items())]
        )
        for owner, kinds in provided.items()
    ]
    failures = [f"{owner} failed to load: {why}" for owner, why in found.failures.items()]
    document = {"plugins": provided, "failures": found.failures, "conflicts": conflicts}
    return Reply(document, [*tables, *failures, *conflicts])
