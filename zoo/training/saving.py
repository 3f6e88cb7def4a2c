"""Writing a run's state, its two checkpoints and its history, behind the training."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from torch import Tensor

from zoo.checkpoints.records import Checkpoint
from zoo.checkpoints.store import save
from zoo.errors import NotFinite
from zoo.io.files import new_folder
from zoo.model.network import Model
from zoo.training.board import Board
from zoo.training.history import write_history
from zoo.training.jobs import Job
from zoo.training.optimizer import Optimizer
from zoo.training.plan import Plan
from zoo.training.progress import Progress
from zoo.training.provenance import checkpoint_at
from zoo.training.run import Run, Sections
from zoo.training.validation import Best

CURVE_SECONDS = 30  # The curves are drawn at most this often.


@dataclass
class Saver:
    run: Run
    plan: Plan
    model: Model
    slim: bool
    later: Callable[[Callable[[], object]], None]  # As `behind` gives it.
    board: Board | None
    saved: Best | None = None
    drawn: float = field(default_factory=time.monotonic)

    def save(
        self, job: Job, outputs: Iterable[str], progress: Progress, optimizer: Optimizer, best: Best
    ) -> None:
        """Copy all that training will change, and leave the writing of it to another thread.

        `outputs` are the further ones that the job's data trains.
        """
        fixed = self.model.fixed_tensors()
        weights = _copied({n: x for n, x in self.model.state_dict().items() if n not in fixed})
        if not all(weights[name].isfinite().all() for name in optimizer.parameters):
            raise NotFinite("The weights are not finite.")
        state = {"model": weights, "best": dict(best.weights)}
        state |= {"optimizer": _copied(optimizer.moments()), "average": _copied(optimizer.means)}
        now = [point for point in progress.points(job.branch) if point.step == progress.step]
        at = partial(checkpoint_at, self.plan, self.model, job, tuple(outputs), progress)
        checkpoints = {"last": (at(now[-1] if now else None), weights | state["average"])}
        if best is not self.saved:
            checkpoints["best"], self.saved = (at(best.point), weights | state["best"]), best
        ends = progress.step >= optimizer.steps
        self.later(partial(self._write, progress.snapshot(), state, checkpoints, ends))

    def _write(
        self,
        progress: Progress,
        state: Sections,
        checkpoints: Mapping[str, tuple[Checkpoint, Mapping[str, Tensor]]],
        ends: bool,
    ) -> None:
        self.run.save(progress, state)
        for name, (checkpoint, weights) in checkpoints.items():
            with new_folder(self.run.folder / name, replace=True) as draft:
                save(checkpoint, draft, self.slim, weights)
        draws = ends or time.monotonic() > self.drawn + CURVE_SECONDS
        write_history(self.run.folder, progress, draws, ends)
        if draws:
            self.drawn = time.monotonic()


def _copied(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in tensors.items()}
