"""From what the user asks of a run, and what a stopped run recorded, to its plan."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from zoo.checkpoints.locate import open_checkpoint
from zoo.checkpoints.records import Checkpoint
from zoo.config.presets import Choice
from zoo.config.spec import Spec
from zoo.data.partition import check_protocol
from zoo.data.sources import DataPaths, builtin_dataset
from zoo.errors import ZooError
from zoo.io.tensors import fingerprint
from zoo.registry import catalog
from zoo.training.inputs import Inputs, read_inputs
from zoo.training.migrations import inputs_from_1, reserved_in_1
from zoo.training.plan import Plan, make_plan
from zoo.training.run import Identity, Run

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Request:
    choice: Choice
    data: DataPaths
    partition: DataPaths
    init: str | Path | None
    seed: int
    protocol: str

    def __post_init__(self) -> None:
        check_protocol(self.protocol)
        if self.seed < 0:
            raise ZooError("The seed must be 0 or more.")

    @cached_property
    def start(self) -> Checkpoint | None:
        return open_checkpoint(self.init) if self.init else None

    def spec(self, stored: Identity | None = None, choice: Choice | None = None) -> Spec:
        """That of `choice`, if not the request's own."""
        init = self.start.model.spec if self.start else None
        return (choice or self.choice).spec(not self.data, init, stored.spec if stored else None)

    def inputs(self, spec: Spec, parted: bool = True) -> Inputs:
        """With no data, the branches that `init` lacks train on generated data, or else all."""
        data = self.data
        if not data:
            log.warning(
                "No --data: this is a short run on generated scenes with simulated viewers."
            )
            known = self.start.branches if self.start else {}
            new = [name for name in spec.branches if name not in known]
            data = dict.fromkeys(new or known, builtin_dataset())
        return read_inputs(spec, data, self.partition, self.protocol if parted else None)

    def plan(self, spec: Spec, inputs: Inputs, run: Run | None = None) -> Plan:
        """`run` is the one to resume."""
        stored = run.identity() if run else None
        if run and stored and stored.format == 1:
            return self._plan_of_format_1(spec, inputs, run, stored)
        plan = make_plan(spec, inputs, self.start, self.seed, self.protocol)
        return replace(plan, first=stored.first) if stored and stored.first else plan

    def _plan_of_format_1(self, spec: Spec, inputs: Inputs, run: Run, stored: Identity) -> Plan:
        """Where an upgrade has replaced the weights that `init` names, the run's own stand in."""
        start, last = self.start, open_checkpoint(run.folder / "last") if run.has_saved else None
        replaced = start is not None and fingerprint(start.model.state_dict()) != stored.init
        stands_in = replaced and stored.init and self.init in catalog().names("weights")
        if last and stands_in and last.branches.keys() == stored.spec.branches.keys():
            start = last
        inputs = inputs_from_1(inputs, last) if last else inputs
        reserved = reserved_in_1(inputs, start, self.protocol)
        plan = make_plan(spec, inputs, start, self.seed, self.protocol, reserved)
        plan = replace(plan, first=next(iter(self.choice.spec().branches)))
        return replace(plan, init_hash=stored.init) if last and start is last else plan
