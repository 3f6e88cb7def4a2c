from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from zoo_cli import options
from zoo_cli.command import Reply


def run(
    checkpoint: options.Checkpoint,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE.onnx")],
    branch: options.Branch = None,
    task: Annotated[str | None, Option(metavar="TEXT", help="The task to build in.")] = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="Predict as for a dataset that it knows.")
    ] = None,
    any_task: Annotated[
        bool, Option("--any-task", help="Take a task unlike those that it knows.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier outputs.")] = False,
) -> Reply:
    """Write a branch as ONNX, and check it against the model."""
    from zoo.publishing.export import export

    done = export(
        checkpoint,
        out,
        branch=branch,
        task=task,
        dataset=dataset,
        any_task=any_task,
        overwrite=overwrite,
    )
    line = (
        f"Wrote {' and '.join(done.files)}: the branch {done.branch}, for '{done.task}'. Under "
        f"onnxruntime the outputs are within {done.difference:.1g} of the model's."
    )
    return Reply(asdict(done), [line])
