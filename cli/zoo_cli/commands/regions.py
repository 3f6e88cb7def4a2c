import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from zoo_cli import options
from zoo_cli.command import Reply
from zoo_cli.commands import seeing
from zoo_cli.views import Table

if TYPE_CHECKING:
    from zoo.prediction.region_files import RegionReport

LEGEND = (
    "share: of all fixations. seen: by so many of the viewers. {}, among those who see it. "
    "The 95% intervals show the noise of so few viewers, not the model's error."
)
FIRST = {
    "first_look": "first look: the median time to it",
    "first_fixation": "first fixation: the median number of the one that reaches it",
}


def run(
    checkpoint: options.Checkpoint,
    images: Annotated[list[Path], Argument(metavar="IMAGE...")],
    regions: Annotated[
        list[Path],
        Option(
            metavar="FILE",
            help="A table of name,x,y,width,height and optionally image, or a label image. "
            "Once, or once for each image.",
        ),
    ],
    seconds: Annotated[float | None, Option(help="The viewing time; by default 3.")] = None,
    task: Annotated[str | None, Option(metavar="TEXT")] = None,
    branch: Annotated[str | None, Option(help="By default, the first that has durations.")] = None,
    data: Annotated[
        str | None, Option(metavar="PATH", help="A dataset whose viewers go beside the model's.")
    ] = None,
    samples: Annotated[int | None, Option(min=1, max=10_000, help="Simulated viewers.")] = None,
    start: seeing.Start = None,
    viewport: seeing.Viewport = None,
    dataset: seeing.Dataset = None,
    any_task: seeing.AnyTask = False,
    picture_format: seeing.Format = "png",
    colour_bar: seeing.ColourBar = False,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: seeing.Overwrite = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """How many people see each region, and how soon. Further images are compared with the first."""
    import zoo
    from zoo.io.files import free_path
    from zoo.prediction.predictor import REGION_VIEWERS
    from zoo.prediction.region_files import RegionRequest, report_regions
    from zoo.render.style import Style

    request = RegionRequest(
        regions=regions,
        seconds=seconds,
        task=task,
        branch=branch,
        samples=samples or REGION_VIEWERS,
        seed=seed,
        data=data,
        dataset=dataset,
        start=start,
        viewport=viewport,
        any_task=any_task,
        overwrite=overwrite,
        style=Style(picture_format.lower(), colour_bar),
    )
    model = zoo.load(checkpoint, device, precision)
    report = report_regions(model, images, out or free_path(Path("regions")), request)
    rows = json.loads(report.table.to_json(orient="records"))
    document = report.facts | {"csv": str(report.csv), "images": report.images, "regions": rows}
    return Reply(document, list(_views(report)))


def _views(report: "RegionReport") -> Iterator[Table | str]:
    from zoo.errors import printable
    from zoo.prediction.results import caption

    facts, table = report.facts, report.table
    first = "first_look" if facts["seconds"] else "first_fixation"
    time = f" in {facts['seconds']:g} s" if facts["seconds"] else ""
    for index, entry in enumerate(report.images):
        rows = table[table.image == printable(entry["image"])].to_dict("records")
        people = f" and {entry['people']} real ones" if "people" in entry else ""
        task = caption(facts["task"], entry["present"])
        simulated = (
            f"{facts['samples']} simulated viewers ({entry['fixations']:.1f} fixations{time})"
        )
        title = f"{entry['image']}, {task}: {simulated}{people}"
        yield _table(title, rows, ["share", "seen", first], bool(people))
        if index:
            columns = ["share_change", "seen_change", f"{first}_change"]
            yield _table(
                f"The change from {report.images[0]['image']}", rows, columns, bool(people)
            )
    yield LEGEND.format(FIRST[first])
    yield from [str(report.csv), *(entry["picture"] for entry in report.images)]


def _table(title: str, rows: list[dict], measures: list[str], with_people: bool) -> Table:
    from zoo.prediction.region_tables import cell

    keys = ["name", "viewers"] if with_people else ["name"]
    order = [row["name"] for row in rows]
    header = ["region", *keys[1:], *(m.removesuffix("_change").replace("_", " ") for m in measures)]
    lines = [
        [*(row[key] for key in keys), *(cell(row, measure) for measure in measures)]
        for row in sorted(rows, key=lambda row: order.index(row["name"]))
    ]
    return Table(title, [header, *lines], numbers=len(keys))
