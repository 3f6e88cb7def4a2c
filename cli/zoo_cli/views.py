"""Tables and lines for people. Nothing in them is read as markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from zoo.errors import printable

UNWRAPPED = 200  # The width given to a pipe or a file.


@dataclass(frozen=True)
class Table:
    """The first row is the header. Columns from `numbers` on are set to the right."""

    title: str
    rows: Sequence[Sequence[object]]
    numbers: int = 1000


def print_views(views: Sequence[Table | str]) -> None:
    from rich import box, table
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = UNWRAPPED
    for view in views:
        if isinstance(view, str):
            console.print(printable(view), soft_wrap=True)
            continue
        console.print(printable(view.title), style="bold", soft_wrap=True)
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, header in enumerate(view.rows[0]):
            grid.add_column(
                printable(header),
                justify="right" if index >= view.numbers else "left",
                overflow="fold",
            )
        for row in view.rows[1:]:
            grid.add_row(*(f"{cell:,}" if type(cell) is int else printable(cell) for cell in row))
        console.print(grid, "")


def score_table(
    title: str,
    rows: Mapping[str, Mapping[str, dict[str, Any]]],
    metrics: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    signed: bool = False,
) -> Table:
    """A column for each of `rows`. By default the metrics are the first one's."""
    from zoo.evaluation.scores import show

    names = next(iter(rows.values()), {}) if metrics is None else metrics
    lines = [[name, *(show(row.get(name), signed) for row in rows.values())] for name in names]
    return Table(title, [["metric", *(labels or rows)], *lines], numbers=1)


def dropped_lines(dropped: Mapping[str, int]) -> list[str]:
    return [f"Dropped {count:,}: {reason}" for reason, count in dropped.items()]
