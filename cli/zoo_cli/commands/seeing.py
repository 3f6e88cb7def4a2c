"""Options that `predict` and `regions` share."""

from typing import Annotated

from typer import Option

Dataset = Annotated[
    str | None,
    Option(metavar="NAME", help="Predict the viewers of a dataset that it knows, or 'neutral'."),
]
Start = Annotated[
    str | None, Option(metavar="X,Y|none", help="Where the eyes are at first; usually the centre.")
]
Viewport = Annotated[
    str | None,
    Option(metavar="WxH|whole", help="Cut a scrolling page into screens, or see it at once."),
]
AnyTask = Annotated[bool, Option("--any-task", help="Take a prompt unlike the trained ones.")]
Format = Annotated[str, Option("--format", metavar="png|pdf|svg", help="Of the pictures.")]
ColourBar = Annotated[
    bool, Option("--colour-bar", help="Give a PNG a title and a scale, as a PDF has.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier outputs.")]
