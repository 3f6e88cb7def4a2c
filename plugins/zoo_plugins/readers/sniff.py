"""Telling whose a JSON file is, without reading all of it."""

import re
from pathlib import Path

HEAD_BYTES = 1 << 16


def first_keys(file: Path) -> set[str]:
    """The keys near the start of the file, at any depth."""
    with file.open("rb") as stream:
        head = stream.read(HEAD_BYTES).replace(b"\0", b"")  # UTF-16 pads these letters with zeros.
    return {key.decode() for key in re.findall(rb'"(\w+)"\s*:', head)}
