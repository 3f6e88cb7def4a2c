"""Progress bars on standard error."""

import logging
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from zoo.errors import printable

T = TypeVar("T")
console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def track(items: Sequence[T], label: str) -> Iterator[T]:
    """`items`, with a bar and the time left while the `zoo` logger shows information."""
    if not (console.is_terminal and logging.getLogger("zoo").isEnabledFor(logging.INFO)):
        yield from items
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, refresh_per_second=2) as bar:
        yield from bar.track(items, description=escape(printable(label)))
