from pathlib import Path

from zoo_cli.command import Reply
from zoo_cli.options import Device, Out, Precision
from zoo_cli.views import score_table


def run(out: Out = None, device: Device = None, precision: Precision = "auto") -> Reply:
    """The whole job on built-in data, with pictures."""
    from zoo.io.files import free_path
    from zoo_cli.tour import demo

    result = demo(out or free_path(Path("demo")), device=device, precision=precision)
    table = score_table("On generated scenes, with simulated viewers", result["scores"])
    return Reply(result, [table, *(f"{name}: {path}" for name, path in result["files"].items())])
