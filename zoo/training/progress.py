"""How far a run has come, and what it reports at its end."""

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


class Result(Record):
    """`train_seconds` covers the steps with their data loading, but not validating or saving."""

    run: str
    steps: int
    samples: int
    train_seconds: float
    resumed_from_step: int
    branches: dict[str, dict[str, Any]]
    simulated: bool
