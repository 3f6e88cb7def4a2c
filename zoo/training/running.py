"""A whole run: its folder is claimed, and each branch that has data trains in turn."""

import contextlib
import logging
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

from zoo.checkpoints.store import can_be_slim
from zoo.errors import NotFinite, ZooError
from zoo.model.network import Model
from zoo.runtime.compute import Compute
from zoo.runtime.processes import Processes, join
from zoo.training.loop import Trainer
from zoo.training.plan import Plan
from zoo.training.progress import Result
from zoo.training.run import Run, default_folder
from zoo.training.start import begin_job, starting_model, unfreeze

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
    model = compute.place(starting_model(plan))
    processes.gather([])  # Every process has read the folder before the leader writes to it.
    try:
        with run.claimed(identity) if processes.leads else contextlib.nullcontext():
            result = _train(plan, run, model, processes, compute, slim and can_be_slim(model))
    except OSError as error:
        raise ZooError(
            f"Training stopped: {error.strerror or error} ({error.filename or run.folder}). "
            f"The last good checkpoint in {run.folder} is intact; continue with --resume."
        ) from error
    except NotFinite as error:
        raise ZooError(
            "Training stopped: the loss or the weights are not finite. Start a new run with a "
            "lower --set train.lr, or with --precision fp32."
        ) from error
    processes.gather([])
    return result


def _train(
    plan: Plan, run: Run, model: Model, processes: Processes, compute: Compute, slim: bool
) -> Result:
    progress, restored = run.restore()
    processes.gather([])  # Every process has read the state before the leader replaces it.
    model.load_state_dict(restored.pop("model", {}), strict=False)
    trainable = {parameter for parameter in model.parameters() if parameter.requires_grad}
    resumed = progress.steps
    with _interruption() as interrupted:
        trainer = Trainer(plan, run, model, processes, compute, progress, interrupted, slim)
        for job in plan.jobs[len(progress.finished) :]:
            if progress.step == 0:
                begin_job(model, plan, job.branch)
            unfreeze(model, plan, job.branch, trainable)
            progress.finished[job.branch] = trainer.train(job, restored)
            progress.step = 0
    result = Result(
        run=str(run.folder),
        steps=progress.steps,
        samples=progress.samples,
        train_seconds=progress.seconds,
        resumed_from_step=resumed,
        branches={
            name: training.model_dump(include={"steps", "seconds", "validation"})
            for name, training in progress.finished.items()
        },
        simulated=any(each.dataset.simulated for job in plan.jobs for each in job.sets),
    )
    if processes.leads:
        run.finish(result)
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
