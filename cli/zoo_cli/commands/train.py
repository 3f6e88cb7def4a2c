from collections.abc import Iterator
from typing import Annotated, Any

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
    folds: Annotated[
        int | None, Option(min=2, metavar="K", help="Cross-validate by image, in K runs.")
    ] = None,
    seed: options.Seed = 42,
    protocol: options.Protocol = "sound",
    resume: Annotated[bool, Option("--resume", help="Continue the run in -o.")] = False,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Also log to RUN/tensorboard.")
    ] = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> Reply:
    """Train the branches that are given data."""
    import zoo

    result = zoo.train(
        model.choice(),
        data,
        partition,
        out,
        init=init,
        epochs=epochs,
        max_steps=max_steps,
        folds=folds,
        seed=seed,
        protocol=protocol,
        resume=resume,
        tensorboard=tensorboard,
        device=device,
        precision=precision,
    )
    lines = [line for name, branch in result.branches.items() for line in _scores(name, branch)]
    if result.folds:
        lines = [f"Means over {len(result.folds)} folds:", *lines] if lines else []
    data_note = " of generated data with simulated viewers" if result.simulated else ""
    lines.append(
        f"{result.steps:,} steps on {result.samples:,} samples{data_note} in "
        f"{result.train_seconds:.0f} s. The run is in {result.run}"
    )
    return Reply(result.model_dump(), lines)


def _scores(name: str, branch: dict[str, Any]) -> Iterator[str]:
    for metric, value in branch["validation"].items():
        line = f"{name}: validation {metric} {value:.3f}"
        if "gain" not in branch:
            yield f"{line} at step {branch['steps']:,.0f}"
        elif branch["steps"]:
            start, gain = branch["start"][metric], branch["gain"][metric]
            yield f"{line} at step {branch['steps']:,.0f}: {gain:+.3f} over the start's {start:.3f}"
        else:
            yield f"{line}: no gain over the start, so the starting weights are kept"
