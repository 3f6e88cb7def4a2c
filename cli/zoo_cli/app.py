"""The list of commands."""

import atexit
import gc
import io
import sys

import typer

from zoo_cli.command import QUICK, add_command
from zoo_cli.commands import (
    ablate,
    build,
    data_check,
    data_convert,
    data_get,
    demo,
    evaluate,
    export,
    flops,
    import_weights,
    listing,
    plugins,
    predict,
    publish,
    regions,
    serve,
    train,
)

app = typer.Typer(
    help="Attention Zoo: given an image and a task, where will people look, and in what order?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, **QUICK},
)
data = typer.Typer(help="Check, convert and download datasets.", no_args_is_help=True)

add_command(app, "demo", demo.run)
add_command(app, "predict", predict.run)
add_command(app, "regions", regions.run)
add_command(app, "serve", serve.run)
add_command(app, "list", listing.run)
add_command(app, "plugins", plugins.run)
add_command(app, "build", build.run)
add_command(app, "flops", flops.run)
add_command(app, "train", train.run)
add_command(app, "eval", evaluate.run)
add_command(app, "ablate", ablate.run)
add_command(app, "import", import_weights.run)
add_command(app, "publish", publish.run)
add_command(app, "export", export.run)
add_command(data, "check", data_check.run)
add_command(data, "convert", data_convert.run)
add_command(data, "get", data_get.run)
app.add_typer(data, name="data")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A prompt may hold what a pipe cannot encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # Python's last collection would spend 0.3 s on torch's objects.
    app(prog_name="zoo")
