from pathlib import Path
from typing import Annotated

from typer import Argument

from zoo.errors import listing
from zoo_cli import options
from zoo_cli.command import Reply
from zoo_cli.views import Table, dropped_lines


def run(
    path: Annotated[str, Argument(help="A dataset, or 'generated'.")],
    partition: options.Partition = None,
    branch: options.Branch = None,
    out: options.Out = None,
) -> Reply:
    """Count a dataset, and draw its fixations on its images."""
    from zoo.data.check import summarize, write_overview
    from zoo.data.sources import open_dataset

    dataset = open_dataset(path, branch)
    found = summarize(dataset, partition)
    picture: Path = write_overview(dataset, out)
    rows = [[name, found[name]] for name in ("images", "scanpaths", "fixations", "maps", "tasks")]
    rows += [[f"{part} images", count] for part, count in found["parts"].items()]
    lines = [
        f"Tasks: {listing(found['task_names'])}",
        f"In two parts: {listing(found['shared_between_parts'])}",
        *dropped_lines(found["dropped"]),
        f"Look at {picture}: fixations should lie on the things in the images.",
    ]
    title = dataset.name + (" (simulated)" if dataset.simulated else "")
    return Reply(
        found | {"picture": str(picture)}, [Table(title, [["", "count"], *rows], 1), *lines]
    )
