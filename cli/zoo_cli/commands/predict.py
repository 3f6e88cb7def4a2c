from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from zoo import ZooError
from zoo_cli import options
from zoo_cli.command import Reply
from zoo_cli.commands import seeing

if TYPE_CHECKING:
    from zoo.prediction.writing import Written

MOST_LISTED = 12
SECTION = "scanpath."


def run(
    checkpoint: options.Checkpoint,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    task: Annotated[list[str] | None, Option(metavar="TEXT", help="Repeatable.")] = None,
    branch: options.Branch = None,
    seconds: Annotated[
        float | None, Option(help="Give the heatmap and scanpaths of a viewing this long.")
    ] = None,
    samples: Annotated[
        int | None, Option(min=1, max=10_000, help="Sample this many scanpaths.")
    ] = None,
    greedy: Annotated[bool, Option("--greedy", help="Give the greedy scanpath.")] = False,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="scanpath.KEY=VALUE", help="Such as scanpath.mode=typical."),
    ] = None,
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
    """Write densities, scanpaths and their pictures."""
    import zoo
    from zoo.io.files import free_path
    from zoo.prediction.writing import Request, predict_files
    from zoo.render.style import Style

    request = Request(
        tasks=task or (),
        branch=branch,
        samples=samples,
        greedy=greedy,
        seed=seed,
        overwrite=overwrite,
        seconds=seconds,
        dataset=dataset,
        start=start,
        viewport=viewport,
        any_task=any_task,
        changes=_changes(settings),
        style=Style(picture_format.lower(), colour_bar),
    )
    model = zoo.load(checkpoint, device, precision)
    written = predict_files(model, images, out or free_path(Path("predictions")), request)
    return Reply(asdict(written), _lines(written), list(written.failed.values()))


def _changes(settings: list[str] | None) -> dict[str, str | None]:
    pairs = options.pairs(settings, f"{SECTION}KEY=VALUE")
    if others := [key for key in pairs if not key.startswith(SECTION)]:
        raise ZooError(f"A trained model can change only {SECTION}KEY, not '{others[0]}'.")
    return {k.removeprefix(SECTION): None if v == "null" else v for k, v in pairs.items()}


def _lines(written: "Written") -> list[str]:
    from zoo.prediction.results import caption

    facts = ("image", "task", "present")
    files = [str(v) for each in written.predictions for k, v in each.items() if k not in facts]
    targets = [
        f"{each['image']}: {caption(str(each['task']), float(each['present']))}"
        for each in written.predictions
        if "present" in each
    ]
    many = [f"Wrote {len(files):,} files in {written.out}"]
    return [*targets, *(files if len(files) <= MOST_LISTED else many)]
