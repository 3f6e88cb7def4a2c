from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zoo_cli.command import Reply
from zoo_cli.options import NeededOut, pairs
from zoo_cli.views import dropped_lines


def run(
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    images: Annotated[Path, Option(metavar="DIR", help="The folder of the images shown.")],
    out: NeededOut,
    screen: Annotated[
        str | None, Option(metavar="WxH", help="The screen's size in pixels.")
    ] = None,
    placement: Annotated[
        str | None, Option(metavar="fit|center|stretch", help="How the image lay on the screen.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=NAME",
            help="For x, y, image, subject, trial, task, duration or fixation.",
        ),
    ] = None,
    task: Annotated[
        list[str] | None, Option(metavar="TEXT", help="One for all files, or one each.")
    ] = None,
    fractions: Annotated[
        bool, Option("--fractions", help="A plain table's x and y run to 1.")
    ] = False,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Drop rows whose image is absent.")
    ] = False,
) -> Reply:
    """Make a dataset from eye trackers' exports, or from any table."""
    from zoo.data.convert import Setup, convert

    columns = {field.lower(): name for field, name in pairs(column, "FIELD=NAME").items()}
    setup = Setup(images, screen, placement, columns, fractions, skip_missing)
    result = convert(files, setup, out, task or ())
    lines = [
        *(f"{file}: read as {form}" for file, form in result.formats.items()),
        *dropped_lines(result.dropped),
        f"Wrote {out}: {result.fixations:,} fixations, {result.scanpaths:,} scanpaths, "
        f"{result.images:,} images. See them with `zoo data check`.",
    ]
    return Reply(asdict(result), lines)
