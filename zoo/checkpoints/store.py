"""The checkpoint format: a folder with `model.safetensors`, `config.json` and a model card."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import torch
from torch import Tensor

from zoo.checkpoints.card import model_card
from zoo.checkpoints.migrations import migrated
from zoo.checkpoints.records import Checkpoint, Config, Omitted, Source
from zoo.config.parts import create
from zoo.config.record import parse
from zoo.data.identity import ImageSet
from zoo.errors import ZooError, brief
from zoo.io.documents import read_json
from zoo.io.files import is_local, write_bytes, write_text
from zoo.io.tensors import fingerprint, load_exactly, read_safetensors, serialize
from zoo.model.network import Model
from zoo.registry import catalog

FORMAT = 2
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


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
    model, omitted = checkpoint.model, None
    tensors = {name: (weights or {}).get(name, x) for name, x in model.state_dict().items()}
    if slim:
        fixed = {name: tensors.pop(name) for name in model.fixed_tensors()}
        omitted = Omitted(
            weights=model.spec.backbone.options["weights"], xxh3_128=fingerprint(fixed)
        )
    used = [("sharing", model.spec.split), *((kind, p.part) for kind, p in model.spec.parts())]
    config = Config(
        format=FORMAT,
        versions={package: version(package) for package in ("attention-zoo", "torch")},
        spec=model.spec,
        providers={f"{kind} {name}": catalog().get(kind, name).owner for kind, name in used},
        omitted=omitted,
        branches=checkpoint.branches,
        trained_images=dict(sorted(checkpoint.trained.hashes.items())),
        validated_images=dict(sorted(checkpoint.validated.hashes.items())),
    )
    write_bytes(folder / WEIGHTS, serialize(tensors))
    write_text(folder / CONFIG, _compact_json(config))
    write_text(folder / CARD, model_card(config, model))


def _compact_json(config: Config) -> str:
    """Each image's hash stands once, and each table of images is one line."""
    seen = config.validated_images | config.trained_images

    def unseen(source: Source) -> dict[str, str]:
        return {digest: code for digest, code in source.hashes.items() if seen.get(digest) != code}

    branches = {name: training.with_hashes(unseen) for name, training in config.branches.items()}
    text = config.model_copy(update={"branches": branches}).model_dump_json(indent=1)
    return re.sub(r'\n *(?="[0-9a-f]{20})', "", text) + "\n"


def _with_all_hashes(config: Config) -> Config:
    seen = config.validated_images | config.trained_images

    def every(source: Source) -> dict[str, str]:
        return {digest: seen[digest] for digest in source.digests if digest in seen} | source.hashes

    branches = {name: training.with_hashes(every) for name, training in config.branches.items()}
    return config.model_copy(update={"branches": branches})


def read_config(folder: Path) -> Config:
    data = read_json(folder / CONFIG)
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise ZooError(f"{folder / CONFIG} does not describe a checkpoint of this zoo.")
    if data["format"] > FORMAT:
        raise ZooError(
            f"{folder} has format {data['format']}, and this release reads up to {FORMAT}. "
            "Upgrade attention-zoo."
        )
    try:
        data = migrated(data)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ZooError(f"{folder / CONFIG} is damaged: {brief(error)}") from error
    config = parse(Config, data, str(folder / CONFIG))
    for part, package in config.providers.items():
        _require(part, package, folder)
    named = {config.spec.default_branch, *config.spec.branches}
    if config.branches.keys() != named or named != config.spec.branches.keys():
        raise ZooError(f"{folder / CONFIG} is damaged: its branches do not match its spec.")
    return _with_all_hashes(config)


def _require(part: str, package: str, folder: Path) -> None:
    kind, _, name = part.partition(" ")
    try:
        catalog().get(kind, name)
    except (ZooError, KeyError) as error:
        if (kind, name) in catalog().conflicts():
            raise
        state = catalog().failures.get(package)
        fix = f"which failed to load: {state}" if state else "which is not installed."
        raise ZooError(
            f"{folder} needs the {kind} '{name}' of the package {package}, {fix}"
        ) from error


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
    # Format 1 kept a baseline for scores among the weights. It is now made from the scored data.
    load_exactly(model, {n: x for n, x in tensors.items() if not n.startswith("priors.")}, folder)
    seen = ImageSet(config.trained_images), ImageSet(config.validated_images)
    return Checkpoint(model.eval(), config.branches, *seen)
