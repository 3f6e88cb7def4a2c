from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from zoo.errors import ZooError, listing
from zoo_cli.command import Reply
from zoo_cli.options import NeededOut, pairs
from zoo_cli.views import dropped_lines

if TYPE_CHECKING:
    from zoo.data.convert import Converted

FIELDS = "x, y, image, subject, trial, task, duration, onset, end, time, fixation, eye or event"


def _option(metavar: str, text: str, panel: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=panel)


def _flag(name: str, text: str, panel: str) -> Any:
    return Option(name, help=text, rich_help_panel=panel)


def run(
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    images: Annotated[Path, Option(metavar="DIR", help="The folder of the images shown.")],
    out: NeededOut,
    task: Annotated[
        list[str] | None, _option("TEXT", "One for all files, or one each.", "Trials")
    ] = None,
    image: Annotated[
        list[str] | None,
        _option("NAME", "The image shown: one for all files, or one each.", "Trials"),
    ] = None,
    subject: Annotated[
        list[str] | None, _option("NAME", "The viewer: one for all files, or one each.", "Trials")
    ] = None,
    subject_from: Annotated[
        str | None, _option("file|folder", "Whose name is the viewer's, if no column's.", "Trials")
    ] = None,
    eye: Annotated[
        str | None, _option("left|right", "By default, the one that fixated longer.", "Trials")
    ] = None,
    skip_missing: Annotated[
        bool, _flag("--skip-missing", "Drop rows whose image is absent.", "Trials")
    ] = False,
    column: Annotated[list[str] | None, _option("FIELD=NAME", f"For {FIELDS}.", "Columns")] = None,
    keep: Annotated[
        list[str] | None, _option("COLUMN", "Carry it through to the scores' tables.", "Columns")
    ] = None,
    screen: Annotated[str | None, _option("WxH", "The screen's size in pixels.", "Frame")] = None,
    placement: Annotated[
        str | None, _option("fit|center|stretch", "How the image lay on the screen.", "Frame")
    ] = None,
    origin: Annotated[
        str | None,
        _option("PLACE", "top-left, bottom-left, centre (y runs up) or centre-down.", "Frame"),
    ] = None,
    fractions: Annotated[
        bool, _flag("--fractions", "A plain table's x and y run to 1.", "Frame")
    ] = False,
    units: Annotated[
        str | None, _option("height|norm", "A plain table is in these of PsychoPy's.", "Frame")
    ] = None,
    detect: Annotated[
        bool, _flag("--detect", "Find fixations in gaze samples, by I-DT.", "Samples")
    ] = False,
    dispersion: Annotated[
        float | None, _option("PIXELS", "By default, 1/32 of the screen's width.", "Samples")
    ] = None,
    min_duration: Annotated[float | None, _option("MS", "By default, 100.", "Samples")] = None,
    rate: Annotated[
        float | None, _option("HZ", "Samples a second, if no column has times.", "Samples")
    ] = None,
) -> Reply:
    """Make a dataset from eye trackers' exports, or from any table."""
    from zoo.data.convert import Detection, Setup, convert

    given = {"dispersion": dispersion, "min_duration": min_duration, "rate": rate}
    settings = {name: value for name, value in given.items() if value is not None}
    if settings and not detect:
        raise ZooError("--dispersion, --min-duration and --rate are settings of --detect. Add it.")
    setup = Setup(
        images,
        screen,
        placement,
        {field.lower(): name for field, name in pairs(column, "FIELD=NAME").items()},
        fractions,
        skip_missing,
        origin,
        units,
        keep or (),
        Detection(**settings) if detect else None,
        eye,
        subject_from,
    )
    result = convert(files, setup, out, task or (), image or (), subject or ())
    lines = [
        *_readings(result),
        *dropped_lines(result.dropped),
        *(f"Objection: {objection}" for objection in result.objections),
        f"Wrote {out}: {_count(result.viewers, 'viewer')}, {_count(result.scanpaths, 'trial')}, "
        f"{_count(result.fixations, 'fixation')}, {_count(result.images, 'image')}. "
        "See them with `zoo data check`.",
    ]
    return Reply(asdict(result), lines)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _readings(result: "Converted") -> list[str]:
    """How the files were read, said once for all that were read alike."""
    alike = defaultdict(list)
    for file, form in result.formats.items():
        columns = result.columns[file]
        lines = [f"read as {form}, in {result.frames[file]}"]
        lines += [f"  {field:9} from '{header}'" for field, header in columns.items()]
        if "subject" not in columns:
            lines.append("  subject   from the file's or folder's name, or --subject")
        alike["\n".join(lines)].append(file)
    return [f"{listing(files, 5)}: {reading}" for reading, files in alike.items()]
