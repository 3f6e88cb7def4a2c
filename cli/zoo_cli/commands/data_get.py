from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zoo_cli.command import Reply
from zoo_cli.options import Out


def run(
    name: Annotated[str, Argument(help="See `zoo list datasets`.")],
    out: Out = None,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="A server with the same paths.")
    ] = None,
) -> Reply:
    """Download a public dataset from its owners, by default to data/NAME."""
    from zoo.data.fetch import describe, fetch

    source, folder = describe(name), out or Path("data", name)
    images = len(fetch(name, folder, mirror).stimuli)
    document = {
        "path": str(folder),
        "images": images,
        "terms": source.terms,
        "citation": source.citation,
    }
    return Reply(document, [f"Wrote {folder}, with {images:,} images.", f"Cite: {source.citation}"])
