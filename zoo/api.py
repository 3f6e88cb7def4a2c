"""What `import zoo` offers.

Wherever a `model` is named, keywords change it as the command line's options do: `backbone`,
`task_encoder`, `fusion`, `decoder`, `split`, `flags=["no-task"]`, `settings={"train.lr": 3e-4}`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.checkpoints.locate import open_checkpoint
from zoo.compute import Compute
from zoo.model import Model
from zoo.predictor import Predictor
from zoo.presets import Choice

if TYPE_CHECKING:
    from zoo.costs import Costs
    from zoo.data.sources import Sources
    from zoo.evaluation.comparison import Ablation
    from zoo.evaluation.scores import Evaluation
    from zoo.training.run import Result


def build(model: str | Choice, pretrained: bool = True, **changes: Any) -> Model:
    """A `torch.nn.Module`, with the pretrained weights that its parts name."""
    return Model(Choice.of(model, **changes).spec(), pretrained)


def load(checkpoint: str | Path, device: str | None = None, precision: str = "auto") -> Predictor:
    """A run, a checkpoint folder, a registered name or `hf:OWNER/NAME`, ready to predict."""
    compute = Compute.choose(device, precision)
    return Predictor(open_checkpoint(checkpoint), compute)


def flops(model: str | Choice, branch: str | None = None, **changes: Any) -> "Costs":
    """Parameters and multiply-accumulates for one image, one task and one fixation step."""
    from zoo.costs import count

    return count(Choice.of(model, **changes).spec(), branch)


def train(
    model: str | Choice,
    data: "Sources" = None,
    partition: "Sources" = None,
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
    from zoo.training.plan import plan
    from zoo.training.trainer import carry_out

    planned = plan(Choice.of(model, **changes), data, partition, init, seed, protocol)
    return carry_out(planned, Path(out) if out else None, resume, device, precision)


def evaluate(checkpoint: str | Path, data: str | Path, **options: Any) -> "Evaluation":
    """Score a checkpoint beside its baselines. See `zoo.evaluation.evaluate.evaluate`."""
    from zoo.evaluation.evaluate import evaluate

    return evaluate(open_checkpoint(checkpoint), data, **options)


def ablate(model: str | Choice, data: "Sources", **options: Any) -> "Ablation":
    """Train and compare a preset's variants. See `zoo.ablation.ablate`."""
    from zoo.ablation import ablate

    return ablate(Choice.of(model), data, **options)


def publish(checkpoint: str | Path, out: str | Path | None = None, **options: Any) -> str:
    """Write a checkpoint for others to load. See `zoo.checkpoints.publishing.publish`."""
    from zoo.checkpoints.publishing import publish

    return publish(open_checkpoint(checkpoint), Path(out) if out else None, **options)
