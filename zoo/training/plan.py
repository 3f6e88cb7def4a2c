"""What a run will do: which branches train, on which cases, and from which weights."""

import logging
from dataclasses import dataclass

from zoo.checkpoints.records import Checkpoint
from zoo.config.spec import BranchSpec, Spec
from zoo.data.identity import ImageSet
from zoo.data.sources import DataPaths, builtin_dataset
from zoo.errors import ZooError, listing
from zoo.io.tensors import fingerprint
from zoo.training.inputs import Inputs
from zoo.training.jobs import Job, Reserved, make_job

log = logging.getLogger("zoo")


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
        branches = self.spec.branches
        return {
            "data": {j.branch: j.fingerprint(branches[j.branch].durations) for j in self.jobs},
            "spec": self.spec.model_dump(mode="json"),
            "init": self.init and fingerprint(self.init.model.state_dict()),
            "seed": self.seed,
            "protocol": self.protocol,
        }


def generated_data(spec: Spec, init: Checkpoint | None) -> DataPaths:
    """What a run with no data trains on: the branches that `init` lacks, or else all of its own."""
    log.warning("No --data: this is a short run on generated scenes with simulated viewers.")
    known = init.branches if init else {}
    new = [name for name in spec.branches if name not in known]
    return dict.fromkeys(new or known, builtin_dataset())


def make_plan(
    spec: Spec, inputs: Inputs, init: Checkpoint | None, seed: int, protocol: str
) -> Plan:
    if seed < 0:
        raise ZooError("The seed must be 0 or more.")
    known = init.model.spec.branches if init else {}
    reserved = Reserved.of(inputs, init.trained if init else ImageSet(), protocol)
    jobs = [make_job(name, spec.branches[name], given, reserved) for name, given in inputs.items()]
    branches = known | {
        job.branch: _for_data(spec.branches[job.branch], job, known.get(job.branch)) for job in jobs
    }
    ordered = {name: branches[name] for name in [*spec.branches, *known] if name in branches}
    final = spec.with_branches(ordered)
    if init and len(ordered) > len(jobs):
        final = final.model_copy(update={"input": init.model.spec.input})
    return Plan(final, jobs, next(iter(spec.branches)), init, seed, protocol)


def _for_data(branch: BranchSpec, job: Job, before: BranchSpec | None) -> BranchSpec:
    """The branch with the tasks and datasets of `job`, after those that it knew `before`."""
    tasks = [*(before.tasks if before else ()), *sorted({case.task for case in job.train})]
    names, recipe = [each.name for each in job.sets], branch.train
    apart = len(names) > 1 and recipe.neutral < 1
    datasets = [*(before.datasets if before else ()), *(names if apart else ())]
    if len(names) > 1 and (absent := {*recipe.repeats, *recipe.select_on} - set(names)):
        log.warning(
            "The recipe of '%s' names %s, but its datasets are %s.",
            *(job.branch, listing(sorted(absent)), listing(names)),
        )
    return branch.model_copy(
        update={
            "tasks": tuple(dict.fromkeys(tasks)),
            "datasets": tuple(dict.fromkeys(datasets)),
            "default_dataset": branch.default_dataset
            if branch.default_dataset in datasets
            else None,
        }
    )
