from pathlib import Path
from typing import Annotated

from typer import Option

from zoo_cli import options
from zoo_cli.command import Reply
from zoo_cli.views import Table, score_table


def run(
    checkpoint: options.Checkpoint,
    data: Annotated[str, Option(metavar="[BRANCH=]PATH", help="A dataset, or 'generated'.")],
    partition: Annotated[
        str | None, Option(metavar="CSV", help="By default, the checkpoint's.")
    ] = None,
    on: Annotated[str | None, Option(metavar="test|val|all", help="By default, test.")] = None,
    branch: options.Branch = None,
    protocol: options.Protocol = "sound",
    metrics: options.Metrics = None,
    prompts: Annotated[
        Path | None, Option(metavar="YAML", help="Other wordings for the tasks.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page too.")] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """Score a checkpoint beside its baselines."""
    import zoo

    result = zoo.evaluate(
        checkpoint,
        data,
        partition=partition,
        on=on,
        branch=branch,
        protocol=protocol,
        metrics=options.names(metrics),
        prompts=prompts,
        report=report,
        seed=seed,
        device=device,
        precision=precision,
    )
    document = result.as_dict()
    title = (
        f"{result.model}, branch {result.branch}, on {document['images']} images of "
        f"{result.dataset} ({result.on}), protocol {result.protocol}: means and 95% intervals"
    )
    views: list[Table | str] = [score_table(title, document["scores"])]
    if len(tasks := document["tasks"]) > 1:
        scored = list(document["scores"].get("model", {}))
        means = {
            t: {m: f"{v['mean']:.3f}" for m, v in r.get("model", {}).items()}
            for t, r in tasks.items()
        }
        rows = [[task, *(values.get(m, "") for m in scored)] for task, values in means.items()]
        views.append(Table("The model on each task", [["task", *scored], *rows], numbers=1))
    views += [*result.notes, *(f"Skipped {m}: {why}" for m, why in document["skipped"].items())]
    return Reply(document, [*views, f"Wrote {report}"] if report else views)
