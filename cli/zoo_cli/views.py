"""Tables and lines for people. Nothing in them is read as markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
            console.print(view, soft_wrap=True)
            continue
        console.print(view.title, style="bold", soft_wrap=True)
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, header in enumerate(view.rows[0]):
            grid.add_column(
                str(header), justify="right" if index >= view.numbers else "left", overflow="fold"
            )
        for row in view.rows[1:]:
            grid.add_row(*(f"{cell:,}" if type(cell) is int else str(cell) for cell in row))
        console.print(grid, "")


def score_table(title: str, rows: Mapping[str, Mapping[str, dict[str, float]]]) -> Table:
    from zoo.evaluation.scores import show

    lines = [[m, *(show(row.get(m)) for row in rows.values())] for m in rows.get("model", {})]
    return Table(title, [["metric", *rows], *lines], numbers=1)


def dropped_lines(dropped: Mapping[str, int]) -> list[str]:
    return [f"Dropped {count:,}: {reason}" for reason, count in dropped.items()]
