from typing import Annotated

from typer import Argument, Option

from zoo_cli import options
from zoo_cli.command import Reply

FIRST = "glance"  # What the page opens with when no checkpoint is named.


def run(
    checkpoints: Annotated[
        list[str] | None,
        Argument(metavar="[CKPT]...", help="Offered before the registered models."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8750,
    browse: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """A page on this computer: drop a picture, and see where people look."""
    from zoo_cli.web.listening import address, listen

    listener = listen(port)  # Before the slow imports, so that a busy port is told at once.

    import webbrowser

    from zoo.runtime.compute import Compute
    from zoo_cli.web.models import Models
    from zoo_cli.web.server import Server

    models = Models(checkpoints or [FIRST], Compute.choose(device, precision))
    for name in checkpoints or ():
        models.get(name).open()  # A mistake in a name shows here, and not on the page.
    url = address(listener)

    def serve() -> None:
        if browse:
            webbrowser.open(url)
        Server(models).run([listener])

    document = {"url": url, "port": listener.getsockname()[1], "models": list(models.offered)}
    return Reply(document, [f"Open {url} in your browser. Ctrl+C stops the server."], then=serve)
