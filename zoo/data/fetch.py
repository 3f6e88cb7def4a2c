"""Downloading a public dataset from its owners."""

import logging
import re
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from zoo.config.record import Record, parse
from zoo.data.records import Dataset
from zoo.data.sources import open_dataset
from zoo.errors import ZooError, brief
from zoo.io.downloads import downloaded
from zoo.io.files import new_folder
from zoo.registry import catalog

MAX_UNPACKED = 30 * 10**9
log = logging.getLogger("zoo")


class RemoteFile(Record):
    url: str
    sha256: str | None = None
    keep: re.Pattern[str] = re.compile("(.+)")  # An archive's files to unpack; group 1 is the name.
    into: str = ""


class Download(Record):
    summary: str = ""
    terms: str
    citation: str
    files: tuple[RemoteFile, ...]
    cases: int | None = None  # The published number of images, counted once for each task.


def describe(name: str) -> Download:
    return parse(Download, catalog().get("dataset", name).load(), f"the dataset '{name}'")


def fetch(name: str, out: Path, mirror: str | None = None) -> Dataset:
    """`out` appears only once all is there and readable. A `mirror` serves the same paths."""
    download = describe(name)
    log.warning("Terms of %s: %s", name, download.terms)
    with new_folder(out) as draft:
        for remote in download.files:
            _fetch_file(remote, draft, mirror)
        found = len(open_dataset(draft).cases)
    if download.cases not in (None, found):
        log.warning("It has %d images and tasks, where %d were published.", found, download.cases)
    return open_dataset(out)


def _fetch_file(remote: RemoteFile, folder: Path, mirror: str | None) -> None:
    name = remote.url.rpartition("/")[2]
    url = mirror.rstrip("/") + urlsplit(remote.url).path if mirror else remote.url
    with downloaded(url, remote.sha256) as file:
        if name.endswith(".zip"):
            _unpack(file, remote.keep, folder / remote.into, url)
        else:
            shutil.copyfile(file, folder / name)
        file.unlink()


def _unpack(archive: Path, keep: re.Pattern[str], folder: Path, url: str) -> None:
    try:
        with zipfile.ZipFile(archive) as content:
            members = [member for member in content.infolist() if not member.is_dir()]
            _check(members, url)
            for member in members:
                if (match := keep.fullmatch(member.filename)) and "__MACOSX" not in match[0]:
                    target = folder / match[1].lstrip("/")
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with content.open(member) as packed, target.open("wb") as file:
                        shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ZooError(f"{url} is cut off or damaged: {brief(error)}. Try again.") from error


def _check(members: Sequence[zipfile.ZipInfo], url: str) -> None:
    if sum(member.file_size for member in members) > MAX_UNPACKED:
        raise ZooError(f"{url} unpacks to more than the limit of {MAX_UNPACKED // 10**9} GB.")
    if outside := [member.filename for member in members if _points_outside(member.filename)]:
        raise ZooError(f"{url} was refused: {outside[0]!r} points outside its folder.")


def _points_outside(name: str) -> bool:
    path = PureWindowsPath(name)
    return bool(path.anchor) or ".." in path.parts or ":" in name
