"""Predictions and simulations, each made once and kept for further regions and shorter times."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from zoo.density import Density
from zoo.prediction.predictor import VIEWERS
from zoo.prediction.results import Prediction, Simulation
from zoo.prediction.rules import SHORTEST_SECONDS
from zoo_cli.web.cache import Cache
from zoo_cli.web.guard import MB
from zoo_cli.web.models import BranchFacts, Models, Served
from zoo_cli.web.queries import Asked
from zoo_cli.web.uploads import Upload

T = TypeVar("T", Prediction, Simulation)
FIRST_VIEWERS = 16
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

    def view(self, asked: Asked, upload: Upload, hurry: bool = False) -> View:
        """As `heatmap`. Without history that is what `predict` gives, with no sampling.

        In a `hurry` only the first few viewers are simulated, unless all are at hand.
        """
        if not self._branch(asked).scanpaths and asked.seconds is None:
            prediction = self._prediction(asked, upload)
            return View(prediction.task, prediction.coarse, prediction.present, None)
        few = hurry and not self._cache.get(self._key(asked, upload, VIEWERS))
        viewed = self.simulation(asked, upload, FIRST_VIEWERS if few else VIEWERS)
        return View(viewed.conditions.task, viewed.density(), viewed.present, viewed)

    def simulation(self, asked: Asked, upload: Upload, viewers: int) -> Simulation:
        served = self.models.get(asked.model)
        simulate = partial(
            served.ready().predictor.simulation,
            upload.content,
            viewers,
            self._length(asked),
            **self._conditions(asked),
        )
        whole = self._kept(served, self._key(asked, upload, viewers), simulate)
        if asked.seconds is None or asked.seconds == whole.seconds:
            return whole
        return whole.until(asked.seconds)

    def _prediction(self, asked: Asked, upload: Upload) -> Prediction:
        served = self.models.get(asked.model)
        predictor = served.ready().predictor
        predict = partial(predictor.predict, upload.content, **self._conditions(asked))
        return self._kept(served, self._key(asked, upload, None), predict)

    def _kept(self, served: Served, key: Hashable, make: Callable[[], T]) -> T:
        """A result that is kept does not wait behind the model's other work."""

        def once() -> T:
            result = self._cache.get(key) or make()
            return self._cache.put(key, result, _bytes(result))

        return self._cache.get(key) or served.run(once)

    def _branch(self, asked: Asked) -> BranchFacts:
        return self.models.get(asked.model).ready().branch(asked.branch)

    def _conditions(self, asked: Asked) -> dict[str, Any]:
        given = asked.model_dump(include={"task", "any_task", "viewport"})
        return given | {"branch": self._branch(asked).name}

    def _length(self, asked: Asked) -> float | None:
        """The seconds to simulate: the default serves all shorter times, and the longest the rest.

        A time that the branch cannot give stays as it is, for the model to refuse.
        """
        branch, seconds = self._branch(asked), asked.seconds
        if (
            seconds is None
            or not branch.seconds
            or not SHORTEST_SECONDS <= seconds <= branch.longest
        ):
            return seconds
        return None if seconds <= branch.seconds else branch.longest

    def _key(self, asked: Asked, upload: Upload, viewers: int | None) -> Hashable:
        model = self.models.get(asked.model).name
        return upload.id, model, viewers, self._length(asked), *self._conditions(asked).items()


def _bytes(result: Prediction | Simulation) -> int:
    if isinstance(result, Prediction):
        return result.logits.nbytes + result.coarse.grid.nbytes + result.coarse.areas.nbytes
    viewings = [viewing for screen in result.viewings for viewing in screen]
    paths = sum(VIEWING_BYTES + FIXATION_BYTES * len(viewing.points) for viewing in viewings)
    return paths + sum(heat.sums.nbytes for heat in result.heats)
