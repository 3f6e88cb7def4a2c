"""Fetching files into the cache, whole or not at all."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from zoo.errors import ZooError, brief
from zoo.io.files import cache_folder
from zoo.io.transfers import announce

log = logging.getLogger("zoo")


@contextmanager
def downloaded(url: str, sha256: str | None = None) -> Iterator[Path]:
    """The cached copy of `url`. If the block rejects the file, it leaves the cache."""
    import pooch

    pooch.get_logger().setLevel(logging.ERROR)
    try:
        folder = cache_folder("downloads")
        path = Path(pooch.retrieve(url, sha256, path=folder, downloader=partial(_download, sha256)))
    except (OSError, ValueError) as error:
        raise ZooError(f"Could not download {url}: {brief(error)}") from error
    try:
        yield path
    except ZooError:
        path.unlink(missing_ok=True)
        raise


def _download(sha256: str | None, url: str, file: str, owner: object) -> None:
    """Pooch calls this only for a file that is not in the cache."""
    import pooch

    bar = announce(url)
    log.info("Fetching %s%s", url, "" if sha256 else " (unverified: its hash is not known)")
    pooch.HTTPDownloader(progressbar=bar(total=1) if bar else sys.stderr.isatty())(url, file, owner)
