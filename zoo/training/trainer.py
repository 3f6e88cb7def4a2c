"""A whole run: a stage for each branch that has data."""

import contextlib
import logging
import signal
import statistics
import threading
from collections.abc import Iterator
from pathlib import Path

from torch import Tensor

from zoo.checkpoints.records import Checkpoint, Source, Training
from zoo.checkpoints.store import can_be_slim, save
from zoo.data.identity import ImageSet
from zoo.errors import ZooError
from zoo.io.files import new_folder
from zoo.runtime.compute import Compute
from zoo.runtime.processes import Processes, join
from zoo.training.plan import Job, Plan
from zoo.training.run import Point, Result, Run, default_folder
from zoo.training.stage import StageTrainer
from zoo.training.start import starting_model

log = logging.getLogger("zoo")


def run_plan(
    plan: Plan,
    out: Path | None,
    resume: bool,
    device: str | None,
    precision: str,
    slim: bool = False,
) -> Result:
    processes, compute = join(device, precision)
    run = Run(processes.gather([out or default_folder(plan.spec.name, resume)])[0])
    identity = plan.identity()
    run.check(identity, resume)
    if done := run.result():
        log.info("%s is finished already.", run.folder)
        return done.model_copy(update={"run": str(run.folder), "resumed_from_step": done.steps})
    trainer = Trainer(plan, run, processes, compute, slim)
    processes.gather([])  # Every process has read the folder before the leader writes to it.
    try:
        with run.claimed(identity) if processes.leads else contextlib.nullcontext():
            result = trainer.train()
    except OSError as error:
        raise ZooError(
            f"Training stopped: {error.strerror or error} ({error.filename or run.folder}). "
            f"The last good checkpoint in {run.folder} is intact; continue with --resume."
        ) from error
    processes.gather([])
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

    def __init__(
        self, plan: Plan, run: Run, processes: Processes, compute: Compute, slim: bool
    ) -> None:
        self.plan, self.run, self.processes, self.compute = plan, run, processes, compute
        self.model = compute.place(starting_model(plan))
        self.slim = slim and can_be_slim(self.model)
        self.trainable = {p for p in self.model.parameters() if p.requires_grad}
        self.progress, self.restored = run.restore()
        self.model.load_state_dict(self.restored.pop("model", {}), strict=False)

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
        if self.processes.leads:
            self.run.finish(result)
        return result

    def record(self, job: Job, point: Point | None, stops: bool) -> Training:
        """How the branch came by its weights as they were at `point`, or as they are now."""
        plan, branch = self.plan, self.model.branch(job.branch)
        before = plan.init.branches.get(job.branch) if plan.init else None
        lengths = [len(path.points) - 1 for case in job.train for path in case.scanpaths]
        median = statistics.median_low(lengths or [branch.spec.scanpath.max_fixations])
        spent = sum(training.seconds for training in self.progress.finished.values())
        score = {point.metric: point.validation} if point and point.validation is not None else {}
        return Training(
            sources=(
                *(before.sources if before else ()),
                Source(
                    name=job.dataset.name,
                    credit=job.dataset.credit,
                    simulated=job.dataset.simulated,
                    parts=dict(job.partition.parts),
                ),
            ),
            protocol=plan.protocol,
            seed=plan.seed,
            steps=point.step if point else self.progress.step,
            seconds=round(self.progress.seconds - spent, 1),
            validation=score,
            link=branch.loss.link,
            outputs=("stop",) if stops else (),
            median_length=max(1, median),
        )

    def export(self, name: str, job: Job, training: Training, weights: dict[str, Tensor]) -> None:
        """Replace the run's checkpoint `name`, with the branches that have weights so far."""
        init = self.plan.init
        branches = {kept: init.branches[kept] for kept in self.plan.kept} if init else {}
        branches |= self.progress.finished | {job.branch: training}
        cases = [case for each in self.plan.jobs if each.branch in branches for case in each.train]
        images = ImageSet.of(case.stimulus for case in cases) | (
            init.trained if init else ImageSet()
        )
        checkpoint = Checkpoint(self.model.only(branches), branches, images)
        with new_folder(self.run.folder / name, replace=True) as draft:
            save(checkpoint, draft, self.slim, weights)
