from typing import Annotated

from typer import Option

from zoo_cli import options
from zoo_cli.command import Reply


def run(
    checkpoint: options.Checkpoint,
    out: options.Out = None,
    hub: Annotated[str | None, Option(metavar="OWNER/NAME", help="Upload to Hugging Face.")] = None,
    slim: Annotated[bool, Option("--slim", help="Leave out frozen weights from the hub.")] = False,
    data: Annotated[
        list[str] | None,
        Option(metavar="[BRANCH=]PATH", help="Put its test scores in the card. Repeatable."),
    ] = None,
    private: Annotated[
        bool, Option("--private", help="Make the repository private, before uploading.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Use an existing repository.")] = False,
) -> Reply:
    """Write a checkpoint and its card for others, and check that it loads."""
    import zoo

    name = zoo.publish(
        checkpoint, out, hub=hub, slim=slim, data=data, private=private, overwrite=overwrite
    )
    return Reply(
        {"published": name, "slim": slim}, [f"Published {name}. Reloaded, it predicts the same."]
    )
