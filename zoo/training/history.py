"""A run's history, as a table and as curves."""

import io
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from zoo.io.csv_text import records_to_csv
from zoo.io.files import write_bytes, write_text
from zoo.training.run import Point


def write_history(folder: Path, history: Sequence[Point], curves: bool) -> None:
    records = [point.model_dump() for point in history]
    write_text(folder / "history.csv", records_to_csv(records))
    if curves:
        write_bytes(
            folder / "curves.png", _curves(pd.DataFrame(records).astype({"validation": float}))
        )


def _curves(frame: pd.DataFrame) -> bytes:
    from matplotlib.figure import Figure

    stages = frame.groupby("branch", sort=False)
    figure = Figure(figsize=(9, 3 * len(stages)), layout="constrained")
    for row, (branch, points) in zip(
        figure.subplots(len(stages), 2, squeeze=False), stages, strict=True
    ):
        titles = {"loss": "training loss", "validation": f"validation {points.metric.iloc[0]}"}
        for axes, (column, title) in zip(row, titles.items(), strict=True):
            axes.plot(points.step, points[column], "o-", markersize=3)
            axes.set_title(f"{branch}: {title}", parse_math=False)
            axes.set_xlabel("step")
            axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
