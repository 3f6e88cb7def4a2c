"""Pictures of densities and scanpaths."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from zoo.io.files import write_bytes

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
# Okabe and Ito's colours, which stay apart under colour blindness.
PATH_COLOURS = ("#F0E442", "#56B4E9", "#E69F00", "#00C592", "#CC79A7", "#FF7F40", "#FFFFFF")


def _fitted(size: tuple[int, int], side: float) -> tuple[int, int]:
    return max(1, round(size[0] * side / max(size))), max(1, round(size[1] * side / max(size)))


def shrunk(picture: Image.Image, side: int) -> Image.Image:
    """`picture` with its longer side at `side`."""
    return picture.resize(_fitted(picture.size, side), Image.Resampling.LANCZOS, reducing_gap=2)


def _under(photo: Image.Image, layer: Image.Image) -> Image.Image:
    layer = layer.resize(photo.size, Image.Resampling.BILINEAR)
    result = photo.copy()
    result.paste(layer, mask=layer)
    return result


def heat_overlay(photo: Image.Image, density: np.ndarray) -> Image.Image:
    """`density`, of any size and scale, interpolated smoothly over the photograph."""
    size = _fitted(photo.size, min(max(photo.size), LAYER_SIDE))
    levels = Image.fromarray(((density / density.max()) ** 0.6 * 255).astype(np.uint8))
    levels = levels.resize(size, Image.Resampling.BICUBIC)
    levels = levels.filter(ImageFilter.BoxBlur(0.4 * size[0] / density.shape[1]))
    levels.putpalette(HEAT.tobytes(), "RGBA")
    return _under(photo, levels.convert("RGBA"))


def scanpath_overlay(
    photo: Image.Image, paths: Sequence[np.ndarray], size: tuple[int, int] | None = None
) -> Image.Image:
    """Numbered fixations, 0 being the start. `size` is that of the frame that `paths` are in."""
    layer = Image.new("RGBA", _fitted(photo.size, LAYER_SIDE), (0, 0, 0, 45))
    pen, radius = ImageDraw.Draw(layer), LAYER_SIDE / (52 if len(paths) < 3 else 66)
    font = ImageFont.load_default(round(1.15 * radius))
    scaled = [(path * layer.size / (size or photo.size)).tolist() for path in paths]
    colours = [PATH_COLOURS[index % len(PATH_COLOURS)] for index in range(len(paths))]
    for points, colour in zip(scaled, colours, strict=True):
        pen.line(points, (0, 0, 0, 130), round(radius / 3), "curve")
        pen.line(points, colour, round(radius / 5), "curve")
    for points, colour in zip(scaled, colours, strict=True):
        for number, point in enumerate(points):
            pen.circle(point, radius, colour if number else "white", "black", round(radius / 10))
            pen.text(point, str(number), "black", font, "mm", stroke_width=0.5)
    return _under(photo, layer)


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
    font = ImageFont.load_default(18)
    for index, ((title, _), picture) in enumerate(zip(panels, pictures, strict=True)):
        left, top = gap + index % columns * width, index // columns * height
        strip = Image.new("RGB", (width - gap, caption), "white")
        ImageDraw.Draw(strip).text((0, 7), " ".join(title.split()), "black", font)
        page.paste(strip, (left, top))
        page.paste(picture, (left, top + caption))
    return page


def save_png(path: Path, picture: Image.Image) -> None:
    content = io.BytesIO()
    picture.save(content, "PNG", compress_level=1)
    write_bytes(path, content.getvalue(), durable=False)
