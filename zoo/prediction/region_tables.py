"""Regions' numbers as one table, as text and on a picture."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd
from PIL import Image

from zoo.errors import printable
from zoo.io.csv_text import frame_to_csv
from zoo.prediction.measures import ENDS, changes
from zoo.prediction.regions import Region, plain
from zoo.prediction.results import Simulation, caption
from zoo.render.marks import Outline
from zoo.render.panels import Panel

# How each measure is shown: its factor, its decimals, its unit, and the unit of a change.
SHOWN = {
    "share": (100, 1, "%", " points"),
    "seen": (100, 0, "%", " points"),
    "first_look": (0.001, 2, " s", " s"),
    "first_fixation": (1, 0, "", ""),
}


Tables = Mapping[tuple[str, str], pd.DataFrame]  # Of `measure`, by image and by whose viewers.


def stacked(tables: Tables) -> pd.DataFrame:
    """As one table with plain columns, in which later images have their change from the first."""
    first, compared = next(iter(tables))[0], []
    for (image, viewers), table in tables.items():
        before = None if image == first else tables.get((first, viewers))
        compared.append(table if before is None else table.join(changes(table, before)))
    keys = [(printable(image), viewers) for image, viewers in tables]
    table = pd.concat(compared, keys=keys, names=["image", "viewers"]).reset_index()
    return table.round({column: 1 if "first" in column else 4 for column in table})


def table_csv(tables: Tables) -> str:
    return frame_to_csv(stacked(tables))


def cell(row: Mapping[str, float], column: str) -> str:
    """A measure or its change with the interval, as `12.3% (10.1 to 14.8)`."""
    name = column.removesuffix("_change")
    factor, decimals, unit, change_unit = SHOWN[name]
    form, unit = (f".{decimals}f", unit) if name == column else (f"+z.{decimals}f", change_unit)
    value, low, high = (factor * row.get(column + end, math.nan) for end in ENDS)
    interval = "" if math.isnan(low + high) else f" ({low:{form}} to {high:{form}})"
    return "" if math.isnan(value) else f"{value:{form}}{unit}{interval}"


def panel(
    photo: Image.Image, simulation: Simulation, regions: Sequence[Region], table: pd.DataFrame
) -> Panel:
    """The heatmap, with each region's edge and the share of viewers who see it."""
    outlines = [
        Outline(
            f"{plain(region.name)[:40]}: {seen:.0%} see it",
            region.boxes,
            None if region.labels is None else region.labels == region.value,
        )
        for region, seen in zip(regions, table.seen, strict=True)
    ]
    title = caption(simulation.conditions.task, simulation.present)
    title += f", {simulation.seconds:g} s" if simulation.seconds else ""
    return Panel(title, photo, simulation.density().grid, outlines=outlines)
