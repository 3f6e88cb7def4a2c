from pathlib import Path

from zoo_cli.command import Reply
from zoo_cli.options import NeededOut


def run(file: Path, out: NeededOut) -> Reply:
    """Make a checkpoint from a file of the HAT authors."""
    from zoo.checkpoints.locate import import_file

    spec = import_file(file, out).model.spec
    document = {"checkpoint": str(out), "branches": {n: b.tasks for n, b in spec.branches.items()}}
    return Reply(document, [f"Wrote {out}, with the branch {spec.default_branch}"])
