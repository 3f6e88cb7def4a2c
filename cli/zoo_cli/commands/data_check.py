from pathlib import Path
from typing import Annotated, Any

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
        *(f"Twins, which show one picture: {listing(group)}" for group in found["twins"]),
        *dropped_lines(found["dropped"]),
        *(f"Objection: {objection}" for objection in found["objections"]),
        f"Look at {picture}: fixations should lie on the things in the images.",
    ]
    title = dataset.name + (" (simulated)" if dataset.simulated else "")
    tables = [Table(title, [["", "count"], *rows], 1)]
    if found["viewers"]:
        tables.append(_viewers(found["viewers"]))
    return Reply(found | {"picture": str(picture)}, [*tables, *lines])


def _viewers(viewers: dict[str, dict[str, Any]]) -> Table:
    header = ["viewer", "trials", "fixations a trial", "duration (ms)", "off the image"]
    rows = [
        [
            name or "(unnamed)",
            viewer["trials"],
            f"{viewer['fixations_per_trial']:g}",
            "" if viewer["median_duration"] is None else f"{viewer['median_duration']:.0f}",
            f"{viewer['off_image']:.0%}",
        ]
        for name, viewer in viewers.items()
    ]
    return Table("Viewers, with medians", [header, *rows], 1)
