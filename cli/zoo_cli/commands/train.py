from typing import Annotated

from typer import Option

from zoo_cli import options
from zoo_cli.command import Reply
from zoo_cli.options import ModelOptions


def run(
    model: ModelOptions,
    data: options.Data = None,
    partition: options.Partitions = None,
    out: options.Out = None,
    init: options.Init = None,
    epochs: options.Epochs = None,
    max_steps: options.MaxSteps = None,
    seed: options.Seed = 42,
    protocol: options.Protocol = "sound",
    resume: Annotated[bool, Option("--resume", help="Continue the run in -o.")] = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """Train the branches that are given data."""
    import zoo

    result = zoo.train(
        model.choice(epochs=epochs, max_steps=max_steps),
        data,
        partition,
        out,
        init=init,
        seed=seed,
        protocol=protocol,
        resume=resume,
        device=device,
        precision=precision,
    )
    lines = [
        f"{name}: validation {metric} {value:.3f} at step {branch['steps']:,}"
        for name, branch in result.branches.items()
        for metric, value in branch["validation"].items()
    ]
    data_note = " of generated data with simulated viewers" if result.simulated else ""
    lines.append(
        f"{result.steps:,} steps on {result.samples:,} samples{data_note} in "
        f"{result.train_seconds:.0f} s. The run is in {result.run}"
    )
    return Reply(result.model_dump(), lines)
