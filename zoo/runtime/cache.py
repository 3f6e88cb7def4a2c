"""A bounded store of tensors on disk, which any number of processes may share.

It holds nothing in memory itself: the system's page cache serves recent entries.
"""

import contextlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import xxhash
from torch import Tensor

from zoo.errors import ZooError
from zoo.io.files import cache_folder, write_bytes
from zoo.io.tensors import serialize

DEFAULT_GIGABYTES = 10


def _unpacked(checksum: bytes, content: bytes) -> dict[str, Tensor] | None:
    return safetensors.torch.load(content) if xxhash.xxh3_128_digest(content) == checksum else None


def reading_seconds(tensors: Mapping[str, Tensor]) -> float:
    """What such an entry takes to read from the system's page cache."""
    stored = bytearray(serialize(tensors))
    checksum, began = xxhash.xxh3_128_digest(stored), time.thread_time()
    _unpacked(checksum, bytes(stored))
    return time.thread_time() - began


class TensorCache:
    """Each file is a checksum and then safetensors. A damaged entry counts as absent."""

    def __init__(self) -> None:
        self.folder = cache_folder("features")
        try:
            self.limit = float(os.environ.get("ZOO_CACHE_GB", DEFAULT_GIGABYTES)) * 1e9
        except ValueError as error:
            raise ZooError("ZOO_CACHE_GB must be a number of gigabytes, such as 10.") from error
        self._written = self.limit  # Since the last trim. The first write trims.

    def _path(self, key: str) -> Path:
        return self.folder / xxhash.xxh3_128_hexdigest(key.encode())

    def get(self, key: str) -> dict[str, Tensor] | None:
        path = self._path(key)
        try:
            with path.open("rb", buffering=0) as file:
                checksum, content = file.read(16), file.read()
            os.utime(path)
        except OSError:
            return None
        return _unpacked(checksum, content)

    def put(self, key: str, tensors: Mapping[str, Tensor]) -> None:
        """Store an entry if there is room. A full disk only makes the work slower."""
        content, slack = serialize(tensors), self.limit / 10
        if len(content) > slack:
            return
        with contextlib.suppress(OSError):
            if self._written + len(content) > slack:
                self._trim(self.limit - slack)
            write_bytes(self._path(key), xxhash.xxh3_128_digest(content) + content, durable=False)
            self._written += len(content)

    def _trim(self, size: float) -> None:
        """Remove the entries that were used longest ago, until `size` bytes are left."""
        entries = [(path.stat(), path) for path in self.folder.iterdir()]
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            size -= stat.st_size
            if size < 0:
                path.unlink(missing_ok=True)
        self._written = 0
