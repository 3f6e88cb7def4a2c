"""Cross-validation by image: K ordinary runs, each of which holds one fold out as its test part."""

import contextlib
import hashlib
import json
import logging
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.data.partition import Partition
from zoo.errors import ZooError
from zoo.evaluation.trained import FOLDS
from zoo.io.documents import read_json
from zoo.io.files import write_text
from zoo.runtime.processes import join
from zoo.training.inputs import Inputs, Partitioned
from zoo.training.jobs import united
from zoo.training.progress import Result
from zoo.training.request import Request
from zoo.training.run import Run, locked, refuse_foreign
from zoo.training.running import RunOptions, choose_folder, run_plan

VALIDATION_SHARE = 0.15  # Of all the images, taken from those that a fold's run may see.
log = logging.getLogger("zoo")


def train_folds(request: Request, folds: int, out: Path | None, options: RunOptions) -> Result:
    if folds < 2:
        raise ZooError("--folds must be 2 or more.")
    if request.partition:
        raise ZooError("--folds makes its own partitions of all the images. Leave --partition out.")
    processes, _ = join(options.device, options.precision)
    folder = choose_folder(out, f"{request.choice.spec().name}-folds", options)
    _check(folder, folds, options.resume)
    runs = [Run(folder / f"fold-{number}") for number in range(1, folds + 1)]
    spec = request.spec(runs[0].identity())
    inputs = request.inputs(spec, parted=False)
    plans = [request.plan(spec, own, runs[0]) for own in _fold_inputs(inputs, folds)]
    processes.gather([])  # Every process has read the folder before the leader writes to it.
    results = []
    with locked(folder) if processes.leads else contextlib.nullcontext():
        if processes.leads:
            _check(folder, folds, options.resume)
            write_text(folder / FOLDS, json.dumps({"folds": folds}))
        for number, (run, plan) in enumerate(zip(runs, plans, strict=True), 1):
            log.info("Fold %d of %d", number, folds)
            results.append(run_plan(plan, run.folder, options))
    return _pooled(folder, results)


def _fold_inputs(inputs: Inputs, folds: int) -> list[Inputs]:
    """The datasets with each fold's parts. Copies of a picture, in any of them, share a fold."""
    datasets = [given for branch in inputs.values() for given in branch]
    groups = united(given.images for given in datasets).groups
    picture = {digest: min(group) for group in groups for digest in group}
    fold_of: dict[str, int] = {}
    for given in datasets:
        own = _shuffled(given, picture)
        if len(own) < folds:
            name = given.dataset.name
            raise ZooError(f"'{name}' has {len(own)} different images: too few for {folds} folds.")
        for key in own:
            fold_of.setdefault(key, len(fold_of) % folds)

    def parted(given: Partitioned, fold: int) -> Partitioned:
        own = _shuffled(given, picture)
        seen = [key for key in own if fold_of[key] != fold]
        seen.sort(key=lambda key: (fold_of[key] - fold) % folds)
        validating = seen[: min(max(1, round(VALIDATION_SHARE * len(own))), len(seen) - 1)]
        parts = dict.fromkeys(seen, "train") | dict.fromkeys(validating, "val")
        by_digest = {digest: parts.get(picture[digest], "test") for digest in given.images.hashes}
        return replace(given, partition=Partition(by_digest))

    return [
        {branch: [parted(given, fold) for given in own] for branch, own in inputs.items()}
        for fold in range(folds)
    ]


def _shuffled(given: Partitioned, picture: Mapping[str, str]) -> list[str]:
    """A dataset's pictures, in an order that depends on neither their names nor the seed."""
    keys = {picture[digest] for digest in given.images.hashes}
    return sorted(keys, key=lambda key: hashlib.sha256(key.encode()).digest())


def _check(folder: Path, folds: int, resume: bool) -> None:
    if not (folder / FOLDS).is_file():
        refuse_foreign(folder)
    elif not resume:
        raise ZooError(f"{folder} already holds a run. Add --resume, or name another -o.")
    elif read_json(folder / FOLDS) != {"folds": folds}:
        raise ZooError(f"{folder} was started with other --folds. Repeat its command.")


def _pooled(folder: Path, results: Sequence[Result]) -> Result:
    """The sums of the folds' work, and the means of their validation scores."""
    return Result(
        run=str(folder),
        steps=sum(result.steps for result in results),
        samples=sum(result.samples for result in results),
        train_seconds=sum(result.train_seconds for result in results),
        resumed_from_step=sum(result.resumed_from_step for result in results),
        branches={name: _mean([r.branches[name] for r in results]) for name in results[0].branches},
        simulated=results[0].simulated,
        folds=list(results),
    )


def _mean(values: Sequence[Any]) -> Any:
    """Of numbers, or entry by entry, of what several mappings have in common."""
    if not isinstance(values[0], dict):
        return statistics.fmean(values)
    common = [key for key in values[0] if all(key in value for value in values)]
    return {key: _mean([value[key] for value in values]) for key in common}
