"""Writing a run's state, its two checkpoints and its history."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor

from zoo.checkpoints.records import Training
from zoo.checkpoints.store import save
from zoo.io.files import new_folder
from zoo.model.network import Model
from zoo.training.history import write_history
from zoo.training.jobs import Job
from zoo.training.optimizer import Optimizer
from zoo.training.plan import Plan
from zoo.training.progress import Point, Progress
from zoo.training.provenance import checkpoint_so_far, training_record
from zoo.training.run import Run

CURVE_SECONDS = 30  # The curves are drawn at most this often.


@dataclass(frozen=True)
class Best:
    """The weights that did best on validation so far."""

    point: Point | None
    weights: Mapping[str, Tensor]


@dataclass
class Saver:
    """Serves one job. `outputs` are the further ones that its data trains."""

    run: Run
    plan: Plan
    job: Job
    model: Model
    outputs: tuple[str, ...]
    slim: bool
    saved: Best | None = None
    drawn: float = field(default_factory=time.monotonic)

    def save(self, progress: Progress, optimizer: Optimizer, best: Best) -> None:
        fixed = self.model.fixed_tensors()
        weights = {name: x for name, x in self.model.state_dict().items() if name not in fixed}
        moments, means = optimizer.moments(), optimizer.means
        self.run.save(progress, model=weights, best=best.weights, optimizer=moments, average=means)
        now = [point for point in progress.points(self.job.branch) if point.step == progress.step]
        self._checkpoint("last", progress, now[-1] if now else None, means)
        if best is not self.saved:
            self._checkpoint("best", progress, best.point, best.weights)
            self.saved = best
        draws = progress.step == optimizer.steps or time.monotonic() > self.drawn + CURVE_SECONDS
        write_history(self.run.folder, progress, draws)
        if draws:
            self.drawn = time.monotonic()

    def record(self, progress: Progress, at: Point | None) -> Training:
        link = self.model.branch(self.job.branch).loss.link
        return training_record(self.plan, self.job, link, self.outputs, progress, at)

    def _checkpoint(
        self, name: str, progress: Progress, at: Point | None, weights: Mapping[str, Tensor]
    ) -> None:
        trained = progress.finished | {self.job.branch: self.record(progress, at)}
        with new_folder(self.run.folder / name, replace=True) as draft:
            save(checkpoint_so_far(self.plan, self.model, trained), draft, self.slim, weights)
