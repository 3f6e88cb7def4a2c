"""Reading users' text, JSON and YAML files. Any of them may be gzipped."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

import yaml

from zoo.errors import ZooError, brief

MAX_TEXT_BYTES = 1_000_000_000
MAX_YAML_BYTES = 1_000_000
ENCODINGS = ["utf-8", "windows-1252"]  # Of a file that has no byte-order mark.
GZIP = b"\x1f\x8b"


def check_size(path: Path, size: int, limit: int, state: str = "is") -> None:
    if size > limit:
        raise ZooError(f"{path} {state} over the limit of {limit // 10**6:,} MB. Split it.")


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    if not path.is_file():
        raise ZooError(f"There is no file {path}.")
    check_size(path, path.stat().st_size, limit)
    content = path.read_bytes()
    if not content.startswith(GZIP):
        return content
    try:
        with gzip.open(path) as file:  # Seeking measures what it holds without keeping it.
            check_size(path, file.seek(limit + 1), limit, "unpacks to")
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise ZooError(f"{path} is a damaged gzip file: {brief(error)}") from error


def decode(content: bytes) -> str:
    from bs4 import UnicodeDammit

    return str(UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup) if content else ""


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    return decode(read_bytes(path, limit))


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ZooError(f"{path} is not valid JSON: {error}.") from error


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_text(path, MAX_YAML_BYTES))
    except (yaml.YAMLError, RecursionError) as error:
        raise ZooError(f"{path} is not valid YAML: {error}") from error
