"""`zoo export`: one branch and task as ONNX, for use without torch."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from zoo.checkpoints.locate import open_checkpoint
from zoo.errors import ZooError
from zoo.io.files import refuse_taken, write_bytes
from zoo.prediction.module import DensityModule
from zoo.prediction.predictor import Predictor
from zoo.publishing.graphs import Encoding, FixedTask, Step
from zoo.publishing.onnx_files import difference, require_onnx, traced
from zoo.publishing.resizing import add_resizing, without_resizing
from zoo.runtime.compute import Compute

# The batch, height and width that are traced, and the others that the file is then tried on.
TRACED, TRIED = (2, 300, 420), ((1, 600, 800), (3, 333, 190))
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Exported:
    files: list[str]  # The second, if the branch uses history, is the step graph.
    branch: str
    task: str
    difference: float  # The largest that was found between the files' outputs and the model's.


@dataclass(frozen=True)
class Graph:
    """An ONNX model, the module that it must equal, and inputs to try both on."""

    proto: Any
    module: torch.nn.Module
    trials: Sequence[Sequence[Tensor]]

    def serialized(self, notes: Mapping[str, str]) -> bytes:
        for key, value in notes.items():
            self.proto.metadata_props.add(key=key, value=value)
        return self.proto.SerializeToString()


def export(
    checkpoint: str | Path,
    out: str | Path,
    *,
    branch: str | None = None,
    task: str | None = None,
    dataset: str | None = None,
    any_task: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write `out`, and for a branch that uses history NAME.step.onnx, if they match the model."""
    out = Path(out)
    if out.suffix != ".onnx" or out.is_dir():
        raise ZooError(f"The output must be a file whose name ends in .onnx, not {out}.")
    require_onnx()
    model = Predictor(open_checkpoint(checkpoint), Compute.choose("cpu", "fp32"))
    branch = model.spec.branch_name(branch)
    density = model.as_module(task, branch, dataset=dataset, any_task=any_task)
    tail = density.model.branch()
    steps = tail.fusion.memory > 0
    paths = [out, out.with_suffix(".step.onnx")] if steps else [out]
    if not overwrite:
        for path in paths:
            refuse_taken(path)
    tail.task_encoder = FixedTask(tail.task_encoder, density.task)
    trained = model.checkpoint.branches[branch].outputs
    log.info("Exporting and checking %s", out)
    graphs = [_image_graph(density)]
    if steps:
        graphs.append(_step_graph(density, trained))
    notes = {
        "model": model.spec.name,
        "branch": branch,
        "task": density.task,
        "weights": model.checkpoint.weights_hash,
    }
    contents = [graph.serialized(notes) for graph in graphs]
    gaps = [
        difference(content, graph.module, inputs)
        for content, graph in zip(contents, graphs, strict=True)
        for inputs in graph.trials
    ]
    for path, content in zip(paths, contents, strict=True):
        write_bytes(path, content)
    return Exported([str(path) for path in paths], branch, density.task, max(gaps))


def _noise(*shape: int) -> Tensor:
    return torch.rand(shape, generator=torch.Generator().manual_seed(sum(shape)))


def _images(batch: int, height: int, width: int) -> Tensor:
    """Blobs with some grain, so that both the model and the resizing have something to work on."""
    blobs = functional.interpolate(_noise(batch, 3, 6, 8), (height, width), mode="bilinear")
    return 0.8 * blobs + 0.2 * _noise(batch, 3, height, width)


def _encoded_names(count: int) -> list[str]:
    return [f"encoded_{index}" for index in range(count)]


@torch.no_grad()
def _image_graph(density: DensityModule) -> Graph:
    module, core = (
        Encoding(each) if density.model.branch().fusion.memory else each
        for each in (density, without_resizing(density))
    )
    example = density.resized(_images(*TRACED))
    encoded = _encoded_names(len(module(example[:1])) - 1) if isinstance(module, Encoding) else []
    sides = {2: "rows", 3: "columns"} if density.model.spec.input.keep_aspect else {}
    proto = traced(core, {"resized": example}, [{0: "batch", **sides}], ["log_density", *encoded])
    add_resizing(proto.graph, density.model)
    return Graph(proto, module, [[_images(*shape)] for shape in TRIED])


@torch.no_grad()
def _step_graph(density: DensityModule, trained: Sequence[str]) -> Graph:
    encoding, branch = Encoding(density), density.model.branch()
    image = _images(1, *TRACED[1:])
    prepared = encoding.prepared(image)
    named = branch(prepared, density.states(image)).named
    outputs = [name for name in named if name in trained or name not in branch.output_losses]
    step = Step(density, prepared, outputs)
    example, other = encoding(image)[1:], encoding(_images(1, *TRIED[1][1:]))[1:]
    free = [
        {axis: torch.export.Dim.AUTO for axis, size in enumerate(x.shape) if size != y.shape[axis]}
        for x, y in zip(example, other, strict=True)
    ]
    encoded = dict(zip(_encoded_names(len(example)), example, strict=True))
    inputs = {"history": _noise(3, 4, 2), **encoded}
    proto = traced(step, inputs, [{0: "paths", 1: "fixations"}, *free], ["log_density", *outputs])
    trials = [[_noise(1, 1, 2), *example], [_noise(5, branch.fusion.memory + 2, 2), *other]]
    return Graph(proto, step, trials)
