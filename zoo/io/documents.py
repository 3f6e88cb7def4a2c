"""Reading users' text, JSON and YAML files."""

import json
from pathlib import Path
from typing import Any

import yaml

from zoo.errors import ZooError

MAX_TEXT_BYTES = 1_000_000_000
MAX_YAML_BYTES = 1_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    import charset_normalizer

    if not path.is_file():
        raise ZooError(f"There is no file {path}.")
    if path.stat().st_size > limit:
        raise ZooError(f"{path} is over the limit of {limit // 10**6:,} MB. Split it.")
    found = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1)
    if not found:
        raise ZooError(f"{path} is not a text file. Save it as UTF-8 text, such as CSV.")
    # The library ranks by how much a text looks like prose, which a short table does not.
    return str(min(found, key=lambda match: match.encoding != "utf_8" or "\0" in str(match)))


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
