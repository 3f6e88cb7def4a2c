"""From pages to predictions and simulations, with the fast copy of a model."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from numbers import Integral
from typing import TypeVar

import numpy as np

from zoo.batch import PRESENT
from zoo.checkpoints.records import Checkpoint
from zoo.data.images import Size
from zoo.errors import ZooError
from zoo.prediction.conditions import Conditions, on_image
from zoo.prediction.heat import Heat
from zoo.prediction.pages import Page, joined
from zoo.prediction.results import Prediction, Simulation
from zoo.prediction.rules import Rules
from zoo.prediction.sampler import Viewing, sample
from zoo.prediction.scenes import Question, Recent, Scene, scenes
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource

T = TypeVar("T")
History = Sequence[Sequence[float]] | np.ndarray | None
MAX_SCANPATHS = 10_000
# Fractions of the image that stand for a start anywhere.
EVERYWHERE = (np.array(list(product(range(8), range(6)))) + 0.5) / (8, 6)


@dataclass(frozen=True)
class Next:
    """One screen's next fixation."""

    logits: np.ndarray
    grid: np.ndarray
    stop: float | None
    present: float | None


@dataclass(frozen=True)
class Viewed:
    """One screen's viewers."""

    viewings: list[Viewing]
    heat: Heat
    present: float | None


class Runner:
    """Remembers the latest images, so that further tasks and branches do not encode them again.

    Threads take turns: one call already uses every core.
    """

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        self.checkpoint, self.compute, self.turn = checkpoint, compute, threading.RLock()
        self._source: FeatureSource | None = None
        self._recent = Recent()

    def predictions(
        self, pages: Sequence[Page], conditions: Conditions, history: History = None
    ) -> list[Prediction]:
        if history is None or len(history) == 0:
            history = None
        elif conditions.start is not None or any(len(page.screens) > 1 for page in pages):
            raise ZooError("A history has its own start, on one screen: give no start or viewport.")
        results, stops = [], self.checkpoint.branches[conditions.branch].stops
        work = partial(_next, conditions=conditions, history=history)
        for page, screens in zip(pages, self._by_page(pages, conditions, work), strict=True):
            logits = np.concatenate([screen.logits for screen in screens])
            density = joined([screen.grid for screen in screens], page.screens, page.size)
            stop = screens[0].stop if stops and len(screens) == 1 else None
            results.append(Prediction(logits, stop, conditions.task, density, _present(screens)))
        return results

    def simulations(
        self, pages: Sequence[Page], conditions: Conditions, rules: Rules, n: int, seed: int
    ) -> list[Simulation]:
        whole_numbers = isinstance(n, Integral) and isinstance(seed, Integral)
        if not (whole_numbers and 1 <= n <= MAX_SCANPATHS and seed >= 0):
            raise ZooError(f"Ask for 1 to {MAX_SCANPATHS:,} scanpaths, with a seed of 0 or more.")
        results = []
        work = partial(_viewed, conditions=conditions, rules=rules, n=n, seed=seed)
        for page, screens in zip(pages, self._by_page(pages, conditions, work), strict=True):
            viewings = tuple(
                tuple(
                    replace(each, points=np.add(each.points, (0, rows.top)))
                    for each in screen.viewings
                )
                for screen, rows in zip(screens, page.screens, strict=True)
            )
            heats, present = tuple(screen.heat for screen in screens), _present(screens)
            results.append(
                Simulation(
                    page.size, conditions, rules.seconds, present, page.screens, viewings, heats
                )
            )
        return results

    def _by_page(
        self, pages: Sequence[Page], conditions: Conditions, work: Callable[[Scene], list[T]]
    ) -> list[list[T]]:
        """`work` gives a result for each image of a scene."""
        with self.turn:
            results = iter(
                [each for scene in self._scenes(pages, conditions) for each in work(scene)]
            )
        return [list(islice(results, len(page.screens))) for page in pages]

    def _scenes(self, pages: Sequence[Page], conditions: Conditions) -> Iterator[Scene]:
        if self._source is None or self._source.watch.changed:
            self._source = FeatureSource(
                self.checkpoint.model, None, self.compute, cached=False, inference=True
            )
            self._recent.clear()
        pictures = [picture for page in pages for picture in page.pictures]
        # All of a scene's states share one start, which in pixels is another for each size.
        groups = [pictures] if conditions.start is None else [[picture] for picture in pictures]
        for group in groups:
            for scene in scenes(
                self._source, group, conditions.dataset, conditions.branch, self._recent
            ):
                yield replace(scene, start=_fractions(conditions.start, scene.sizes[0]))


def _fractions(point: tuple[float, float] | None, size: Size) -> tuple[float, float] | None:
    return None if point is None else (point[0] / size[0], point[1] / size[1])


def _next(scene: Scene, conditions: Conditions, history: History) -> list[Next]:
    """A start anywhere gives the mean over starts all over the image."""

    def histories(size: Size) -> np.ndarray:
        if history is not None:
            return on_image(history, size)[None]
        if conditions.starts_anywhere and scene.branch.fusion.memory:
            return (EVERYWHERE * size)[:, None]
        return conditions.start_on(size)[None, None]

    answers = scene.ask(
        [
            Question(conditions.task, each, image)
            for image, size in enumerate(scene.sizes)
            for each in histories(size)
        ]
    )
    images = len(scene.sizes)
    logits, grids = (
        values.unflatten(0, (images, -1)).mean(1).cpu().numpy()
        for values in (answers.logits, answers.log_density.exp())
    )
    stops, present = (answers.chances(name, images) for name in ("stop", PRESENT))
    return list(map(Next, logits, grids, stops, present))


def _viewed(scene: Scene, conditions: Conditions, rules: Rules, n: int, seed: int) -> list[Viewed]:
    images, task = range(len(scene.sizes)), conditions.task
    if conditions.starts_anywhere:
        places = np.random.default_rng([seed, 0, 2]).random((n, 2))
        starts = [places * size for size in scene.sizes]
    else:
        starts = [np.tile(conditions.start_on(size), (n, 1)) for size in scene.sizes]
    questions = [Question(task, start[None], image) for image in images for start in starts[image]]
    sampled = sample(scene, questions, [[seed, i] for _ in images for i in range(n)], rules)
    present = sampled.present[::n]
    return [
        Viewed(sampled.viewings[i * n : (i + 1) * n], sampled.heat(task, i).cpu(), present[i])
        for i in images
    ]


def _present(screens: Sequence[Next] | Sequence[Viewed]) -> float | None:
    """A logit of exactly 0 says nothing, as when the task names no target."""
    chances = [screen.present for screen in screens]
    return max((chance for chance in chances if chance is not None and chance != 0.5), default=None)
