"""The files of an evaluation. Their places are checked before the work, and filled after it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import ZooError, listing
from zoo.evaluation.result import Evaluation
from zoo.evaluation.rows import Row, Scoring
from zoo.io.csv_text import frame_to_csv
from zoo.io.files import refuse_taken, write_text

FIGURE_SUFFIXES = (".pdf", ".svg", ".png")
IMAGES, FIXATIONS = "images.csv", "fixations.csv"


@dataclass(frozen=True)
class Outputs:
    report: Path | None
    tables: Path | None
    figure: Path | None

    @classmethod
    def of(
        cls, report: str | Path | None, tables: str | Path | None, figure: str | Path | None
    ) -> "Outputs":
        outputs = cls(
            *(Path(path).expanduser() if path else None for path in (report, tables, figure))
        )
        if outputs.figure and outputs.figure.suffix.lower() not in FIGURE_SUFFIXES:
            raise ZooError(f"The figure's name must end in one of {listing(FIGURE_SUFFIXES)}.")
        files = [path for path in (outputs.report, outputs.figure) if path]
        files += [outputs.tables / name for name in (IMAGES, FIXATIONS) if outputs.tables]
        for file in files:
            _check_free(file, [other for other in files if other is not file])
        return outputs

    def write(self, result: Evaluation, rows: Mapping[str, Row], scoring: Scoring) -> None:
        if self.tables:
            write_text(self.tables / IMAGES, frame_to_csv(result.images))
            write_text(self.tables / FIXATIONS, frame_to_csv(result.fixations))
        if self.report:
            from zoo.evaluation.report import write_report

            write_report(self.report, result, rows, scoring)
        if self.figure:
            from zoo.evaluation.report import write_figure

            write_figure(self.figure, result, rows, scoring)


def _check_free(file: Path, others: list[Path]) -> None:
    if file.is_dir():
        raise ZooError(f"{file} is a folder. Name a file.")
    refuse_taken(file)
    if any(other.resolve().is_relative_to(file.resolve()) for other in others):
        raise ZooError(f"Two outputs would both be {file}. Give each a name of its own.")
    if blocked := [folder for folder in file.parents if folder.is_file()]:
        raise ZooError(f"{blocked[0]} is a file, where a folder is needed. Name another output.")
