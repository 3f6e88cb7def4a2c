"""What a run will do: which branches train, on which cases, and from which weights."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.checkpoints.locate import open_checkpoint
from zoo.checkpoints.records import Checkpoint
from zoo.config.parts import create
from zoo.config.presets import Choice
from zoo.config.spec import BranchSpec, Spec
from zoo.data.partition import Partition, check_protocol, partition
from zoo.data.records import Case, Dataset, by_image
from zoo.data.sources import GENERATED, Sources, by_branch, check_images, open_dataset
from zoo.errors import ZooError
from zoo.io.files import sha256
from zoo.io.tensors import fingerprint

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Job:
    """One stage of a run: one branch on one dataset."""

    branch: str
    dataset: Dataset
    partition: Partition
    train: list[Case]
    val: list[Case]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for part, cases in (("train", self.train), ("val", self.val)):
            for case in cases:
                truth = case.map and sha256(case.map)
                digest.update(f"{part} {case.stimulus.digest} {case.task} {truth}".encode())
                for path in case.scanpaths:
                    digest.update(path.points.tobytes() + bytes([path.ended]))
        return digest.hexdigest()


@dataclass(frozen=True)
class Plan:
    spec: Spec  # With the branches that train, and those kept from `init`.
    jobs: list[Job]
    first: str  # The preset's first branch: the one that may train the shared stages.
    init: Checkpoint | None
    seed: int
    protocol: str

    @property
    def kept(self) -> list[str]:
        return [name for name in self.spec.branches if name not in {j.branch for j in self.jobs}]

    def trains_shared(self, branch: str) -> bool:
        """Shared stages stay as they are if a branch that is not trained again rests on them."""
        return branch == self.first and not self.kept

    def identity(self) -> dict[str, object]:
        """What must be the same for a run to be resumed."""
        return {
            "data": {job.branch: job.fingerprint() for job in self.jobs},
            "spec": self.spec.model_dump(mode="json"),
            "init": self.init and fingerprint(self.init.model.state_dict()),
            "seed": self.seed,
            "protocol": self.protocol,
        }


def plan(
    choice: Choice,
    data: Sources,
    partitions: Sources,
    init: str | Path | None,
    seed: int,
    protocol: str,
) -> Plan:
    check_protocol(protocol)
    if seed < 0:
        raise ZooError("The seed must be 0 or more.")
    spec = choice.spec(quick=not data)
    start = open_checkpoint(init) if init else None
    known = start.model.spec.branches if start else {}
    sources = by_branch(data, spec)
    if not sources:
        log.warning("No --data: this is a short run on generated scenes with simulated viewers.")
        sources = dict.fromkeys([b for b in spec.branches if b not in known] or known, GENERATED)
    files = by_branch(partitions, spec, next(iter(sources)) if len(sources) == 1 else None)
    for name in files.keys() - sources.keys():
        raise ZooError(f"The branch '{name}' has a --partition but no --data.")
    datasets = {
        name: open_dataset(sources[name], name) for name in spec.branches if name in sources
    }
    parts = {
        name: partition(dataset, Path(files[name]) if name in files else None, protocol)
        for name, dataset in datasets.items()
    }
    seen = set(start.trained.hashes if start else ())
    seen |= {c.stimulus.digest for n, d in datasets.items() for c in parts[n].select(d, "train")}
    jobs, branches = [], {name: known[name] for name in known if name not in sources}
    for name, dataset in datasets.items():
        branch = spec.branches[name]
        job = _job(name, branch, dataset, parts[name], seen if protocol == "sound" else set())
        tasks = [
            *(known[name].tasks if name in known else ()),
            *sorted({c.task for c in job.train}),
        ]
        branches[name] = branch.model_copy(update={"tasks": tuple(dict.fromkeys(tasks))})
        jobs.append(job)
    ordered = {name: branches[name] for name in [*spec.branches, *known] if name in branches}
    final = spec.with_branches(ordered)
    if start and len(ordered) > len(jobs):
        if choice.spec().input not in (start.model.spec.input, Choice(choice.model).spec().input):
            raise ZooError("The input cannot change while branches of --init are kept as they are.")
        final = final.model_copy(update={"input": start.model.spec.input})
    return Plan(final, jobs, next(iter(spec.branches)), start, seed, protocol)


def _job(name: str, branch: BranchSpec, dataset: Dataset, parts: Partition, seen: set[str]) -> Job:
    maps = create("loss", branch.loss).takes == "maps"
    if not maps and not any(case.scanpaths for case in dataset.cases):
        raise ZooError(
            f"The loss '{branch.loss.part}' of the branch '{name}' takes scanpaths, and "
            f"'{dataset.name}' has only maps. Give it fixations, or --set {name}.loss=kl-cc."
        )

    def usable(part: str) -> list[Case]:
        return [c for c in parts.select(dataset, part) if (c.has_map if maps else c.scanpaths)]

    train = usable("train")
    if not any(case.has_map for case in train):
        raise ZooError(f"The training part of '{dataset.name}' has nothing to learn from.")
    images = by_image(c for c in usable("val") if c.has_map and c.stimulus.digest not in seen)
    chosen = np.random.default_rng(0).permutation(len(images))[: branch.train.validation_images]
    val = [case for index in sorted(chosen) for case in images[index]]
    if not val:
        log.warning("'%s' has no validation images: the last weights count as the best.", name)
    for reason, count in dataset.dropped.items():
        log.info("%s: dropped %s (%s)", dataset.name, f"{count:,}", reason)
    check_images([*train, *val])
    return Job(name, dataset, parts, train, val)
