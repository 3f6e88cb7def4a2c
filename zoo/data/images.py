"""Opening images as people see them: upright, in 8-bit RGB, transparency on white."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import xxhash
from PIL import ExifTags, Image, ImageOps

from zoo.errors import ZooError, brief

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray
MAX_PIXELS = 100_000_000
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".avif")
TURNED = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.

# Pillow warns from 89 megapixels on. The limit here is `MAX_PIXELS`.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def images_in(folder: Path) -> list[Path]:
    """The images in a folder and below it, less hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


@contextmanager
def opened(image: ImageLike) -> Iterator[Image.Image]:
    """The image, not yet decoded. What goes wrong inside the block names the file."""
    name = "The image" if isinstance(image, Image.Image | np.ndarray) else os.fspath(image)
    too_large = ZooError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels.")
    try:
        with ExitStack() as files:
            if isinstance(image, Image.Image | np.ndarray):
                picture = image if isinstance(image, Image.Image) else _from_array(image)
            else:  # Given a name, Pillow maps the file into memory, which garbles a rotated TIFF.
                picture = Image.open(files.enter_context(Path(image).open("rb")))
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
    except Image.DecompressionBombError as error:
        raise too_large from error
    except FileNotFoundError as error:
        raise ZooError(f"{name} does not exist.") from error
    except Image.UnidentifiedImageError as error:
        raise ZooError(f"{name} is not an image of a known format.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise ZooError(f"{name} is not a readable image: {brief(error)}") from error


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ZooError(f"An image array must be [height, width, 1, 3 or 4], not {array.shape}.")
    if array.dtype != np.uint8:
        full = 65535 if array.dtype == np.uint16 else 255 if array.dtype.kind in "iu" else 1
        if not 0 <= array.min() <= array.max() <= full:
            raise ZooError(f"An image array of {array.dtype} must lie between 0 and {full}.")
        array = np.rint(array * (255 / full)).astype(np.uint8)
    return Image.fromarray(array)


def _turned(picture: Image.Image) -> bool:
    # For a PNG, `getexif` decodes the whole file. Its EXIF block, if any, is in `info` by now.
    if picture.format == "PNG" and "exif" not in picture.info:
        return False
    return picture.format != "TIFF" and picture.getexif().get(ExifTags.Base.Orientation) in TURNED


def image_size(image: ImageLike) -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    with opened(image) as picture:
        return (picture.height, picture.width) if _turned(picture) else picture.size


def identity(image: ImageLike) -> str:
    """A hash of an image's content."""
    with opened(image) as picture:
        if isinstance(image, str | os.PathLike):
            return xxhash.xxh3_128_hexdigest(Path(image).read_bytes())
        form = (picture.mode, picture.size, picture.getpalette(), picture.getexif().tobytes())
        return xxhash.xxh3_128_hexdigest(repr(form).encode() + picture.tobytes())


def load_rgb(image: ImageLike, least: tuple[int, int] | None = None) -> Image.Image:
    """The decoded image. A JPEG file far larger than `least` is decoded smaller."""
    with opened(image) as picture:
        if least is not None and picture is not image:
            picture.draft(None, (2 * max(least), 2 * max(least)))
        picture = ImageOps.exif_transpose(picture)
        if picture.mode.startswith(("I", "F")):
            values = np.asarray(picture)
            full = 65535 if picture.mode != "F" else 1 if values.max() <= 1 else 255
            picture = Image.fromarray(np.rint(values.clip(0, full) * (255 / full)).astype(np.uint8))
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture if picture.mode == "RGB" else picture.convert("RGB")


def model_input(image: ImageLike, size: tuple[int, int], blank: bool = False) -> Image.Image:
    if blank:
        return Image.new("RGB", size, "gray")
    return load_rgb(image, size).resize(size, Image.Resampling.BILINEAR)


def load_map(path: Path) -> np.ndarray:
    """A density map as [height, width] float32, where 1 is the file's full scale."""
    with opened(path) as picture:
        if picture.mode.startswith(("I", "F")):
            return np.asarray(picture, np.float32) / (1 if picture.mode == "F" else 65535)
        return np.asarray(picture.convert("L"), np.float32) / 255


def load_labels(path: Path) -> np.ndarray:
    """A segmentation as [height, width] integers: one for each grey level, index or colour."""
    with opened(path) as picture:
        values = np.asarray(picture).astype(np.int64)
    return values if values.ndim == 2 else values @ 256 ** np.arange(values.shape[2])


def check_decodes(path: Path) -> None:
    with opened(path) as picture:
        picture.draft(None, (1, 1))
        picture.load()
