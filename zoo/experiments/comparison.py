"""An ablation's result: variants compared on the same images."""

from dataclasses import dataclass

from zoo.evaluation.scores import Interval, show
from zoo.io.csv_text import records_to_csv
from zoo.render.pages import markdown_text


@dataclass(frozen=True)
class Line:
    """One variant. Scores are means over the seeds; intervals are over images."""

    variant: str
    trainable: int
    train_seconds: float
    scores: dict[str, Interval]
    differences: dict[str, Interval]  # From the first variant, on the same images.
    seed_spread: dict[str, float]  # The highest seed's mean less the lowest's.


@dataclass(frozen=True)
class Ablation:
    out: str
    branch: str
    protocol: str
    seeds: int
    lines: list[Line]
    notes: list[str]

    def table(self) -> list[list[str]]:
        """The header, and a row for each variant. The first metric has its paired difference."""
        first, *rest = self.lines[0].scores
        less = f"Less {self.lines[0].variant}"
        rows = [["Variant", first, less, "Seed spread", *rest, "Trainable", "Seconds"]]
        for line in self.lines:
            lead = show(line.scores[first]), show(line.differences.get(first), signed=True)
            others = (show(line.scores.get(metric)) for metric in rest)
            costs = f"{line.trainable:,}", f"{line.train_seconds:.0f}"
            rows.append([line.variant, *lead, f"{line.seed_spread[first]:.3f}", *others, *costs])
        return rows

    def markdown(self) -> str:
        header, *rows = ([markdown_text(cell) for cell in row] for row in self.table())
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))

    def csv(self) -> str:
        ends = ("mean", "low", "high")
        return records_to_csv(
            [
                {"variant": line.variant, "metric": metric, **score}
                | {f"difference_{end}": line.differences.get(metric, {}).get(end) for end in ends}
                | {"seed_spread": line.seed_spread[metric], "trainable": line.trainable}
                | {"train_seconds": line.train_seconds}
                for line in self.lines
                for metric, score in line.scores.items()
            ]
        )
