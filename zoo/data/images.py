"""Opening images as people see them: upright, in 8-bit RGB, transparency on white."""

import hashlib
import io
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from zoo.errors import ZooError, brief
from zoo.io.files import sha256


@runtime_checkable
class TensorLike(Protocol):
    """A torch tensor. Reading data does not import torch."""

    def detach(self) -> Any: ...
    def is_floating_point(self) -> bool: ...


ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | TensorLike
Size = tuple[int, int]  # Width and height.
MAX_PIXELS = 100_000_000
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif"),
    *(".ppm", ".pgm", ".avif", ".heic", ".heif", ".jp2"),
)
TURNED = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
CHANNELS = (1, 3, 4)
WHITES = (255, 1023, 4095, 65535)  # The full scales of 8, 10, 12 and 16 bits.
BRIGHTEST_FRACTION = 16  # Fractions of white may overshoot 1, but not this far.
DIGEST_LENGTH = 20

# Pillow warns from 89 megapixels on. The limit here is `MAX_PIXELS`.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
pillow_heif.register_heif_opener()


@dataclass(frozen=True, eq=False)
class Picture:
    """An image with its upright size and its content hash. A file is not decoded yet."""

    content: ImageLike
    size: Size
    digest: str

    @classmethod
    def of(cls, image: ImageLike) -> "Picture":
        content = image if _is_encoded(image) else _in_memory(image)
        return cls(content, image_size(content), digest(content))


def files_in(folder: Path) -> list[Path]:
    """The files in a folder and below it, less hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def images_in(folder: Path) -> list[Path]:
    return [path for path in files_in(folder) if path.suffix.lower() in SUFFIXES]


@contextmanager
def opened(image: ImageLike) -> Iterator[Image.Image]:
    """The image, not yet decoded. What goes wrong inside the block names the file."""
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else "The image"
    too_large = ZooError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels.")
    try:
        with ExitStack() as files:
            if isinstance(image, str | os.PathLike):
                # Given a name, Pillow maps the file into memory, which garbles a rotated TIFF.
                picture: Image.Image = Image.open(files.enter_context(Path(image).open("rb")))
            elif isinstance(image, bytes | bytearray):
                picture = Image.open(io.BytesIO(image))
            else:
                picture = _in_memory(image)
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
    except Image.DecompressionBombError as error:
        raise too_large from error
    except FileNotFoundError as error:
        raise ZooError(f"{name} does not exist.") from error
    except Image.UnidentifiedImageError as error:
        raise ZooError(f"{name} is not an image of a known format.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ZooError(f"{name} is not a readable image: {brief(error)}") from error


def _is_encoded(image: object) -> bool:
    return isinstance(image, str | os.PathLike | bytes | bytearray)


def _in_memory(image: object) -> Image.Image:
    if isinstance(image, Image.Image):
        return image
    if isinstance(image, TensorLike):
        tensor = image.detach().cpu()
        return _from_array((tensor.float() if tensor.is_floating_point() else tensor).numpy())
    if isinstance(image, np.ndarray):
        return _from_array(image)
    raise ZooError(
        "An image must be a path, a file's bytes, a PIL image, an array or a tensor, "
        f"not {type(image).__name__}."
    )


def _from_array(array: np.ndarray) -> Image.Image:
    """Channels may come first or last, and in a batch of one."""
    pixels = array[0] if array.ndim == 4 and len(array) == 1 else array
    if pixels.ndim == 3 and pixels.shape[2] not in CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise ZooError(
            "An image array must be [height, width, 1, 3 or 4], or have those channels first, "
            f"not {array.shape}. Give several images as a list."
        )
    return Image.fromarray(_eight_bits(pixels))


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """A type's range says little about the scale in use, so white is the least that fits."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind not in "biuf":
        raise ZooError(f"An image array must hold numbers, not {values.dtype}.")
    lowest, highest = float(values.min()), float(values.max())
    if values.dtype.kind in "bf" and highest < BRIGHTEST_FRACTION:
        white = max(1.0, highest)
    else:
        white = next((white for white in WHITES if highest < 1.05 * white), highest)
    if not (np.isfinite(highest) and lowest >= -0.05 * white):
        raise ZooError(
            f"An image's values must lie between 0 and 1, 255 or 65535, not {lowest:.3g} and "
            f"{highest:.3g}. Undo any normalisation."
        )
    return np.rint(values.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)


def _turned(picture: Image.Image) -> bool:
    # For a PNG, `getexif` decodes the whole file. Its EXIF block, if any, is in `info` by now.
    if picture.format == "PNG" and "exif" not in picture.info:
        return False
    return picture.format != "TIFF" and picture.getexif().get(ExifTags.Base.Orientation) in TURNED


def image_size(image: ImageLike) -> Size:
    """The upright width and height, from the header alone."""
    with opened(image) as picture:
        return (picture.height, picture.width) if _turned(picture) else picture.size


def digest(image: ImageLike) -> str:
    """A hash of a file's bytes, or of the pixels in memory."""
    if isinstance(image, str | os.PathLike):
        return sha256(Path(image))[:DIGEST_LENGTH]
    if isinstance(image, bytes | bytearray):
        return hashlib.sha256(image).hexdigest()[:DIGEST_LENGTH]
    with opened(image) as picture:
        colours = picture.mode, picture.getpalette(), picture.info.get("transparency")
        form = colours, picture.size, picture.getexif().get(ExifTags.Base.Orientation)
        return digest(repr(form).encode() + picture.tobytes())


def load_rgb(image: ImageLike, least: Size | None = None) -> Image.Image:
    """The decoded image. A JPEG file far larger than `least` is decoded smaller."""
    with opened(image) as picture:
        picture_is_ours = picture is not image
        if least is not None and picture_is_ours:
            picture.draft(None, (2 * max(least), 2 * max(least)))
        picture = picture if picture_is_ours else picture.copy()
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith(("I", "F")):
            picture = Image.fromarray(_eight_bits(np.asarray(picture)))
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture if picture.mode == "RGB" else picture.convert("RGB")


def model_input(image: ImageLike, size: Size, blank: bool = False) -> Image.Image:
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
