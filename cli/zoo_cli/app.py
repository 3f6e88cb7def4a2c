"""The list of commands."""

import typer

from zoo_cli.command import add_command
from zoo_cli.commands import (
    ablate,
    build,
    data_check,
    data_convert,
    data_get,
    demo,
    evaluate,
    flops,
    import_weights,
    listing,
    plugins,
    predict,
    publish,
    train,
)

app = typer.Typer(
    help="Attention Zoo: given an image and a task, where will people look, and in what order?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
data = typer.Typer(help="Check, convert and download datasets.", no_args_is_help=True)

for group, modules in (
    (
        app,
        {
            "demo": demo,
            "predict": predict,
            "list": listing,
            "plugins": plugins,
            "build": build,
            "flops": flops,
            "train": train,
            "eval": evaluate,
            "ablate": ablate,
            "import": import_weights,
            "publish": publish,
        },
    ),
    (data, {"check": data_check, "convert": data_convert, "get": data_get}),
):
    for name, module in modules.items():
        add_command(group, name, module.run)
app.add_typer(data, name="data")


def main() -> None:
    app(prog_name="zoo")
