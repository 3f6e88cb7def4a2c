from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from zoo_cli import options
from zoo_cli.command import Reply
from zoo_cli.views import Table, score_table

if TYPE_CHECKING:
    from zoo.evaluation.result import Evaluation


def run(
    scored: Annotated[
        list[str],
        Argument(
            metavar="SCORED...",
            help="Checkpoints, maps:FOLDER, or functions from `zoo list function`.",
        ),
    ],
    data: Annotated[str, Option(metavar="[BRANCH=]PATH", help="A dataset, or 'generated'.")],
    partition: Annotated[
        str | None, Option(metavar="CSV", help="By default the dataset's, or the checkpoint's.")
    ] = None,
    on: Annotated[
        str | None, Option(metavar="test|val|all", help="By default test, or all for folds.")
    ] = None,
    branch: Annotated[
        str | None, Option(help="By default, one that was trained and suits the data.")
    ] = None,
    protocol: options.Protocol = "sound",
    metrics: options.Metrics = None,
    prompts: Annotated[
        Path | None, Option(metavar="YAML", help="Other wordings for the tasks.")
    ] = None,
    neutral: Annotated[
        bool, Option("--neutral", help="Do not use what a branch knows of the dataset.")
    ] = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page too.")] = None,
    tables: Annotated[
        Path | None, Option(metavar="DIR", help="Write images.csv and fixations.csv.")
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE.pdf|svg|png", help="Draw people beside the models.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """Score models on the same images, beside baselines and each other."""
    import zoo

    result = zoo.evaluate(
        scored,
        data,
        partition=partition,
        on=on,
        branch=branch,
        protocol=protocol,
        metrics=options.names(metrics),
        prompts=prompts,
        neutral=neutral,
        report=report,
        tables=tables,
        figure=figure,
        seed=seed,
        device=device,
        precision=precision,
    )
    written = [f"Wrote {path}" for path in (report, tables, figure) if path]
    lines = [*result.circumstances(), *result.notes, *_skipped(result), *written]
    return Reply(result.as_dict(), [*_tables(result), *lines])


def _tables(result: "Evaluation") -> list[Table]:
    from zoo.evaluation.scores import FEWEST_IMAGES

    summary, metrics = result.summary(), result.measured()
    bounded = any(value["low"] is not None for row in summary.values() for value in row.values())
    kind = "and 95% intervals" if bounded else f"only: an interval takes {FEWEST_IMAGES} images"
    labels = [result.label(row) for row in summary]
    tables = [score_table(f"{result.title()}: means {kind}", summary, metrics, labels)]
    if differences := result.differences():
        title = f"Differences from {result.model}, paired by image"
        tables.append(score_table(title, differences, metrics, signed=True))
    if len(tasks := result.by_task()) > 1:
        own = list(summary.get("model", {}))
        means = {task: rows.get("model", {}) for task, rows in tasks.items()}
        lines = [
            [task, *(f"{values[name]['mean']:.3f}" if name in values else "" for name in own)]
            for task, values in means.items()
        ]
        tables.append(Table(f"{result.model} on each task", [["task", *own], *lines], numbers=1))
    return tables


def _skipped(result: "Evaluation") -> list[str]:
    metrics = defaultdict(list)
    for metric, reason in result.skipped().items():
        metrics[reason].append(metric)
    return [f"Skipped {', '.join(names)}: {reason}" for reason, names in metrics.items()]
