"""Lets a caller follow the downloads that its call sets off, or decline them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm


class DownloadDeclined(Exception):
    def __init__(self, source: str) -> None:
        super().__init__(f"'{source}' would have to be downloaded.")
        self.source = source


@dataclass
class Transfer:
    """The download in progress. Another thread may read it, and stop it by clearing `allowed`."""

    allowed: bool = True
    source: str | None = None
    done: int = 0  # Bytes
    total: int | None = None

    def check(self) -> None:
        if self.source is not None and not self.allowed:
            raise DownloadDeclined(self.source)


_watched: ContextVar[Transfer | None] = ContextVar("transfer", default=None)


@contextmanager
def watching(transfer: Transfer) -> Iterator[None]:
    """This thread's downloads inside the block report to `transfer`, and not to the terminal."""
    token = _watched.set(transfer)
    try:
        yield
    except Exception:
        transfer.check()  # The layers between give a declined download their own words.
        raise
    finally:
        transfer.source = None
        _watched.reset(token)


def announce(source: str) -> type[tqdm] | None:
    """Call this before a download. It gives the class of progress bar to use, if anyone watches."""
    transfer = _watched.get()
    if transfer is None:
        return None
    transfer.source, transfer.done, transfer.total = source, 0, None
    transfer.check()
    return _reporting_to(transfer)


def _reporting_to(transfer: Transfer) -> type[tqdm]:
    class Bar(tqdm):
        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def update(self, n: int = 1) -> None:
            transfer.check()
            self.n += n
            # One file may have several bars. The furthest counts.
            transfer.done, transfer.total = max(transfer.done, self.n), self.total or None

    return Bar
