"""The pictures that the page has sent, by the hash of their bytes."""

import io
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from PIL import Image

from zoo.data.images import SUFFIXES, Size, digest, load_rgb, opened
from zoo.errors import ZooError
from zoo.render.drawing import shrunk
from zoo_cli.web.cache import Cache
from zoo_cli.web.guard import MB
from zoo_cli.web.refusals import Refusal

MOST_UPLOAD = 50 * MB
CACHE_BYTES = 256 * MB
PREVIEW_PIXELS, PREVIEW_SIDE = 6_000_000, 16_000


@dataclass(frozen=True)
class Upload:
    id: str
    size: Size
    content: bytes = field(repr=False)  # As sent, so that a model reads what it would from a file.
    preview: bytes = field(repr=False)  # A JPEG. Browsers cannot show every format that we read.


class Uploads:
    def __init__(self) -> None:
        self._cache = Cache[Upload](CACHE_BYTES)
        # A decoded picture may take 400 MB, so only two are worked on at a time.
        self.workers = ThreadPoolExecutor(2, "zoo-pictures")

    def add(self, content: bytes) -> Upload:
        key = digest(content)
        upload = self._cache.get(key) or self.workers.submit(_read, key, content).result()
        return self._cache.put(key, upload, len(upload.content) + len(upload.preview))

    def get(self, key: str) -> Upload:
        upload = self._cache.get(key)
        if upload is None:
            raise Refusal(404, "gone", "The server no longer has that picture. Send it again.")
        return upload


def _read(key: str, content: bytes) -> Upload:
    try:
        _check_format(content)
        photo = load_rgb(content)
    except ZooError as error:
        fix = "Export it again as a PNG or a JPEG, or take a screenshot of it."
        raise ZooError(f"{str(error).rstrip('.')}. {fix}") from error
    return Upload(key, photo.size, content, _preview(photo))


def _check_format(content: bytes) -> None:
    """Pillow knows further formats, one of which it hands to another program as a file."""
    formats = {"MPO", *map(Image.registered_extensions().get, SUFFIXES)}
    with opened(content) as picture:
        if picture.format not in formats:
            raise ZooError(f"The format {picture.format} is not read.")


def _preview(photo: Image.Image) -> bytes:
    longer, buffer = max(photo.size), io.BytesIO()
    side = min(PREVIEW_SIDE, int(longer * math.sqrt(PREVIEW_PIXELS / math.prod(photo.size))))
    shown = shrunk(photo, side) if side < longer else photo
    shown.save(buffer, "JPEG", quality=90, subsampling=0)
    return buffer.getvalue()
