"""Training a preset's variants over several seeds, and comparing them on the same images."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.checkpoints.locate import open_checkpoint
from zoo.config.presets import Choice
from zoo.data.sources import DataPaths
from zoo.errors import ZooError, unknown
from zoo.evaluation.evaluate import evaluate
from zoo.evaluation.scores import Evaluation, interval, paired_difference
from zoo.experiments.comparison import Ablation, Line
from zoo.io.files import slug, write_text
from zoo.model.costs import count
from zoo.runtime.processes import join
from zoo.training.inputs import read_inputs
from zoo.training.jobs import Job
from zoo.training.plan import Plan, generated_data, make_plan
from zoo.training.running import run_plan

FIRST_SEED = 42
MAP_METRICS, PATH_METRICS = ("cc", "kl", "sim", "nss"), ("cig", "cnss", "cauc", "ss")
Sums = dict[str, pd.DataFrame]  # For each metric, the sums of its values on each image.
log = logging.getLogger("zoo")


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
    data: DataPaths,
    *,
    partition: DataPaths = None,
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
    machine: dict[str, Any] = {"device": device, "precision": precision}
    lines, reference, notes = [], Sums(), list[str]()
    for name, variant in variants_of(choice, variants).items():
        spec = variant.spec(quick=not data)
        start = open_checkpoint(init) if init else None
        inputs = read_inputs(spec, data or generated_data(spec, start), partition, protocol)
        planned = make_plan(spec, inputs, start, FIRST_SEED, protocol)
        job = _scored_job(planned)
        shares = _differs_only_in_split(planned, variant, choice) and job.branch != planned.first
        wanted = metrics or (PATH_METRICS if job.train[0].scanpaths else MAP_METRICS)
        results, seconds = [], 0.0
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            log.info("Variant %s, seed %d", name, seed)
            seeded = replace(planned, seed=seed)
            if shares:
                seeded = _after_stage_one(seeded, folder / "_stage-one" / f"seed-{seed}", machine)
            run = folder / slug(name) / f"seed-{seed}"
            done = run_plan(seeded, run, True, slim=True, **machine)
            seconds += done.branches[job.branch]["seconds"] / seeds
            how = {"branch": job.branch, "protocol": protocol, "metrics": wanted, **machine}
            results.append(
                evaluate(
                    open_checkpoint(run), job.sets[0].dataset, baselines=False, cached=True, **how
                )
            )
        line, pooled = _line(name, _trainable(planned, job.branch), seconds, results, reference)
        lines.append(line)
        notes += [note for result in results for note in result.notes]
        reference = reference or pooled
    ablation = Ablation(str(folder), job.branch, protocol, seeds, lines, list(dict.fromkeys(notes)))
    if join(device, precision)[0].leads:
        write_text(folder / "ablation.csv", ablation.csv())
        write_text(folder / "ablation.md", ablation.markdown())
    return ablation


def _scored_job(planned: Plan) -> Job:
    own = (job for job in planned.jobs if job.branch == planned.spec.default_branch)
    return next(own, planned.jobs[-1])


def _differs_only_in_split(planned: Plan, variant: Choice, choice: Choice) -> bool:
    """Whether the plan begins with a first stage that is the same for every such variant."""
    alike = variant.spec().model_copy(update={"split": choice.spec().split}) == choice.spec()
    return alike and planned.init is None and planned.jobs[0].branch == planned.first


def _after_stage_one(planned: Plan, run: Path, machine: dict[str, Any]) -> Plan:
    """The rest of the plan, from a first branch that is trained once for all the splits."""
    first, *rest = planned.jobs
    alone = planned.spec.with_branches({first.branch: planned.spec.branches[first.branch]})
    unsplit = replace(planned, spec=alone.model_copy(update={"split": "none"}), jobs=[first])
    run_plan(unsplit, run, True, slim=True, **machine)
    return replace(planned, jobs=rest, init=open_checkpoint(run))


def _trainable(planned: Plan, branch: str) -> int:
    costs = count(planned.spec, branch)
    if planned.trains_shared(branch):
        return costs.total.trainable
    return costs.splits[planned.spec.split].trainable


def _line(
    name: str, trainable: int, seconds: float, seeds: Sequence[Evaluation], reference: Sums
) -> tuple[Line, Sums]:
    """One variant's row, and its sums over all the seeds."""
    sums = {m: [seed.sums(m) for seed in seeds] for m in seeds[0].summary().get("model", {})}
    if not sums:
        raise ZooError(f"None of the metrics can be computed on '{seeds[0].dataset}'.")
    pooled = {metric: pd.concat(each).groupby("image").sum() for metric, each in sums.items()}
    means = {
        metric: [s.total.sum() / s.weight.sum() for s in each] for metric, each in sums.items()
    }
    scores = {metric: interval(images) for metric, images in pooled.items()}
    differences = {m: paired_difference(pooled[m], base) for m, base in reference.items()}
    spreads = {metric: max(values) - min(values) for metric, values in means.items()}
    return Line(name, trainable, seconds, scores, differences, spreads), pooled
