"""A whole run: a stage for each branch that has data."""

import contextlib
import logging
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

from zoo.checkpoints.store import Checkpoint, Training, can_be_slim
from zoo.compute import Compute
from zoo.data.priors import Prior
from zoo.errors import ZooError
from zoo.team import Team, join
from zoo.training.plan import Plan
from zoo.training.run import Result, Run, default_folder
from zoo.training.stage import StageTrainer
from zoo.training.start import starting_model

log = logging.getLogger("zoo")


def carry_out(
    plan: Plan,
    out: Path | None,
    resume: bool,
    device: str | None,
    precision: str,
    slim: bool = False,
) -> Result:
    team, compute = join(device, precision)
    run = Run(team.gather([out or default_folder(plan.spec.name, resume)])[0])
    identity = plan.identity()
    run.check(identity, resume)
    if done := run.result():
        log.info("%s is finished already.", run.folder)
        return done.model_copy(update={"run": str(run.folder), "resumed_from_step": done.steps})
    trainer = Trainer(plan, run, team, compute, slim)
    team.gather([])  # Every process has read the folder before the leader writes to it.
    try:
        with run.claimed(identity) if team.leads else contextlib.nullcontext():
            result = trainer.train()
    except OSError as error:
        raise ZooError(
            f"Training stopped: {error.strerror or error} ({error.filename or run.folder}). "
            f"The last good checkpoint in {run.folder} is intact; continue with --resume."
        ) from error
    team.gather([])
    return result


@contextlib.contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or termination into a request to save and stop. A second one acts."""
    asked = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    before = {kind: signal.getsignal(kind) for kind in (signal.SIGINT, signal.SIGTERM) if in_main}

    def handle(kind: int, _: object) -> None:
        asked.set()
        signal.signal(kind, before[signal.Signals(kind)])

    for kind in before:
        signal.signal(kind, handle)
    try:
        yield asked
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)


class Trainer:
    """What lasts through a whole run."""

    def __init__(self, plan: Plan, run: Run, team: Team, compute: Compute, slim: bool) -> None:
        self.plan, self.run, self.team, self.compute = plan, run, team, compute
        self.model = compute.place(starting_model(plan))
        self.slim = slim and can_be_slim(self.model)
        self.trainable = {p for p in self.model.parameters() if p.requires_grad}
        self.progress, self.restored = run.restore()
        self.model.load_state_dict(self.restored.pop("model", {}), strict=False)
        self.priors = dict(plan.init.priors) if plan.init else {}
        for job in plan.jobs:
            earlier = self.priors[job.branch].grids if job.branch in self.priors else {}
            self.priors[job.branch] = Prior(earlier | Prior.of(job.train).grids)

    def train(self) -> Result:
        progress, resumed = self.progress, self.progress.steps
        with _interruption() as interrupted:
            for job in self.plan.jobs[progress.stage :]:
                progress.finished[job.branch] = StageTrainer(self, job).train(interrupted)
                progress.stage, progress.step = progress.stage + 1, 0
        result = Result(
            run=str(self.run.folder),
            steps=progress.steps,
            samples=progress.samples,
            train_seconds=progress.seconds,
            resumed_from_step=resumed,
            branches={
                name: training.model_dump(include={"steps", "seconds", "validation"})
                for name, training in progress.finished.items()
            },
            simulated=any(job.dataset.simulated for job in self.plan.jobs),
        )
        if self.team.leads:
            self.run.finish(result)
        return result

    def checkpoint(self, branch: str, training: Training) -> Checkpoint:
        """The branches that have weights so far."""
        init = self.plan.init
        branches = {name: init.branches[name] for name in self.plan.kept} if init else {}
        branches |= self.progress.finished | {branch: training}
        images = {
            c.stimulus.digest for j in self.plan.jobs if j.branch in branches for c in j.train
        }
        return Checkpoint(
            self.model.only(branches),
            branches,
            {name: prior for name, prior in self.priors.items() if name in branches},
            frozenset(images | (init.trained_images if init else set())),
        )
