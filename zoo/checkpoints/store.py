"""The checkpoint format: a folder with `model.safetensors`, `config.json` and a model card."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

from zoo.config.parts import create
from zoo.config.spec import Record, Spec, parse
from zoo.data.priors import Prior
from zoo.errors import ZooError
from zoo.io.documents import read_json
from zoo.io.files import is_local, write_bytes, write_text
from zoo.io.tensors import fingerprint, load_exactly, read_safetensors, serialize
from zoo.model.network import Model
from zoo.registry import catalog

FORMAT = 1
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


class Training(Record):
    """How one branch came by its weights."""

    dataset: str
    credit: str = ""
    simulated: bool = False
    protocol: str = "sound"
    seed: int | None = None
    steps: int = 0
    seconds: float = 0.0
    validation: dict[str, float] = Field(default_factory=dict)
    scores: dict[str, dict[str, dict[str, float]]] = Field(default_factory=dict)  # Test part.
    scored_on: str = ""
    gmacs: float | None = None
    earlier: tuple[str, ...] = ()  # The data of the checkpoints that this one was tuned from.
    link: str  # How logits become a density.
    stops: bool  # Whether it has a stop output, and that was trained.
    median_length: int  # New fixations in a training scanpath.
    prior_tasks: tuple[str, ...] = ()
    parts: dict[str, str] = Field(default_factory=dict)

    @property
    def fixed_length(self) -> int | None:
        return None if self.stops else self.median_length


class Omitted(Record):
    """The frozen weights that a slim checkpoint fetches."""

    weights: str
    xxh3_128: str


class Config(Record):
    format: int
    versions: dict[str, str]
    spec: Spec
    providers: dict[str, str]  # The package that each part came from.
    omitted: Omitted | None
    branches: dict[str, Training]
    trained_images: tuple[str, ...]


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    branches: dict[str, Training]
    priors: dict[str, Prior] = field(default_factory=dict)
    trained_images: frozenset[str] = frozenset()  # Content hashes, over all branches.


def can_be_slim(model: Model) -> bool:
    weights = model.spec.backbone.options.get("weights") or "none"
    fetched = weights != "none" and not is_local(weights) and not Path(weights).exists()
    return fetched and bool(model.fixed_tensors())


def save(
    checkpoint: Checkpoint,
    folder: Path,
    slim: bool = False,
    weights: Mapping[str, Tensor] | None = None,
) -> None:
    """Write into a draft folder. `weights` stand in for those that the model holds now."""
    from zoo.checkpoints.card import model_card

    model, omitted = checkpoint.model, None
    tensors = {name: (weights or {}).get(name, x) for name, x in model.state_dict().items()}
    if slim:
        fixed = {name: tensors.pop(name) for name in model.fixed_tensors()}
        omitted = Omitted(
            weights=model.spec.backbone.options["weights"], xxh3_128=fingerprint(fixed)
        )
    branches = dict(checkpoint.branches)
    for name, prior in checkpoint.priors.items():
        tensors[f"priors.{name}"] = torch.stack([torch.tensor(g) for g in prior.grids.values()])
        branches[name] = branches[name].model_copy(update={"prior_tasks": tuple(prior.grids)})
    used = [("sharing", model.spec.split), *((kind, p.part) for kind, p in model.spec.parts())]
    config = Config(
        format=FORMAT,
        versions={package: version(package) for package in ("attention-zoo", "torch")},
        spec=model.spec,
        providers={f"{kind} {name}": catalog().get(kind, name).owner for kind, name in used},
        omitted=omitted,
        branches=branches,
        trained_images=tuple(sorted(checkpoint.trained_images)),
    )
    write_bytes(folder / WEIGHTS, serialize(tensors))
    write_text(folder / CONFIG, config.model_dump_json(indent=1) + "\n")
    write_text(folder / CARD, model_card(config, model))


def read_config(folder: Path) -> Config:
    data = read_json(folder / CONFIG)
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise ZooError(f"{folder / CONFIG} does not describe a checkpoint of this zoo.")
    if data["format"] > FORMAT:
        raise ZooError(
            f"{folder} has format {data['format']}, and this release reads up to {FORMAT}. "
            "Upgrade attention-zoo."
        )
    config = parse(Config, data, str(folder / CONFIG))
    for part, package in config.providers.items():
        kind, _, name = part.partition(" ")
        if name not in catalog().names(kind):
            state = catalog().failures.get(package)
            fix = f"which failed to load: {state}" if state else "which is not installed."
            raise ZooError(f"{folder} needs the {kind} '{name}' of the package {package}, {fix}")
    if config.branches.keys() != config.spec.branches.keys():
        raise ZooError(f"{folder / CONFIG} is damaged: its branches do not match its spec.")
    return config


def load(folder: Path) -> Checkpoint:
    config, tensors = read_config(folder), read_safetensors(folder / WEIGHTS)
    with torch.random.fork_rng(devices=[]):
        backbone = create("backbone", config.spec.backbone)
        if config.omitted:
            backbone.load_pretrained()
        model = Model(config.spec, backbone=backbone)
    if config.omitted:
        tensors |= (fixed := model.fixed_tensors())
        if fingerprint(fixed) != config.omitted.xxh3_128:
            raise ZooError(
                f"{folder} was trained on other weights than '{config.omitted.weights}' holds now."
            )
    priors = {}
    for name, training in config.branches.items():
        grids = tensors.pop(f"priors.{name}", torch.empty(0)).clone().numpy()
        if len(grids) != len(training.prior_tasks):
            raise ZooError(f"{folder / WEIGHTS} does not belong with its {CONFIG}.")
        if len(grids):
            priors[name] = Prior(dict(zip(training.prior_tasks, grids, strict=True)))
    load_exactly(model, tensors, folder)
    return Checkpoint(model.eval(), config.branches, priors, frozenset(config.trained_images))
