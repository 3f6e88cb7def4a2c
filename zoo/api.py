"""What `import zoo` offers.

Wherever a `model` is named, keywords change it as the command line's options do: `backbone`,
`task_encoder`, `fusion`, `decoder`, `split`, `flags=["no-task"]`, `settings={"train.lr": 3e-4}`.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zoo.checkpoints.locate import open_checkpoint
from zoo.config.presets import Choice
from zoo.config.settings import Settings
from zoo.model.network import Model
from zoo.prediction.predictor import Predictor
from zoo.registry import catalog
from zoo.runtime.compute import Compute

if TYPE_CHECKING:
    from zoo.data.sources import DataPaths
    from zoo.experiments.comparison import Ablation
    from zoo.model.costs import Costs
    from zoo.training.progress import Result

log = logging.getLogger("zoo")


def build(
    model: str | Path | Choice,
    pretrained: bool = True,
    *,
    backbone: str | None = None,
    task_encoder: str | None = None,
    fusion: str | None = None,
    decoder: str | None = None,
    split: str | None = None,
    flags: Sequence[str] = (),
    settings: Settings | None = None,
) -> Model:
    """A new `torch.nn.Module` to train, whose heads are untrained.

    `pretrained` loads the weights that its backbone and task encoder name. For a trained model,
    use `load`.
    """
    choice = Choice.of(model, flags, settings, backbone, task_encoder, fusion, decoder, split)
    if pretrained and choice.model in catalog().names("weights"):
        log.warning(
            'zoo.build("%s") has untrained heads. The trained model is zoo.load("%s").',
            *(choice.model, choice.model),
        )
    return Model(choice.spec(), pretrained)


def load(checkpoint: str | Path, device: str | None = None, precision: str = "auto") -> Predictor:
    """A run, a checkpoint folder, a registered name or `hf:OWNER/NAME`, ready to predict."""
    compute = Compute.choose(device, precision)
    return Predictor(open_checkpoint(checkpoint), compute)


def flops(
    model: str | Path | Choice,
    branch: str | None = None,
    *,
    backbone: str | None = None,
    task_encoder: str | None = None,
    fusion: str | None = None,
    decoder: str | None = None,
    split: str | None = None,
    flags: Sequence[str] = (),
    settings: Settings | None = None,
) -> "Costs":
    """Parameters and multiply-accumulates for one image, one task and one fixation step."""
    from zoo.model.costs import count

    return count(
        Choice.of(model, flags, settings, backbone, task_encoder, fusion, decoder, split).spec(),
        branch,
    )


def train(
    model: str | Path | Choice,
    data: "DataPaths" = None,
    partition: "DataPaths" = None,
    out: str | Path | None = None,
    *,
    init: str | Path | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    folds: int | None = None,
    seed: int = 42,
    protocol: str = "sound",
    resume: bool = False,
    tensorboard: bool = False,
    device: str | None = None,
    precision: str = "auto",
    backbone: str | None = None,
    task_encoder: str | None = None,
    fusion: str | None = None,
    decoder: str | None = None,
    split: str | None = None,
    flags: Sequence[str] = (),
    settings: Settings | None = None,
) -> "Result":
    """Train the branches that are given `data`: a path, or for each branch a path or a list."""
    from zoo.experiments.folds import train_folds
    from zoo.training.request import Request
    from zoo.training.running import RunOptions, train_run

    choice = Choice.of(
        model, flags, settings, backbone, task_encoder, fusion, decoder, split, epochs, max_steps
    )
    request = Request(choice, data, partition, init, seed, protocol)
    options, folder = RunOptions(resume, device, precision, tensorboard), Path(out) if out else None
    if folds is None:
        return train_run(request, folder, options)
    return train_folds(request, folds, folder, options)


def ablate(
    model: str | Path | Choice,
    data: "DataPaths" = None,
    *,
    partition: "DataPaths" = None,
    out: str | Path | None = None,
    seeds: int = 3,
    variants: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    init: str | Path | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    protocol: str = "sound",
    device: str | None = None,
    precision: str = "auto",
    backbone: str | None = None,
    task_encoder: str | None = None,
    fusion: str | None = None,
    decoder: str | None = None,
    split: str | None = None,
    flags: Sequence[str] = (),
    settings: Settings | None = None,
) -> "Ablation":
    """Train a preset's variants, and compare them on the test part. Calling it again resumes."""
    from zoo.experiments.ablation import FIRST_SEED, run_ablation
    from zoo.training.request import Request
    from zoo.training.running import RunOptions

    choice = Choice.of(
        model, flags, settings, backbone, task_encoder, fusion, decoder, split, epochs, max_steps
    )
    request = Request(choice, data, partition, init, FIRST_SEED, protocol)
    options = RunOptions(resume=True, device=device, precision=precision, slim=True)
    return run_ablation(request, variants, seeds, metrics, Path(out) if out else None, options)
