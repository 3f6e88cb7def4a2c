from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.command import Reply
from zoo_cli.options import Device, Out, Precision
from zoo_cli.views import score_table

Seek = Annotated[
    bool, typer.Option("--seek", help="Download seek's detector (613 MB) if it is not here yet.")
]


def run(
    out: Out = None, seek: Seek = False, device: Device = None, precision: Precision = "auto"
) -> Reply:
    """The whole job on built-in data, with pictures."""
    from zoo.io.files import free_path
    from zoo_cli.tour import Tour

    result = Tour(device, precision).run(out or free_path(Path("demo")), seek)
    table = score_table("On generated scenes, with simulated viewers", result["scores"])
    return Reply(result, [table, *(f"{name}: {path}" for name, path in result["files"].items())])
