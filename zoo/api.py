"""What `import zoo` offers.

Wherever a `model` is named, keywords change it as the command line's options do: `backbone`,
`task_encoder`, `fusion`, `decoder`, `split`, `flags=["no-task"]`, `settings={"train.lr": 3e-4}`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.checkpoints.locate import open_checkpoint
from zoo.config.presets import Choice
from zoo.model.network import Model
from zoo.prediction.predictor import Predictor
from zoo.runtime.compute import Compute

if TYPE_CHECKING:
    from zoo.data.sources import DataPaths
    from zoo.experiments.comparison import Ablation
    from zoo.model.costs import Costs
    from zoo.training.progress import Result


def build(model: str | Choice, pretrained: bool = True, **changes: Any) -> Model:
    """A `torch.nn.Module`, with the pretrained weights that its parts name."""
    return Model(Choice.of(model, **changes).spec(), pretrained)


def load(checkpoint: str | Path, device: str | None = None, precision: str = "auto") -> Predictor:
    """A run, a checkpoint folder, a registered name or `hf:OWNER/NAME`, ready to predict."""
    compute = Compute.choose(device, precision)
    return Predictor(open_checkpoint(checkpoint), compute)


def flops(model: str | Choice, branch: str | None = None, **changes: Any) -> "Costs":
    """Parameters and multiply-accumulates for one image, one task and one fixation step."""
    from zoo.model.costs import count

    return count(Choice.of(model, **changes).spec(), branch)


def train(
    model: str | Choice,
    data: "DataPaths" = None,
    partition: "DataPaths" = None,
    out: str | Path | None = None,
    *,
    init: str | Path | None = None,
    seed: int = 42,
    protocol: str = "sound",
    resume: bool = False,
    device: str | None = None,
    precision: str = "auto",
    **changes: Any,
) -> "Result":
    """Train the branches that are given `data`: a path, or a mapping from branches to paths."""
    from zoo.training.inputs import read_inputs
    from zoo.training.plan import generated_data, make_plan
    from zoo.training.running import run_plan

    spec = Choice.of(model, **changes).spec(quick=not data)
    start = open_checkpoint(init) if init else None
    inputs = read_inputs(spec, data or generated_data(spec, start), partition, protocol)
    planned = make_plan(spec, inputs, start, seed, protocol)
    return run_plan(planned, Path(out) if out else None, resume, device, precision)


def ablate(model: str | Choice, data: "DataPaths", **options: Any) -> "Ablation":
    """Train and compare a preset's variants. See `zoo.experiments.ablation.ablate`."""
    from zoo.experiments.ablation import ablate

    return ablate(Choice.of(model), data, **options)
