"""A whole run: its folder is claimed, and each branch that has data trains in turn."""

import contextlib
import logging
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from zoo.checkpoints.store import can_be_slim
from zoo.errors import NotFinite, ZooError
from zoo.model.network import Model
from zoo.runtime.loading import behind
from zoo.runtime.processes import join
from zoo.training.board import Board, require_tensorboard
from zoo.training.loop import Trainer
from zoo.training.plan import Plan
from zoo.training.progress import Result
from zoo.training.request import Request
from zoo.training.run import Run, default_folder
from zoo.training.saving import Saver
from zoo.training.start import begin_job, starting_model, unfreeze

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class RunOptions:
    """What a run's weights do not depend on, rounding aside."""

    resume: bool = False
    device: str | None = None
    precision: str = "auto"
    tensorboard: bool = False
    slim: bool = False  # Leave frozen weights that can be fetched out of the checkpoints.

    def __post_init__(self) -> None:
        if self.tensorboard:
            require_tensorboard()


def train_run(request: Request, out: Path | None, options: RunOptions) -> Result:
    if options.resume:
        out = choose_folder(out, request.choice.spec().name, options)
    resumed = Run(out) if out and options.resume else None
    spec = request.spec(resumed.identity() if resumed else None)
    return run_plan(request.plan(spec, request.inputs(spec), resumed), out, options)


def choose_folder(out: Path | None, name: str, options: RunOptions) -> Path:
    """Every process takes the leader's."""
    processes, _ = join(options.device, options.precision)
    return processes.gather([out or default_folder(name, options.resume)])[0]


def run_plan(plan: Plan, out: Path | None, options: RunOptions) -> Result:
    processes, compute = join(options.device, options.precision)
    identity = plan.identity()
    if out:
        Run(out).check(identity, options.resume)
        if done := _finished(Run(out)):
            return done
    model = compute.place(starting_model(plan))
    run = Run(choose_folder(out, plan.spec.name, options))
    try:
        with run.claimed(identity, options.resume) if processes.leads else contextlib.nullcontext():
            processes.gather([])  # From here on, the folder is this run's alone.
            result = _finished(run) or _train(plan, run, model, options)
    except OSError as error:
        raise ZooError(
            f"Training stopped: {error.strerror or error} ({error.filename or run.folder}). "
            f"{_what_is_left(run)} Mend that, and repeat the command with --resume."
        ) from error
    except NotFinite as error:
        raise ZooError(
            f"Training stopped: the loss or the weights are not finite. {_what_is_left(run)} "
            "Start a new run with a lower --set train.lr, or with --precision fp32."
        ) from error
    processes.gather([])
    return result


def _finished(run: Run) -> Result | None:
    if (done := run.result()) is None:
        return None
    log.info("%s is finished already.", run.folder)
    return done.model_copy(update={"run": str(run.folder), "resumed_from_step": done.steps})


def _what_is_left(run: Run) -> str:
    if run.has_saved:
        return f"The last good checkpoint in {run.folder} is intact."
    return "No checkpoint had been saved yet."


def _train(plan: Plan, run: Run, model: Model, options: RunOptions) -> Result:
    processes, compute = join(options.device, options.precision)
    trainable = {name: p for name, p in model.named_parameters() if p.requires_grad}
    tunes = any(job.tuned_from for job in plan.jobs)
    start = {name: p.detach().clone() for name, p in trainable.items() if tunes}
    progress, restored = run.restore([job.branch for job in plan.jobs])
    processes.gather([])  # Every process has read the state before the leader replaces it.
    model.load_state_dict(restored.pop("model", {}), strict=False)
    resumed = progress.steps
    with contextlib.ExitStack() as stack:
        interrupted = stack.enter_context(_interruption())
        later = stack.enter_context(behind(depth=1))
        board = None
        if options.tensorboard and processes.leads:
            board = stack.enter_context(contextlib.closing(Board(run.folder)))
        saver = Saver(run, plan, model, options.slim and can_be_slim(model), later, board)
        trainer = Trainer(plan, model, processes, compute, progress, saver, interrupted, start)
        for job in plan.jobs[len(progress.finished) :]:
            if progress.step == 0:
                begin_job(model, plan, job.branch)
            unfreeze(model, plan, job.branch, set(trainable.values()))
            progress.finished[job.branch] = trainer.train(job, restored)
            progress.step = 0
    simulated = any(each.dataset.simulated for job in plan.jobs for each in job.sets)
    result = progress.result(str(run.folder), resumed, simulated)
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
