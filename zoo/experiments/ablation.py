"""Training a preset's variants over several seeds, and comparing them on the same images."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from zoo.checkpoints.locate import open_checkpoint
from zoo.config.presets import Choice
from zoo.config.spec import Spec, default_split
from zoo.errors import ZooError, unknown
from zoo.evaluation.evaluate import evaluate
from zoo.evaluation.metrics import headline_metrics, metrics_named
from zoo.evaluation.scores import interval, paired_difference
from zoo.experiments.comparison import Ablation, Line
from zoo.io.files import slug, write_text
from zoo.io.tensors import fingerprint
from zoo.model.costs import count
from zoo.runtime.processes import join
from zoo.training.jobs import Job
from zoo.training.plan import Plan
from zoo.training.request import Request
from zoo.training.running import RunOptions, run_plan

FIRST_SEED = 42
Sums = dict[str, pd.DataFrame]  # For each metric, the sums of its values on each image.
log = logging.getLogger("zoo")


def run_ablation(
    request: Request,
    variants: Sequence[str] | None,
    seeds: int,
    metrics: Sequence[str] | None,
    out: Path | None,
    options: RunOptions,
) -> Ablation:
    """Scores the default branch, or else the last that trains."""
    if seeds < 1:
        raise ZooError("An ablation needs at least one seed.")
    specs = {
        name: request.spec(choice=c) for name, c in _variants(request.choice, variants).items()
    }
    plans = _plans(request, specs)
    job = _scored_job(next(iter(plans.values())))
    names = metrics or headline_metrics("scanpaths" if job.train[0].scanpaths else "maps")
    metrics = list(metrics_named(names))
    trainable = {name: _trainable(plan, job.branch) for name, plan in plans.items()}
    base = request.spec()
    folder = out or Path("runs", f"{slug(base.name)}-ablation")
    lines, reference, notes = [], Sums(), list[str]()
    for name, plan in plans.items():
        sums, seconds = [], 0.0
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            log.info("Variant %s, seed %d", name, seed)
            seeded = replace(plan, seed=seed)
            if _shares_first_job(plan, base, specs[name]):
                seeded = _after_first_job(seeded, folder / "_stage-one" / f"seed-{seed}", options)
            run = folder / slug(name) / f"seed-{seed}"
            done = run_plan(seeded, run, options)
            seconds += done.branches[job.branch]["seconds"] / seeds
            sums.append(_score(run, job, request.protocol, metrics, options, notes))
        line, pooled = _line(name, trainable[name], seconds, sums, reference)
        lines.append(line)
        reference = reference or pooled
    notes = list(dict.fromkeys(notes))
    ablation = Ablation(str(folder), job.branch, request.protocol, seeds, lines, notes)
    if join(options.device, options.precision)[0].leads:
        write_text(folder / "ablation.csv", ablation.csv())
        write_text(folder / "ablation.md", ablation.markdown())
    return ablation


def _variants(choice: Choice, names: Sequence[str] | None) -> dict[str, Choice]:
    """The preset's `variants`, or else the full model and each of its flags."""
    extras = choice.extras()
    known = extras.variants or {"full": {}, **extras.flags}
    if strange := [name for name in names or () if name not in known]:
        raise unknown("variant", strange[0], known)
    if len(known) < 2:
        raise ZooError(f"{choice.model} has no 'flags' or 'variants' to compare.")
    return {name: replace(choice, variant=known[name]) for name in names or known}


def _plans(request: Request, specs: Mapping[str, Spec]) -> dict[str, Plan]:
    """Every variant's plan, from one reading of the data."""
    inputs = request.inputs(next(iter(specs.values())))
    plans = {name: request.plan(spec, inputs) for name, spec in specs.items()}
    pairs = itertools.combinations(plans, 2)
    if equal := [pair for pair in pairs if plans[pair[0]].spec == plans[pair[1]].spec]:
        first, second = equal[0]
        raise ZooError(
            f"With these options, the variants '{first}' and '{second}' are the same model. "
            "Change the options, or leave one of them out of --variants."
        )
    return plans


def _scored_job(plan: Plan) -> Job:
    return next((j for j in plan.jobs if j.branch == plan.spec.default_branch), plan.jobs[-1])


def _shares_first_job(plan: Plan, base: Spec, variant: Spec) -> bool:
    """Whether the plan begins with a job that is the same under every split."""
    only_split = variant.model_copy(update={"split": base.split}) == base
    begins = plan.init is None and plan.jobs[0].branch == plan.first
    return only_split and begins and _scored_job(plan).branch != plan.first


def _after_first_job(plan: Plan, run: Path, options: RunOptions) -> Plan:
    """The rest of the plan, from a first branch that is trained once for all the splits."""
    first, *rest = plan.jobs
    alone = plan.spec.with_branches({first.branch: plan.spec.branches[first.branch]})
    unsplit = replace(plan, spec=alone.model_copy(update={"split": default_split()}), jobs=[first])
    run_plan(unsplit, run, options)
    init = open_checkpoint(run)
    return replace(plan, jobs=rest, init=init, init_hash=fingerprint(init.model.state_dict()))


def _trainable(plan: Plan, branch: str) -> int:
    costs = count(plan.spec, branch)
    if plan.trains_shared(branch):
        return costs.total.trainable
    return costs.splits[plan.spec.split].trainable


def _score(
    run: Path,
    job: Job,
    protocol: str,
    metrics: Sequence[str],
    options: RunOptions,
    notes: list[str],
) -> Sums:
    """On the test parts of all the job's datasets. Adds to `notes`."""
    checkpoint, found = open_checkpoint(run), dict[str, list[pd.DataFrame]]()
    for data in job.sets:
        result = evaluate(
            checkpoint,
            data.dataset,
            partition=data.partition,
            branch=job.branch,
            protocol=protocol,
            metrics=metrics,
            baselines=False,
            cached=True,
            device=options.device,
            precision=options.precision,
        )
        notes += result.notes
        for metric in result.summary().get("model", {}):
            found.setdefault(metric, []).append(result.sums(metric).add_prefix(f"{data.name}/", 0))
    if not found:
        raise ZooError(f"None of the metrics can be computed on the data of '{job.branch}'.")
    return {metric: pd.concat(frames) for metric, frames in found.items()}


def _line(
    name: str, trainable: int, seconds: float, seeds: Sequence[Sums], reference: Sums
) -> tuple[Line, Sums]:
    """One variant's row, and its sums over all the seeds."""
    sums = {metric: [seed[metric] for seed in seeds] for metric in seeds[0]}
    pooled = {metric: pd.concat(each).groupby(level=0).sum() for metric, each in sums.items()}
    means = {m: [s.total.sum() / s.weight.sum() for s in each] for m, each in sums.items()}
    scores = {metric: interval(images) for metric, images in pooled.items()}
    differences = {m: paired_difference(pooled[m], reference[m]) for m in pooled if m in reference}
    spreads = {metric: max(values) - min(values) for metric, values in means.items()}
    return Line(name, trainable, seconds, scores, differences, spreads), pooled
