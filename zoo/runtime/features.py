"""From images to what a branch's fusion prepared: `load` on the host, then `encode` on the device.

`load` only decodes or reads the cache, so any thread may run it ahead.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.batch import send
from zoo.data.augment import View
from zoo.data.images import ImageLike, model_input
from zoo.interfaces import Features, Stage
from zoo.io.tensors import fingerprint
from zoo.model.network import Branch, Model, Stages, frozen_front, needed, run_stages
from zoo.runtime.cache import TensorCache, reading_seconds
from zoo.runtime.compute import Compute
from zoo.runtime.fast_layers import frozen_copy
from zoo.runtime.threads import threads
from zoo.runtime.watch import Watch


def to_tensor(pixels: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """[H, W, 3] bytes to [B, 3, H, W] in [0, 1], channels last."""
    return send(torch.from_numpy(np.stack(pixels)), device).permute(0, 3, 1, 2).float().div_(255)


@dataclass(frozen=True)
class Loaded:
    """One image at the model's input size: its stored features, or else its pixels [H, W, 3]."""

    key: str
    content: Features | np.ndarray


class FeatureSource:
    """Serves one `branch`, or with None all of them.

    The stages at the front that are frozen when this is made are taken never to change. For
    `inference` nothing will change, so `model` is a faster copy. Make a new source when
    `watch.changed` says that the original has moved on.
    """

    def __init__(
        self,
        model: Model,
        branch: str | None,
        compute: Compute,
        cached: bool = True,
        inference: bool = False,
    ) -> None:
        frozen = Stages(frozen_front(_path(model, branch)))
        self.watch = Watch(model)
        if inference:
            model = frozen_copy(model if branch is None else model.only([branch]), compute)
        self.model = model
        self.compute, self._name = compute, branch
        path = _path(self.model, branch)
        self.front, self.rest = path[: len(frozen.list)], path[len(frozen.list) :]
        if not inference:
            self.front = frozen_copy(frozen, compute).list
        self.reads = sorted(model.reads if branch is None else self.branch.fusion.reads)
        self.wanted = sorted(needed(self.rest, self.reads)[1])
        # Features that may be stored are rounded, so that the results are the same either way.
        self.rounds = cached and bool(list(frozen.parameters()))
        self.cache, self.key = self._open_cache(frozen) if self.rounds else (None, "")

    @property
    def branch(self) -> Branch:
        return self.model.branch(self._name)

    def load(self, view: View) -> Loaded:
        return self.load_image(view.stimulus.path, view.stimulus.digest, view.size, view)

    def load_image(
        self, image: ImageLike, digest: str, size: tuple[int, int], view: View | None = None
    ) -> Loaded:
        """`digest` is the image's content hash, and `size` the model's input size for it."""
        blank = self.model.spec.input.blank
        flip, angle = (view.flip, view.angle) if view else (False, 0)
        content = "blank" if blank else f"{digest} {bool(flip)}"
        key = f"{self.key} {content} {size[0]}x{size[1]} {angle:g}"
        if self.cache and (stored := self.cache.get(key)):
            return Loaded(key, stored)
        picture = model_input(image, size, blank)
        return Loaded(key, np.asarray(view.moved(picture) if view else picture))

    def computed(self, images: Sequence[Loaded]) -> list[Loaded]:
        """The same images, with the frozen features in place of any pixels."""
        entries = self._entries(images)
        return [Loaded(image.key, entries[image.key]) for image in images]

    def features(self, images: Sequence[Loaded]) -> Features:
        """What `prepare` reads, for images of one input size."""
        entries, stacked = self._entries(images), {}
        # What was computed just now for one image belongs to this call, and needs no copy.
        fresh = len(images) == 1 and isinstance(images[0].content, np.ndarray)
        for name in self.wanted:
            rows = [send(entries[image.key][name], self.compute.device) for image in images]
            stacked[name] = _channels_first(
                rows[0][None].contiguous() if fresh else torch.stack(rows)
            )
        with self.compute.autocast():
            return run_stages(self.rest, stacked, self.reads)

    def prepare(self, features: Features, branch: str | None = None) -> Any:
        """What the branch's `forward` takes."""
        tail = self.model.branch(branch or self._name)
        with self.compute.autocast():
            return tail.encode(features, None if self._name is None else [])

    def encode(self, images: Sequence[Loaded]) -> Any:
        return self.prepare(self.features(images))

    def __call__(self, views: Sequence[View]) -> Any:
        return self.encode([self.load(view) for view in views])

    def _entries(self, images: Sequence[Loaded]) -> dict[str, Features]:
        entries = {x.key: x.content for x in images if isinstance(x.content, dict)}
        pixels = {x.key: x.content for x in images if isinstance(x.content, np.ndarray)}
        missing, step = list(pixels), self.compute.images_at_once
        for first in range(0, len(missing), step):
            keys = missing[first : first + step]
            computed = self._front([pixels[key] for key in keys])
            for row, key in enumerate(keys):
                entries[key] = {name: tensor[row] for name, tensor in computed.items()}
                if self.cache:
                    self.cache.put(key, entries[key])
        return entries

    @torch.no_grad()
    def _front(self, pixels: Sequence[np.ndarray]) -> Features:
        """The frozen features with their channels last, and rounded if they will be stored."""
        images = to_tensor(pixels, self.compute.device)
        with self.compute.autocast():
            features = run_stages(self.front, {"image": images}, self.wanted)
        if self.rounds:
            dtype = self.compute.dtype
            features = {n: x.to(dtype) if x.is_floating_point() else x for n, x in features.items()}
        return {name: x.permute(0, 2, 3, 1) if x.ndim == 4 else x for name, x in features.items()}

    def _open_cache(self, frozen: Stages) -> tuple[TensorCache | None, str]:
        """The cache, if reading is faster than computing, and the start of its keys.

        That holds the stages' options and weights, and for their code, what a fixed image gives.
        """
        spec, on_cpu = self.model.spec, self.compute.device.type == "cpu"
        width, height = self.model.input_size(spec.input.size)
        probe = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
        if not on_cpu:
            fingerprint(self._front([probe]))  # A first call also loads the device's kernels.
        clock = time.thread_time if on_cpu else time.perf_counter
        with threads(1):  # The order of a sum, and so its last bit, depends on the threads.
            began = clock()
            output = {name: x.cpu() for name, x in self._front([probe]).items()}
            pays = clock() - began >= reading_seconds(output)
        key = f"{spec.backbone} {fingerprint(frozen.state_dict())} {fingerprint(output)}"
        return TensorCache() if pays else None, key


def _path(model: Model, branch: str | None) -> list[Stage]:
    return model.shared.list if branch is None else model.path(branch)


def _channels_first(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor
