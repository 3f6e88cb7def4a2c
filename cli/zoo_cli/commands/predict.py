from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zoo_cli import options
from zoo_cli.command import Reply

MOST_LISTED = 12


def run(
    checkpoint: options.Checkpoint,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    task: Annotated[list[str] | None, Option(metavar="TEXT", help="Repeatable.")] = None,
    branch: options.Branch = None,
    samples: Annotated[
        int | None, Option(min=1, max=10_000, help="Sample this many scanpaths.")
    ] = None,
    greedy: Annotated[bool, Option("--greedy", help="Give the greedy scanpath.")] = False,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier outputs.")] = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """Write densities, scanpaths and their pictures."""
    import zoo
    from zoo.io.files import free_path
    from zoo.prediction.writing import Request, predict_files

    request = Request(task or (), branch, samples, greedy, seed, overwrite)
    model = zoo.load(checkpoint, device, precision)
    written = predict_files(model, images, out or free_path(Path("predictions")), request)
    files = [
        v for each in written.predictions for k, v in each.items() if k not in ("image", "task")
    ]
    lines = files if len(files) <= MOST_LISTED else [f"Wrote {len(files):,} files in {written.out}"]
    return Reply(asdict(written), lines, list(written.failed.values()))
