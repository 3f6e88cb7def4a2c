"""How far a run has come, and what it reports at its end."""

import statistics
from typing import Any

from pydantic import BaseModel, Field

from zoo.checkpoints.records import Training
from zoo.config.record import Record


class Point(Record):
    """One validation. `step` counts within the branch's job, and `seconds` over the whole run."""

    branch: str
    step: int
    epoch: float
    seconds: float
    loss: float | None  # The mean since the validation before.
    metric: str
    validation: float | None  # What chooses the weights.
    datasets: dict[str, float] = Field(default_factory=dict)  # The metric on each.


class Result(Record):
    """`train_seconds` covers the steps with their data loading, but not validating or saving.

    Each of `branches` has the `steps` and the `validation` of its best weights, and its `seconds`.
    A fine-tuned one also has the validation of its `start`, and the `gain` over that.
    """

    run: str
    steps: int
    samples: int
    train_seconds: float
    resumed_from_step: int
    branches: dict[str, dict[str, Any]]
    simulated: bool
    folds: list["Result"] = Field(default_factory=list)


class Progress(BaseModel):
    step: int = 0  # Within the current job.
    steps: int = 0
    samples: int = 0
    seconds: float = 0.0
    losses: dict[str, list[float | None]] = Field(default_factory=dict)  # Each step's, by branch.
    history: list[Point] = Field(default_factory=list)
    finished: dict[str, Training] = Field(default_factory=dict)

    def points(self, branch: str) -> list[Point]:
        return [point for point in self.history if point.branch == branch]

    def count_step(self, samples: int) -> None:
        self.step += 1
        self.steps += 1
        self.samples += samples

    @property
    def job_seconds(self) -> float:
        return max(0.0, self.seconds - sum(done.seconds for done in self.finished.values()))

    def recent_loss(self, branch: str) -> float | None:
        """The mean since the branch's last validation."""
        since = max((point.step for point in self.points(branch)), default=0)
        losses = [loss for loss in self.losses.get(branch, [])[since:] if loss is not None]
        return statistics.fmean(losses) if losses else None

    def snapshot(self) -> "Progress":
        losses = {branch: list(values) for branch, values in self.losses.items()}
        own = {"losses": losses, "history": list(self.history), "finished": dict(self.finished)}
        return self.model_copy(update=own)

    def line(self, point: Point, steps: int) -> str:
        """What the screen says of the latest validation, in a job of so many `steps`."""
        line = f"{point.branch}: step {point.step}/{steps}, epoch {point.epoch:.2f}"
        if point.loss is not None:
            line += f", loss {point.loss:.4g}"
        if point.validation is not None:
            line += f", validation {point.metric} {point.validation:.4f}"
        if len(point.datasets) > 1:
            line += f" ({', '.join(f'{name} {x:.4f}' for name, x in point.datasets.items())})"
        if point.step:
            minutes, seconds = divmod(int(self.job_seconds / point.step * (steps - point.step)), 60)
            line += f", {minutes}:{seconds:02} left"
        return line

    def result(self, run: str, resumed_from_step: int, simulated: bool) -> Result:
        branches = {}
        for name, training in self.finished.items():
            branches[name] = training.model_dump(include={"steps", "seconds", "validation"})
            first = self.points(name)[0]
            if first.step == 0 and first.validation is not None:
                gain = training.validation[first.metric] - first.validation
                branches[name]["start"] = {first.metric: first.validation}
                branches[name]["gain"] = {first.metric: gain}
        return Result(
            run=run,
            steps=self.steps,
            samples=self.samples,
            train_seconds=self.seconds,
            resumed_from_step=resumed_from_step,
            branches=branches,
            simulated=simulated,
        )
