"""What a run will do: which branches train, on which cases, and from which weights."""

import logging
from dataclasses import dataclass

from zoo.checkpoints.records import Checkpoint
from zoo.config.decoding import Decoding
from zoo.config.spec import BranchSpec, Spec
from zoo.data.identity import ImageSet
from zoo.errors import ZooError, listing
from zoo.io.tensors import fingerprint
from zoo.training.inputs import Inputs
from zoo.training.jobs import Job, Reserved, make_job, median_length
from zoo.training.run import Identity

SIMILAR_LENGTHS = 0.25  # The share by which two datasets' median lengths may differ.
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Plan:
    spec: Spec  # With the branches that train, and those kept from `init`.
    jobs: list[Job]
    first: str  # The preset's first branch: the one that may train the shared stages.
    init: Checkpoint | None
    init_hash: str | None
    seed: int
    protocol: str

    @property
    def kept(self) -> list[str]:
        return [name for name in self.spec.branches if name not in {j.branch for j in self.jobs}]

    def trains_shared(self, branch: str) -> bool:
        """Shared stages stay as they are under another branch that is kept or only fine-tuned."""
        resting = [job.branch for job in self.jobs if job.tuned_from and job.branch != branch]
        return branch == self.first and not self.kept and not resting

    def identity(self) -> Identity:
        branches = self.spec.branches
        return Identity(
            data={job.branch: job.fingerprint(branches[job.branch].durations) for job in self.jobs},
            spec=self.spec,
            init=self.init_hash,
            seed=self.seed,
            protocol=self.protocol,
            first=self.first,
        )


def make_plan(
    spec: Spec,
    inputs: Inputs,
    init: Checkpoint | None,
    seed: int,
    protocol: str,
    reserved: Reserved | None = None,
) -> Plan:
    known = init.model.spec.branches if init else {}
    if init and known.keys() - inputs.keys() and spec.input != init.model.spec.input:
        raise ZooError("The input cannot change while branches of --init are kept as they are.")
    reserved = reserved or Reserved.of(inputs, init.trained if init else ImageSet(), protocol)
    jobs = [make_job(name, spec.branches[name], inputs[name], reserved, init) for name in inputs]
    branches = dict(known)
    for job in jobs:
        branch = _for_data(spec.branches[job.branch], job, known.get(job.branch))
        if init and job.tuned_from and branch.scanpath == job.tuned_from.scanpath:
            decoding = _for_lengths(branch.scanpath, job, init.branches[job.branch].median_length)
            branch = branch.model_copy(update={"scanpath": decoding})
        branches[job.branch] = branch
    final = spec.with_branches({name: branches[name] for name in spec.branches if name in branches})
    init_hash = fingerprint(init.model.state_dict()) if init else None
    return Plan(final, jobs, next(iter(spec.branches)), init, init_hash, seed, protocol)


def _for_data(branch: BranchSpec, job: Job, before: BranchSpec | None) -> BranchSpec:
    """The branch with the tasks and datasets of `job`, after those that it knew `before`."""
    names, recipe = [each.name for each in job.sets], branch.train
    if len(names) > 1 and (absent := {*recipe.repeats, *recipe.select_on} - set(names)):
        log.info(
            "The recipe of '%s' names %s, but its datasets are %s.",
            *(job.branch, listing(sorted(absent)), listing(names)),
        )
    tasks = [*(before.tasks if before else ()), *sorted({case.task for case in job.train})]
    apart = job.tuned_from or (len(names) > 1 and recipe.neutral < 1)
    datasets = [*(before.datasets if before else ()), *(names if apart else ())]
    default = branch.default_dataset
    if default not in names or default not in datasets:
        default = names[0] if job.tuned_from else None
    return branch.model_copy(
        update={
            "tasks": tuple(dict.fromkeys(tasks)),
            "datasets": tuple(dict.fromkeys(datasets)),
            "untuned": tuple(name for name in branch.untuned if name not in names),
            "default_dataset": default,
        }
    )


def _for_lengths(decoding: Decoding, job: Job, before: int) -> Decoding:
    """Fine-tuning barely moves a stop output, so data of other lengths gives its own.

    A search for a target still ends by the stop output, which knows when it is found.
    """
    median = median_length(job.train)
    if median is None or abs(median - before) <= SIMILAR_LENGTHS * before:
        return decoding
    has_targets = any(case.target for case in job.train)
    stop = decoding.stop if has_targets else "length"
    return decoding.model_copy(update={"stop": stop, "max_fixations": None})
