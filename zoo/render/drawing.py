"""Pictures of densities and scanpaths."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from zoo.io.files import write_bytes
from zoo.render.marks import PATH_COLOURS, Outline, span, tracks
from zoo.render.png import png_bytes

LAYER_SIDE = 1600  # Layers are drawn no larger than this, and enlarged.
# From none to the peak, as RGBA: the image dims where nobody looks, and glows where people do.
HEAT_STOPS = (0, 0.08, 0.25, 0.5, 0.75, 1)
HEAT_COLOURS = (
    (10, 8, 35, 90),
    (60, 15, 110, 115),
    (160, 40, 115, 150),
    (235, 90, 45, 175),
    (252, 175, 25, 190),
    (252, 250, 165, 205),
)
HEAT = np.stack(
    [np.interp(np.linspace(0, 1, 256), HEAT_STOPS, c) for c in zip(*HEAT_COLOURS, strict=True)], 1
).astype(np.uint8)
HEAT_POWER = 0.6  # Colours follow this power of the density, so that lesser peaks show.


def _fitted(size: tuple[int, int], side: float) -> tuple[int, int]:
    return max(1, round(size[0] * side / max(size))), max(1, round(size[1] * side / max(size)))


def shrunk(picture: Image.Image, side: int) -> Image.Image:
    """`picture` with its longer side at `side`."""
    return picture.resize(_fitted(picture.size, side), Image.Resampling.LANCZOS, reducing_gap=2)


def _font(size: float, bold: bool = False) -> ImageFont.FreeTypeFont:
    """The figures' font. Pillow's own has few letters beyond English."""
    import matplotlib

    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", name)
    return ImageFont.truetype(file, max(1, round(size)))


def _layer_size(size: tuple[int, int], side: float) -> tuple[int, int]:
    """`size`, scaled so that its `span` is `side`."""
    return _fitted(size, min(side * max(size) / span(size), 8 * LAYER_SIDE))


def _under(photo: Image.Image, layer: Image.Image) -> Image.Image:
    if layer.size != photo.size:
        layer = layer.resize(photo.size, Image.Resampling.BILINEAR)
    result = photo.copy()
    result.paste(layer, mask=layer)
    return result


def heat_layer(density: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """`density`, of any size and scale, interpolated smoothly, as RGBA in the shape of `size`."""
    size = _layer_size(size, min(span(size), LAYER_SIDE))
    levels = Image.fromarray(((density / density.max()) ** HEAT_POWER * 255).astype(np.uint8))
    # A page's density has a row for each row of pixels, in steps that would show.
    rows = min(levels.height, math.ceil(levels.width * size[1] / size[0]))
    levels = levels.resize((levels.width, rows), Image.Resampling.BOX)
    levels = levels.resize(size, Image.Resampling.BICUBIC)
    levels.putpalette(HEAT.tobytes(), "RGBA")
    return levels.convert("RGBA")


def heat_overlay(photo: Image.Image, density: np.ndarray) -> Image.Image:
    return _under(photo, heat_layer(density, photo.size))


def scanpath_overlay(
    photo: Image.Image,
    paths: Sequence[np.ndarray],
    size: tuple[int, int] | None = None,
    durations: Sequence[np.ndarray | None] | None = None,
    screens: int = 1,
) -> Image.Image:
    """Numbered fixations, 0 being the start. `size` is that of the frame that `paths` are in."""
    layer = Image.new("RGBA", _layer_size(photo.size, LAYER_SIDE), (0, 0, 0, 45))
    scaled = [path * layer.size / (size or photo.size) for path in paths]
    pen = ImageDraw.Draw(layer)
    for track in tracks(scaled, durations, layer.size, screens):
        for colour, width in (((0, 0, 0, 130), 2 * track.line), (track.colour, track.line)):
            for saccade in track.saccades.tolist():
                pen.line(saccade, colour, math.ceil(width))
            for centre, radius in zip(track.centres.tolist(), track.radii, strict=True):
                pen.circle(centre, radius + width / 2, None, colour, math.ceil(width))
        font = _font(track.letters, bold=True)
        for number, (x, y) in track.numbers.items():
            text = str(number)
            pen.text((x, y), text, track.colour, font, "mm", stroke_width=2, stroke_fill="black")
    return _under(photo, layer)


def outline_overlay(photo: Image.Image, outlines: Sequence[Outline]) -> Image.Image:
    """Each region's edge, with its label above its upper left corner."""
    result, unit = photo.copy(), max(11, round(span(photo.size) / 55))
    pen, font, width = ImageDraw.Draw(result), _font(unit), round(unit / 7)
    for outline in outlines:
        for x, y, across, down in outline.boxes:
            corners = np.clip([x, y, x + across, y + down], 0, np.tile(photo.size, 2) - 1)
            pen.rectangle(corners.tolist(), None, "white", width)
        if outline.mask is not None:
            area = Image.fromarray(outline.mask).convert("L").filter(ImageFilter.BoxBlur(width))
            result.paste("white", mask=area.point(lambda level: 255 if 96 < level < 255 else 0))
    for outline in outlines:
        (x, y), length = outline.corner, pen.textlength(outline.label, font) + unit / 2
        x, y = max(0, min(x, photo.width - length)), max(0, y - 1.4 * unit)
        pen.rectangle((x, y, x + length, y + 1.4 * unit), "white")
        pen.text((x + unit / 4, y + 0.7 * unit), outline.label, "black", font, "lm")
    return result


def dots_overlay(photo: Image.Image, points: np.ndarray, size: tuple[int, int]) -> Image.Image:
    result = photo.copy()
    pen = ImageDraw.Draw(result)
    for point in (points * photo.size / size).tolist():
        pen.circle(point, 3.5, PATH_COLOURS[0], "black")
    return result


def sheet(panels: Sequence[tuple[str, Image.Image]], columns: int, side: int = 480) -> Image.Image:
    """Captioned pictures in a grid."""
    pictures, gap, caption = [shrunk(picture, side) for _, picture in panels], 8, 30
    columns = min(columns, len(panels))
    width = max(picture.width for picture in pictures) + gap
    height = max(picture.height for picture in pictures) + caption + gap
    page = Image.new(
        "RGB", (columns * width + gap, math.ceil(len(panels) / columns) * height), "white"
    )
    font = _font(17)
    for index, ((title, _), picture) in enumerate(zip(panels, pictures, strict=True)):
        left, top = gap + index % columns * width, index // columns * height
        strip = Image.new("RGB", (width - gap, caption), "white")
        ImageDraw.Draw(strip).text((0, 7), " ".join(title.split()), "black", font)
        page.paste(strip, (left, top))
        page.paste(picture, (left, top + caption))
    return page


def save_png(path: Path, picture: Image.Image) -> None:
    write_bytes(path, png_bytes(picture), durable=False)
