from dataclasses import asdict
from typing import Annotated

from typer import Option

from zoo_cli import options
from zoo_cli.command import Reply
from zoo_cli.options import ModelOptions
from zoo_cli.views import Table


def run(
    model: ModelOptions,
    data: options.Data = None,
    partition: options.Partitions = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each variant.")] = 3,
    variants: Annotated[
        str | None, Option(metavar="A,B", help="Only these; the first is the base.")
    ] = None,
    metrics: options.Metrics = None,
    out: options.Out = None,
    init: options.Init = None,
    epochs: options.Epochs = None,
    max_steps: options.MaxSteps = None,
    protocol: options.Protocol = "sound",
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """Train and compare a preset's variants. Repeat the command to resume."""
    import zoo

    result = zoo.ablate(
        model.choice(),
        data,
        partition=partition,
        out=out,
        seeds=seeds,
        variants=options.names(variants),
        metrics=options.names(metrics),
        init=init,
        epochs=epochs,
        max_steps=max_steps,
        protocol=protocol,
        device=device,
        precision=precision,
    )
    title = f"Branch {result.branch}, protocol {protocol}, seeds {seeds}: 95% intervals"
    wrote = f"Wrote ablation.csv and ablation.md in {result.out}"
    return Reply(asdict(result), [Table(title, result.table(), numbers=1), *result.notes, wrote])
