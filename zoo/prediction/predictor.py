"""A trained model, as `zoo.load` returns it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from zoo.checkpoints.records import Checkpoint
from zoo.data.images import ImageLike, digest, image_size, model_input
from zoo.data.records import DEFAULT_TASK, clean_task
from zoo.density import Density
from zoo.errors import ZooError, listing
from zoo.interfaces import Features
from zoo.prediction.scene import Scene
from zoo.runtime.compute import Compute
from zoo.runtime.fast_layers import frozen_copy
from zoo.runtime.features import to_tensor

MAX_SCANPATHS = 10_000
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Prediction:
    logits: np.ndarray  # On the model's output grid.
    stop: float | None  # The probability that the scanpath ends here.
    task: str
    coarse: Density = field(repr=False)

    @cached_property
    def density(self) -> np.ndarray:
        """[height, width] of the image, summing to 1."""
        return self.coarse.pixels()


@dataclass(frozen=True)
class Encoded:
    identity: str
    size: tuple[int, int]
    features: Features
    scenes: dict[str, Scene] = field(default_factory=dict)


class Predictor:
    """Remembers the last image, so that further prompts and branches do not encode it again."""

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        self.checkpoint, self.compute, self.spec = checkpoint, compute, checkpoint.model.spec
        self.module = frozen_copy(checkpoint.model, compute)
        self._last: Encoded | None = None
        self._announced: set[tuple[str, str]] = set()

    def predict(
        self,
        image: ImageLike,
        task: str | None = None,
        branch: str | None = None,
        history: Sequence[Sequence[float]] | np.ndarray | None = None,
    ) -> Prediction:
        """Where people look next, after `history`: (x, y) pixels, the starting fixation first."""
        branch = self.spec.branch_name(branch)
        task, scene = self.task(task, branch), self._scene(image, branch)
        given = history is not None and len(history) > 0
        answers = scene.ask(task, [_on_image(history if given else [scene.centre], scene.size)])
        stops = answers.stop is not None and self.checkpoint.branches[branch].stops
        stop = float(answers.stop[0]) if stops and answers.stop is not None else None
        return Prediction(answers.logits[0], stop, task, Density(answers.weights[0], scene.size))

    def scanpaths(
        self,
        image: ImageLike,
        task: str | None = None,
        branch: str | None = None,
        n: int = 1,
        seed: int = 0,
        greedy: bool = False,
        start: Sequence[float] | None = None,
        **rules: float | str,
    ) -> list[np.ndarray]:
        """`n` arrays of (x, y) pixels, each with its start (by default the centre) first.

        `rules` replace the branch's `scanpath` settings, such as `temperature`.
        """
        if not 1 <= n <= MAX_SCANPATHS or seed < 0:
            raise ZooError(f"Ask for 1 to {MAX_SCANPATHS:,} scanpaths, with a seed of 0 or more.")
        branch = self.spec.branch_name(branch)
        task, scene = self.task(task, branch), self._scene(image, branch)
        [first] = _on_image([scene.centre if start is None else start], scene.size)
        length = self.checkpoint.branches[branch].fixed_length
        return scene.scanpaths(task, [first] * n, None if greedy else [seed], length, **rules)

    def task(self, task: str | None, branch: str) -> str:
        """The prompt that the branch is given for `task`."""
        known = self.spec.branches[branch].tasks
        if task is None:
            if len(known) > 1 and DEFAULT_TASK not in known:
                raise ZooError(f"The branch '{branch}' needs a task. It knows: {listing(known)}.")
            return known[0] if len(known) == 1 else DEFAULT_TASK
        task, encoder = clean_task(task), self.module.branch(branch).task_encoder
        if task not in encoder.prompts and (branch, task) not in self._announced:
            encoder.require([task])
            nearest = encoder.nearest(task)
            self._announced.add((branch, task))
            if nearest is not None:
                log.warning("'%s' was not trained on. The nearest prompt is '%s'.", task, nearest)
        return task

    @torch.no_grad()
    def _scene(self, image: ImageLike, branch: str) -> Scene:
        key, last = digest(image), self._last
        with self.compute.autocast():
            if last is None or last.identity != key:
                size = image_size(image)
                picture = model_input(image, self.module.input_size(size), self.spec.input.blank)
                features = self.module.encode(to_tensor([np.asarray(picture)], self.compute.device))
                last = self._last = Encoded(key, size, features)
            if branch not in last.scenes:
                tail = self.module.branch(branch)
                seen = self.module.input_size(last.size)
                prepared = tail.encode(last.features)
                last.scenes[branch] = Scene(tail, prepared, self.compute, last.size, seen)
        return last.scenes[branch]


def _on_image(points: object, size: tuple[int, int]) -> np.ndarray:
    try:
        array = np.array(points, np.float64)
    except (ValueError, TypeError):
        array = np.empty(0)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ZooError("Fixations must be (x, y) pairs of numbers.")
    if not ((array >= 0) & (array < size)).all():
        raise ZooError(f"Fixations must lie on the image, which is {size[0]}x{size[1]} pixels.")
    return array
