"""Training a preset's variants over several seeds, and comparing them on the same images."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.checkpoints.locate import open_checkpoint
from zoo.costs import count
from zoo.data.csv_text import records_to_csv
from zoo.data.sources import Sources
from zoo.errors import ZooError, unknown
from zoo.evaluation.evaluate import evaluate
from zoo.evaluation.scores import Interval, interval, paired_difference, show
from zoo.files import slug, write_text
from zoo.pages import markdown_text
from zoo.presets import Choice
from zoo.team import join
from zoo.training.plan import plan
from zoo.training.trainer import carry_out

FIRST_SEED = 42
log = logging.getLogger("zoo")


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
        rows = [
            [
                "Variant",
                first,
                f"Less {self.lines[0].variant}",
                "Seed spread",
                *rest,
                "Trainable",
                "Seconds",
            ]
        ]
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


def variants_of(choice: Choice, names: Sequence[str] | None) -> dict[str, Choice]:
    """The preset's `variants`, or else the full model and each of its flags."""
    extras = choice.extras()
    known = {name: Choice.of(choice, settings=changes) for name, changes in extras.variants.items()}
    known = known or {"full": choice, **{flag: Choice.of(choice, [flag]) for flag in extras.flags}}
    for name in set(names or ()) - known.keys():
        raise unknown("variant", name, known)
    if len(known) < 2:
        raise ZooError(f"{choice.model} has no 'flags' or 'variants' to compare.")
    return {name: known[name] for name in names or known}


def ablate(
    choice: Choice,
    data: Sources,
    *,
    partition: Sources = None,
    out: str | Path | None = None,
    seeds: int = 3,
    variants: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    init: str | Path | None = None,
    protocol: str = "sound",
    device: str | None = None,
    precision: str = "auto",
) -> Ablation:
    """Scores the default branch, or else the last that trains. Calling it again resumes it."""
    if seeds < 1:
        raise ZooError("An ablation needs at least one seed.")
    folder = Path(out or Path("runs", f"{slug(choice.spec().name)}-ablation"))
    lines, reference, notes = [], dict[str, pd.DataFrame](), list[str]()
    machine: dict[str, Any] = {"device": device, "precision": precision}
    for name, variant in variants_of(choice, variants).items():
        planned = plan(variant, data, partition, init, FIRST_SEED, protocol)
        job = next(
            (j for j in planned.jobs if j.branch == planned.spec.default_branch), planned.jobs[-1]
        )
        wanted = metrics or (
            ("cig", "cnss", "cauc", "ss") if job.train[0].scanpaths else ("cc", "kl", "sim", "nss")
        )
        sums, seconds = dict[str, list[pd.DataFrame]](), 0.0
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            log.info("Variant %s, seed %d", name, seed)
            run = folder / slug(name) / f"seed-{seed}"
            done = carry_out(replace(planned, seed=seed), run, True, slim=True, **machine)
            seconds += done.branches[job.branch]["seconds"] / seeds
            result = evaluate(
                open_checkpoint(run), job.dataset, branch=job.branch, protocol=protocol,
                metrics=wanted, baselines=False, cached=True, **machine,
            )  # fmt: skip
            notes += result.notes
            for metric in result.summary().get("model", {}):
                sums.setdefault(metric, []).append(result.sums(metric))
        if not sums:
            raise ZooError(f"None of the metrics can be computed on '{job.dataset.name}'.")
        pooled = {metric: pd.concat(each).groupby("image").sum() for metric, each in sums.items()}
        means = {
            metric: [s.total.sum() / s.weight.sum() for s in each] for metric, each in sums.items()
        }
        costs = count(planned.spec, job.branch)
        alone = planned.trains_shared(job.branch)
        lines.append(
            Line(
                name,
                costs.total.trainable if alone else costs.splits[planned.spec.split].trainable,
                seconds,
                {metric: interval(images) for metric, images in pooled.items()},
                {
                    metric: paired_difference(pooled[metric], base)
                    for metric, base in reference.items()
                },
                {metric: max(values) - min(values) for metric, values in means.items()},
            )
        )
        reference = reference or pooled
    ablation = Ablation(str(folder), job.branch, protocol, seeds, lines, list(dict.fromkeys(notes)))
    if join(device, precision)[0].leads:
        write_text(folder / "ablation.csv", ablation.csv())
        write_text(folder / "ablation.md", ablation.markdown())
    return ablation
