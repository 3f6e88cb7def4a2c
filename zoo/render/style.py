"""The form in which a command saves its pictures."""

from dataclasses import dataclass

from zoo.errors import unknown
from zoo.render.panels import Panel
from zoo.render.png import png_bytes

FORMATS = ("png", "pdf", "svg")


@dataclass(frozen=True)
class Style:
    """A PNG is the bare picture at the image's size, unless it is to have a `colour_bar`."""

    format: str = "png"
    colour_bar: bool = False

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise unknown("format", self.format, FORMATS)

    @property
    def suffix(self) -> str:
        return f".{self.format}"

    def encode(self, panel: Panel) -> bytes:
        if self.format == "png" and not self.colour_bar:
            return png_bytes(panel.picture())
        from zoo.render.figures import figure_bytes  # Matplotlib is slow to import.

        return figure_bytes([[panel]], self.format)
