"""`zoo.evaluate`: line the models up, choose the cases, score them, and write what was asked."""

from collections.abc import Sequence
from pathlib import Path

from zoo.data.partition import Partition, check_protocol
from zoo.data.records import Dataset
from zoo.data.sources import check_images
from zoo.errors import ZooError
from zoo.evaluation.baselines import BASELINES
from zoo.evaluation.lineup import Lineup, Named, Running, split_branch
from zoo.evaluation.map_row import MapRow
from zoo.evaluation.metrics import Metric, metrics_named
from zoo.evaluation.outputs import Outputs
from zoo.evaluation.prompts import Prompts, read_prompts
from zoo.evaluation.result import Conditions, Evaluation
from zoo.evaluation.rows import Scoring
from zoo.evaluation.scorer import score, workers_for
from zoo.evaluation.selection import choose_part
from zoo.evaluation.truth import ScoredData
from zoo.runtime.processes import join


def evaluate(
    checkpoint: Named | Sequence[Named],
    data: str | Path | Dataset,
    *,
    partition: str | Path | Partition | None = None,
    on: str | None = None,
    branch: str | None = None,
    protocol: str = "sound",
    metrics: Sequence[str] | None = None,
    prompts: Prompts = None,
    neutral: bool = False,
    baselines: bool = True,
    cached: bool = False,
    seed: int = 0,
    report: str | Path | None = None,
    tables: str | Path | None = None,
    figure: str | Path | None = None,
    device: str | None = None,
    precision: str = "auto",
) -> Evaluation:
    """Score a checkpoint, `"maps:FOLDER"` or a registered function, or a list of them.

    `prompts` gives other wordings for the data's tasks. With `neutral`, a branch does not use what
    it knows of a dataset. With `cached`, frozen features go through the cache, as in training.
    """
    check_protocol(protocol)
    if seed < 0:
        raise ZooError("The seed must be 0 or more.")
    outputs, chosen = Outputs.of(report, tables, figure), metrics_named(metrics)
    processes, compute = join(device, precision)
    lineup = Lineup.of([checkpoint] if isinstance(checkpoint, Named) else checkpoint, data, branch)
    dataset = lineup.dataset
    given = Path(split_branch(partition)[1]) if isinstance(partition, str) else partition
    part = choose_part(dataset, on, given, protocol, lineup.branches)
    cases, left_out = lineup.admitted(part, protocol)
    check_images(cases)
    conditions = Conditions(
        dataset=dataset.name,
        on=part.on,
        partition=part.origin,
        prior=part.prior_origin,
        protocol=protocol,
        seed=seed,
        left_out=left_out,
        dropped=dict(dataset.dropped),
        thresholded=not any(case.scanpaths for case in cases),
        simulated=dataset.simulated,
    )
    chosen = _on_maps(chosen, dataset) if conditions.thresholded else chosen
    wordings = read_prompts(prompts, sorted({case.task for case in dataset.cases}))
    rows, scored = lineup.rows(part, cases, Running(compute, wordings, neutral, cached, baselines))
    scoring = Scoring(ScoredData(cases, part.prior, protocol, dataset.seconds), chosen, seed)
    workers = 1 if cached else workers_for(compute)
    scores = score(rows | BASELINES if baselines else rows, scoring, processes, baselines, workers)
    notes = [*part.notes, *_about_data(conditions), *lineup.notes]
    notes += [note for row in rows.values() if isinstance(row, MapRow) for note in row.notes()]
    result = Evaluation(scored, conditions, list(chosen), cases, scores, list(dict.fromkeys(notes)))
    if processes.leads:
        outputs.write(result, rows, scoring)
    return result


def _on_maps(metrics: dict[str, Metric], dataset: Dataset) -> dict[str, Metric]:
    kept = {name: metric for name, metric in metrics.items() if metric.on == "map"}
    if not kept:
        raise ZooError(f"These metrics need scanpaths, and '{dataset.name}' has only maps.")
    return kept


def _about_data(conditions: Conditions) -> list[str]:
    notes = []
    if conditions.thresholded:
        notes.append("The data has no fixations: pixels above half of full scale stand for them.")
    if conditions.simulated:
        notes.append("The viewers in this data are simulated.")
    return notes
