"""Scoring a checkpoint on a dataset: which cases, which prior, and what the reader must be told."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from zoo.checkpoints.locate import open_checkpoint
from zoo.checkpoints.records import Checkpoint, Training
from zoo.config.record import Record, parse
from zoo.data.partition import Partition, check_protocol
from zoo.data.partition import partition as make_partition
from zoo.data.priors import Prior
from zoo.data.records import DEFAULT_TASK, Case, Dataset, clean_task
from zoo.data.sources import GENERATED, by_branch, check_images, open_dataset
from zoo.errors import ZooError, listing, unknown
from zoo.evaluation.scorer import Score, Scorer, metrics_named
from zoo.evaluation.scores import Evaluation
from zoo.interfaces import TaskEncoder
from zoo.io.documents import read_yaml
from zoo.io.files import refuse_taken
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import join

CHOICES = ("test", "val", "all")


class Wordings(Record):
    tasks: dict[str, list[str]]


def evaluate(
    checkpoint: str | Path | Checkpoint,
    data: str | Path | Dataset,
    *,
    partition: str | Path | None = None,
    on: str | None = None,
    branch: str | None = None,
    protocol: str = "sound",
    metrics: Sequence[str] | None = None,
    prompts: Path | Mapping[str, Sequence[str]] | None = None,
    baselines: bool = True,
    cached: bool = False,
    seed: int = 0,
    report: str | Path | None = None,
    device: str | None = None,
    precision: str = "auto",
) -> Evaluation:
    """Score the test part, or the validation part of a dataset that has no test part.

    `prompts` gives other wordings for the data's tasks; each case gets one of its task's.
    With `cached`, frozen features go through the cache, as in training.
    """
    check_protocol(protocol)
    checkpoint = open_checkpoint(checkpoint)
    if on not in (None, *CHOICES):
        raise unknown("part", str(on), CHOICES)
    if report:
        refuse_taken(Path(report))
    processes, compute = join(device, precision)
    spec, chosen = checkpoint.model.spec, metrics_named(metrics)
    name = spec.branch_name(branch)
    if isinstance(data, str) and data != GENERATED:
        [(name, data)] = by_branch(data, spec, name).items()
    if partition:
        [partition] = by_branch(partition, spec, name).values()
    training = checkpoint.branches[name]
    dataset = data if isinstance(data, Dataset) else open_dataset(data, name)
    parts = _partition(training, dataset, Path(partition) if partition else None, protocol)
    notes: list[str] = []
    on, cases, left_out = _cases(checkpoint, dataset, parts, on, protocol, notes)
    check_images(cases)
    thresholded = not any(case.scanpaths for case in cases)
    if thresholded:
        notes.append("The data has no fixations: NSS and the AUCs are thresholded at half scale.")
        chosen = {name: metric for name, metric in chosen.items() if metric.on == "map"}
        if not chosen:
            raise ZooError(f"These metrics need scanpaths, and '{dataset.name}' has only maps.")
    if dataset.simulated:
        notes.append("The viewers in this data are simulated.")
    prior = Prior.of(parts.select(dataset, "train"))
    encoder = FeatureSource(checkpoint.model, name, compute, cached, inference=True)
    tasks = sorted({case.task for case in cases})
    wordings = _wordings(prompts, tasks, encoder.branch.task_encoder, notes)

    def wording(case: Case) -> str:
        words = wordings.get(case.task) or [case.task]
        return words[zlib.crc32(case.stimulus.digest.encode()) % len(words)]

    scorer = Scorer(
        chosen,
        prior,
        cases,
        baselines=baselines,
        protocol=protocol,
        seed=seed,
        median_length=training.median_length,
        fixed_length=training.fixed_length,
        tasks=[task for task in tasks if encoder.branch.task_encoder.accepts(task)],
        wording=wording,
    )
    result = Evaluation(
        model=checkpoint.model.spec.name,
        branch=name,
        dataset=dataset.name,
        on=on,
        protocol=protocol,
        metrics=list(chosen),
        scores=pd.DataFrame(scorer.run(encoder, processes), columns=list(Score._fields)),
        left_out=left_out,
        thresholded=thresholded,
        simulated=dataset.simulated,
        notes=notes,
    )
    if report and processes.leads:
        from zoo.evaluation.report import write_report

        write_report(Path(report), result, scorer, encoder)
    return result


def _wordings(
    prompts: Path | Mapping[str, Sequence[str]] | None,
    tasks: list[str],
    encoder: TaskEncoder,
    notes: list[str],
) -> dict[str, list[str]]:
    given = read_yaml(prompts) if isinstance(prompts, Path) else prompts or {}
    lists = parse(Wordings, {"tasks": given}, "the prompts").tasks
    wordings = {clean_task(task): list(map(clean_task, words)) for task, words in lists.items()}
    for task in wordings.keys() - set(tasks):
        raise unknown("task", task, tasks)
    if not wordings and len(encoder.prompts) == 1 and not all(map(encoder.accepts, tasks)):
        [only] = encoder.prompts
        if len(tasks) == 1 or only == DEFAULT_TASK:
            notes.append(f"The branch knows only '{only}', and is given that for every task.")
            return {task: [only] for task in tasks}
    if new := [p for t in tasks for p in wordings.get(t) or [t] if p not in encoder.prompts]:
        try:
            encoder.require(new)
        except ZooError as error:
            raise ZooError(f"{error} To map the data's tasks to these, use --prompts.") from error
        notes.append(f"Prompts that the branch was not trained on: {listing(new, 3)}.")
    return wordings


def _partition(training: Training, dataset: Dataset, file: Path | None, protocol: str) -> Partition:
    """The user's, or else the checkpoint's own if this is the data that it was trained on."""
    recorded = Partition(training.sources[-1].parts)
    known = sum(recorded.part(case) is not None for case in dataset.cases)
    if (
        file is None
        and 2 * known >= min(len(dataset.cases), len(training.sources[-1].parts))
        and known
    ):
        return recorded
    return make_partition(dataset, file, protocol)


def _cases(
    checkpoint: Checkpoint,
    dataset: Dataset,
    parts: Partition,
    on: str | None,
    protocol: str,
    notes: list[str],
) -> tuple[str, list[Case], int]:
    if on is None and not parts.select(dataset, "test") and parts.select(dataset, "val"):
        on = "val"
        notes.append("The data has no test part. Validation scores also chose the checkpoint.")
    on = on or "test"
    if on != "all" and (n := sum(parts.part(case) is None for case in dataset.cases)):
        notes.append(f"{n} cases are in no part of the partition, and were not scored.")
    cases = [case for case in parts.select(dataset, on) if case.has_map]
    if not cases:
        raise ZooError(f"The '{on}' part of '{dataset.name}' is empty. Try --on all.")
    seen = {c.stimulus.name for c in cases if c.stimulus in checkpoint.trained}
    if protocol == "paper":
        if seen:
            notes.append(f"{len(seen)} of these images also trained the model.")
        return on, cases, 0
    if seen:
        notes.append(f"{len(seen)} images that trained the model were left out.")
    if not (cases := [case for case in cases if case.stimulus.name not in seen]):
        raise ZooError(
            f"Every image of the '{on}' part trained this model, so none can be scored soundly. "
            "Use other images, or --protocol paper."
        )
    return on, cases, len(seen)
