"""Predictions and simulations, each made once and kept for further regions and shorter times."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from zoo.density import Density
from zoo.prediction.predictor import VIEWERS
from zoo.prediction.results import Prediction, Simulation
from zoo_cli.web.cache import Cache
from zoo_cli.web.guard import MB
from zoo_cli.web.models import Models, Served
from zoo_cli.web.queries import Asked
from zoo_cli.web.uploads import Upload

T = TypeVar("T", Prediction, Simulation)
CACHE_BYTES = 256 * MB
VIEWING_BYTES, FIXATION_BYTES = 700, 100  # With Python's overhead, and a row of the table.


@dataclass(frozen=True)
class View:
    task: str
    density: Density
    present: float | None
    simulation: Simulation | None  # None from a branch that uses no history.


class Results:
    def __init__(self, models: Models) -> None:
        self.models, self._cache = models, Cache[Any](CACHE_BYTES)

    def view(self, asked: Asked, upload: Upload) -> View:
        """As `heatmap`. Without history that is what `predict` gives, with no sampling."""
        branch = self.models.get(asked.model).ready().branch(asked.branch)
        if branch.scanpaths or asked.seconds is not None:
            viewed = self.simulation(asked, upload, VIEWERS)
            return View(viewed.conditions.task, viewed.density(), viewed.present, viewed)
        prediction = self._prediction(asked, upload)
        return View(prediction.task, prediction.coarse, prediction.present, None)

    def simulation(self, asked: Asked, upload: Upload, viewers: int) -> Simulation:
        """The default viewing serves all shorter ones, and the longest serves the rest."""
        served = self.models.get(asked.model)
        opened = served.ready()
        branch, seconds = opened.branch(asked.branch), asked.seconds
        if seconds is not None and branch.seconds and seconds <= branch.longest:
            seconds = None if seconds <= branch.seconds else branch.longest

        def simulate() -> Simulation:
            return opened.predictor.simulation(
                upload.content,
                viewers,
                seconds,
                task=asked.task,
                branch=branch.name,
                viewport=asked.viewport,
                any_task=asked.any_task,
            )

        whole = self._kept(served, (_key(asked, upload), viewers, seconds), simulate)
        return whole if asked.seconds in (None, whole.seconds) else whole.until(asked.seconds or 0)

    def _prediction(self, asked: Asked, upload: Upload) -> Prediction:
        served = self.models.get(asked.model)
        opened = served.ready()

        def predict() -> Prediction:
            return opened.predictor.predict(
                upload.content,
                asked.task,
                opened.branch(asked.branch).name,
                viewport=asked.viewport,
                any_task=asked.any_task,
            )

        return self._kept(served, _key(asked, upload), predict)

    def _kept(self, served: Served, key: Hashable, make: Callable[[], T]) -> T:
        """A result that is kept does not wait behind the model's other work."""

        def once() -> T:
            result = self._cache.get(key) or make()
            return self._cache.put(key, result, _bytes(result))

        return self._cache.get(key) or served.run(once)


def _key(asked: Asked, upload: Upload) -> Hashable:
    return upload.id, asked.model, asked.branch, asked.task, asked.any_task, asked.viewport


def _bytes(result: Prediction | Simulation) -> int:
    if isinstance(result, Prediction):
        return result.logits.nbytes + result.coarse.grid.nbytes + result.coarse.areas.nbytes
    viewings = [viewing for screen in result.viewings for viewing in screen]
    paths = sum(VIEWING_BYTES + FIXATION_BYTES * len(viewing.points) for viewing in viewings)
    return paths + sum(heat.sums.nbytes for heat in result.heats)
