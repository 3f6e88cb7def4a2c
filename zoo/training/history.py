"""A run's validations and losses, as tables and as curves."""

import io
import logging
from pathlib import Path

from zoo.io.csv_text import records_to_csv, to_csv
from zoo.io.files import free_path, write_bytes
from zoo.training.progress import Progress

log = logging.getLogger("zoo")


def write_history(folder: Path, progress: Progress, curves: bool, ends: bool) -> None:
    """A file that another program holds open waits for the next time, or gets a second name."""
    files = {"history.csv": _validations(progress).encode()} if progress.history else {}
    files["losses.csv"] = _losses(progress).encode()
    if curves and progress.history:
        files["curves.png"] = _curves(progress)
    for name, content in files.items():
        try:
            write_bytes(folder / name, content, durable=False)
        except PermissionError:
            log.warning("%s is open in another program, and was not updated.", folder / name)
            if ends:
                write_bytes(
                    other := free_path(folder / Path(name).stem, Path(name).suffix), content
                )
                log.warning("The whole of it is in %s.", other)


def _validations(progress: Progress) -> str:
    """Where a branch has several datasets, each has a column."""
    several = [point.datasets for point in progress.history if len(point.datasets) > 1]
    names = dict.fromkeys(name for datasets in several for name in datasets)
    return records_to_csv(
        [
            point.model_dump(exclude={"datasets"})
            | {f"validation_{name}": point.datasets.get(name) for name in names}
            for point in progress.history
        ]
    )


def _losses(progress: Progress) -> str:
    rows = (
        (branch, step, loss)
        for branch, losses in progress.losses.items()
        for step, loss in enumerate(losses, 1)
    )
    return to_csv(["branch", "step", "loss"], rows)


def _curves(progress: Progress) -> bytes:
    from matplotlib.figure import Figure

    branches = list(dict.fromkeys(point.branch for point in progress.history))
    figure = Figure(figsize=(9, 3 * len(branches)), layout="constrained")
    rows = figure.subplots(len(branches), 2, squeeze=False)
    for (left, right), branch in zip(rows, branches, strict=True):
        points, losses = progress.points(branch), progress.losses.get(branch, [])
        steps = [point.step for point in points]
        left.plot(range(1, len(losses) + 1), losses, color="0.8", linewidth=0.7)
        left.plot(steps, [point.loss for point in points], "o-", markersize=3)
        left.set_title(f"{branch}: training loss")
        names = list(points[-1].datasets)
        lines = [
            right.plot(steps, [point.datasets.get(name) for point in points], "o-", markersize=3)[0]
            for name in names
        ]
        for text in right.legend(lines, names).get_texts():
            text.set_parse_math(False)
        right.set_title(f"{branch}: validation {points[0].metric}", parse_math=False)
        for axes in (left, right):
            axes.set_xlabel("step")
            axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
