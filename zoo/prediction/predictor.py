"""A trained model, as `zoo.load` returns it."""

import functools
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, overload

import numpy as np

from zoo.checkpoints.records import Checkpoint
from zoo.data.images import ImageLike
from zoo.prediction.conditions import Conditions, Start, parse_start, prompt, setting
from zoo.prediction.measures import measure
from zoo.prediction.module import DensityModule
from zoo.prediction.pages import Page, Viewport
from zoo.prediction.regions import RegionsLike, regions_of
from zoo.prediction.results import Prediction, Simulation, absence
from zoo.prediction.runner import History, Runner
from zoo.prediction.viewing import scanpath_rules, viewing_branch, viewing_rules
from zoo.runtime.compute import Compute

if TYPE_CHECKING:
    import pandas as pd

VIEWERS = 100  # For a heatmap.
REGION_VIEWERS = 256  # `seen` is then within about 0.06 of what endless viewers would give.
log = logging.getLogger("zoo")


class Predictor:
    """Safe to call from several threads. `module` is the plain model, and changes to it count.

    Every method takes these too. `dataset` names one that the branch knows, or `neutral`. `start`
    is a point, or `none` for anywhere. `viewport` is `WxH` or `whole`, for a page that scrolls.
    `any_task` allows a prompt that is far from the trained ones.
    """

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        self.checkpoint, self.compute = checkpoint, compute
        self.module, self.spec = checkpoint.model.eval(), checkpoint.model.spec
        self.runner = Runner(checkpoint, compute)
        self._prompt = functools.lru_cache(256)(functools.partial(prompt, self.module))

    @overload
    def predict(
        self,
        image: ImageLike,
        task: str | None = ...,
        branch: str | None = ...,
        history: History = ...,
        *,
        dataset: str | None = ...,
        start: Start = ...,
        viewport: Viewport = ...,
        any_task: bool = ...,
    ) -> Prediction: ...
    @overload
    def predict(
        self,
        image: list[ImageLike],
        task: str | None = ...,
        branch: str | None = ...,
        history: History = ...,
        *,
        dataset: str | None = ...,
        start: Start = ...,
        viewport: Viewport = ...,
        any_task: bool = ...,
    ) -> list[Prediction]: ...
    def predict(
        self,
        image: ImageLike | list[ImageLike],
        task: str | None = None,
        branch: str | None = None,
        history: History = None,
        *,
        dataset: str | None = None,
        start: Start = None,
        viewport: Viewport = None,
        any_task: bool = False,
    ) -> Prediction | list[Prediction]:
        """Where people look next, after `history`: (x, y) pixels, the starting fixation first."""
        conditions = self.conditions(task, branch, dataset, start, any_task)
        images = image if isinstance(image, list | tuple) else [image]
        pages = [Page.of(each, viewport) for each in images]
        predictions = self.runner.predictions(pages, conditions, history)
        _warn_of_absence(conditions.task, predictions)
        return predictions if images is image else predictions[0]

    def scanpaths(
        self,
        image: ImageLike,
        task: str | None = None,
        branch: str | None = None,
        n: int = 1,
        seed: int = 0,
        greedy: bool = False,
        start: Start = None,
        *,
        mode: str | None = None,
        temperature: float | None = None,
        stop: str | None = None,
        max_fixations: int | None = None,
        mask_radius: float | None = None,
        dataset: str | None = None,
        viewport: Viewport = None,
        any_task: bool = False,
    ) -> list[np.ndarray]:
        """`n` arrays of (x, y) pixels, each with its start first, as long as the training data's.

        `mode` to `mask_radius` replace the branch's `scanpath` settings.
        """
        conditions = self.conditions(task, branch, dataset, start, any_task)
        given = {"mode": mode, "temperature": temperature, "stop": stop}
        given |= {"max_fixations": max_fixations, "mask_radius": mask_radius}
        changes = {key: value for key, value in given.items() if value is not None}
        rules = scanpath_rules(self.checkpoint, conditions, changes, greedy)
        simulations = self.runner.simulations(
            [Page.of(image, viewport)], conditions, rules, n, seed
        )
        _warn_of_absence(conditions.task, simulations)
        viewers = zip(*simulations[0].viewings, strict=True)
        return [np.concatenate([screen.points for screen in viewer]) for viewer in viewers]

    def simulation(
        self,
        image: ImageLike,
        n: int = REGION_VIEWERS,
        seconds: float | None = None,
        seed: int = 0,
        task: str | None = None,
        branch: str | None = None,
        dataset: str | None = None,
        start: Start = None,
        viewport: Viewport = None,
        any_task: bool = False,
    ) -> Simulation:
        """`n` viewers to keep: the three calls below, and shorter times, can be had from them.

        By default they view for three seconds, under the first branch that has durations.
        """
        branch = branch or viewing_branch(self.checkpoint)
        conditions = self.conditions(task, branch, dataset, start, any_task)
        rules = viewing_rules(self.checkpoint, conditions, seconds)
        simulations = self.runner.simulations(
            [Page.of(image, viewport)], conditions, rules, n, seed
        )
        _warn_of_absence(conditions.task, simulations)
        return simulations[0]

    def simulate(
        self,
        image: ImageLike,
        n: int = VIEWERS,
        seconds: float | None = None,
        seed: int = 0,
        *,
        task: str | None = None,
        branch: str | None = None,
        dataset: str | None = None,
        start: Start = None,
        viewport: Viewport = None,
        any_task: bool = False,
    ) -> "pd.DataFrame":
        """subject, fixation (0 is the start), x, y, and onset and duration in milliseconds."""
        seen_so = task, branch, dataset, start, viewport, any_task
        return self.simulation(image, n, seconds, seed, *seen_so).table()

    def heatmap(
        self,
        image: ImageLike,
        seconds: float | None = None,
        n: int = VIEWERS,
        seed: int = 0,
        *,
        task: str | None = None,
        branch: str | None = None,
        dataset: str | None = None,
        start: Start = None,
        viewport: Viewport = None,
        any_task: bool = False,
    ) -> np.ndarray:
        """[height, width], summing to 1: the density of a whole viewing, without its start."""
        seen_so = task, branch, dataset, start, viewport, any_task
        return self.simulation(image, n, seconds, seed, *seen_so).density().pixels()

    def regions(
        self,
        image: ImageLike,
        regions: RegionsLike,
        seconds: float | None = None,
        n: int = REGION_VIEWERS,
        seed: int = 0,
        *,
        task: str | None = None,
        branch: str | None = None,
        dataset: str | None = None,
        start: Start = None,
        viewport: Viewport = None,
        any_task: bool = False,
    ) -> "pd.DataFrame":
        """share, seen and first_look by name, for boxes (x, y, width, height) or a label image."""
        areas = regions_of(regions, image)
        seen_so = task, branch, dataset, start, viewport, any_task
        return measure(self.simulation(image, n, seconds, seed, *seen_so), areas)

    def as_module(
        self,
        task: str | None = None,
        branch: str | None = None,
        *,
        dataset: str | None = None,
        any_task: bool = False,
    ) -> DensityModule:
        """[B, 3, H, W] RGB in [0, 1] to a log density [B, h, w], with gradients."""
        asked = self.conditions(task, branch, dataset, any_task=any_task)
        module = DensityModule(self.module, asked.branch, asked.task, asked.dataset)
        return module.to(self.compute.device)

    def conditions(
        self,
        task: str | None = None,
        branch: str | None = None,
        dataset: str | None = None,
        start: Start = None,
        any_task: bool = False,
    ) -> Conditions:
        """The arguments as the model takes them, with their defaults filled in."""
        name = self.spec.branch_name(branch)
        with self.runner.turn:  # A new prompt runs the text model.
            asked = self._prompt(name, task, any_task)
        conditions = Conditions(
            name, asked, setting(self.module, name, dataset), parse_start(start)
        )
        tail = self.module.branch(name)
        if start is not None and not (tail.fusion.memory or tail.decoder.follows_start):
            log.warning("The maps of the branch '%s' are the same for every start.", name)
        return conditions

    def task(self, task: str | None, branch: str) -> str:
        """The prompt that the branch is given for `task`."""
        return self.conditions(task, branch).task


def _warn_of_absence(task: str, results: Sequence[Prediction] | Sequence[Simulation]) -> None:
    for message in filter(None, (absence(task, result.present) for result in results)):
        log.warning("%s", message)
