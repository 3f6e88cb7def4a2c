"""Writing a checkpoint for other people, and making sure that it works for them."""

import copy
import dataclasses
import tempfile
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from zoo.checkpoints.locate import open_checkpoint
from zoo.checkpoints.records import NEUTRAL_ROW, Checkpoint, Scores
from zoo.checkpoints.store import can_be_slim, load, save
from zoo.config.spec import BRANCH_PARTS, Part, Spec
from zoo.data.sources import DataPaths, paths_by_branch
from zoo.errors import ZooError
from zoo.evaluation.evaluate import evaluate
from zoo.evaluation.result import FIRST_ROW
from zoo.io.files import is_local, new_folder, refuse_taken
from zoo.model.costs import count
from zoo.prediction.predictor import Predictor
from zoo.publishing.hub import repository_name, upload
from zoo.runtime.compute import Compute


def publish(
    checkpoint: str | Path | Checkpoint,
    out: str | Path | None = None,
    *,
    hub: str | None = None,
    slim: bool = False,
    private: bool = False,
    data: DataPaths = None,
    overwrite: bool = False,
) -> str:
    """Publish to the folder `out` or the repository `hub`, and return the name that loads it.

    With `data`, the card gets each branch's scores on the test part of each of its datasets.
    Without `private`, a new repository gets its owner's default, and an old one stays as it is.
    """
    if (not out) == (hub is None):
        raise ZooError("Name one destination: -o DIR or --hub OWNER/NAME.")
    hub = None if hub is None else repository_name(hub)
    checkpoint, out = open_checkpoint(checkpoint), Path(out) if out else None
    if slim and not can_be_slim(checkpoint.model):
        raise ZooError("Only frozen weights from the hub can be left out. Publish without --slim.")
    if out is not None:
        refuse_taken(out)
    public = _with_scores(_without_paths(checkpoint), data)
    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch, "checkpoint")
        with new_folder(folder) as draft:
            save(public, draft, slim)
            _compare(checkpoint, load(draft))
        if hub is not None:
            upload(folder, hub, private, overwrite)
    return str(out) if out else f"hf:{hub}"


def _without_paths(checkpoint: Checkpoint) -> Checkpoint:
    """A local file or folder in the spec keeps only its name."""

    def short(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: short(item) for key, item in value.items()}
        if isinstance(value, list):
            return [short(item) for item in value]
        return f"./{PureWindowsPath(value).name}" if is_local(value) else value

    def parts(section: Any, kinds: tuple[str, ...]) -> dict[str, Part]:
        return {kind: Part(**short(getattr(section, kind).model_dump())) for kind in kinds}

    spec: Spec = checkpoint.model.spec
    branches = {n: b.model_copy(update=parts(b, BRANCH_PARTS)) for n, b in spec.branches.items()}
    model = copy.copy(checkpoint.model)
    model.spec = spec.model_copy(update={"branches": branches, **parts(spec, ("backbone",))})
    return dataclasses.replace(checkpoint, model=model)


def _with_scores(checkpoint: Checkpoint, data: DataPaths) -> Checkpoint:
    spec, branches = checkpoint.model.spec, {}
    paths = paths_by_branch(data, spec)
    for name, training in checkpoint.branches.items():
        scored = [_scores(checkpoint, name, path) for path in dict.fromkeys(paths.get(name, ()))]
        if len(dict(scored)) < len(scored):
            raise ZooError(f"Two datasets for the branch '{name}' have one name. Rename a folder.")
        gmacs = round(count(spec, name).total.gmacs, 3)
        facts = {"gmacs": gmacs, "scores": training.scores | dict(scored)}
        branches[name] = training.model_copy(update=facts)
    return dataclasses.replace(checkpoint, branches=branches)


def _scores(checkpoint: Checkpoint, branch: str, path: str) -> tuple[str, Scores]:
    """With the dataset's name. A branch that knows this dataset is also scored as if it did not."""
    protocol = checkpoint.branches[branch].protocol
    result = evaluate(checkpoint, path, branch=branch, protocol=protocol)
    rows, setting = result.summary(), result.scored[0].setting
    if setting:
        neutral = evaluate(
            checkpoint, path, branch=branch, protocol=protocol, neutral=True, baselines=False
        )
        rows = {FIRST_ROW: rows[FIRST_ROW], NEUTRAL_ROW: neutral.summary()[FIRST_ROW]} | rows
    return result.dataset, Scores(
        rows=rows,
        on=result.conditions.on,
        images=len({case.stimulus.name for case in result.cases}),
        setting=setting,
        notes=tuple(result.notes),
    )


def _compare(original: Checkpoint, reloaded: Checkpoint) -> None:
    image = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    models = [Predictor(each, Compute.choose("cpu", "fp32")) for each in (original, reloaded)]
    for name, branch in original.model.spec.branches.items():
        for task in branch.tasks[:8]:
            before, after = (m.predict(image, task, name, [(80, 60), (20, 30)]) for m in models)
            if not np.allclose(before.logits, after.logits, atol=1e-4) or not np.isclose(
                before.stop or 0, after.stop or 0, atol=1e-4
            ):
                raise ZooError(
                    f"Nothing was published: reloaded, the branch '{name}' predicts differently. "
                    "Does one of its parts keep state outside its parameters and buffers?"
                )
