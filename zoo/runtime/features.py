"""From a dataset's images to what one branch's fusion prepared, with frozen stages cached."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.data.augment import View
from zoo.data.images import model_input
from zoo.data.records import Stimulus
from zoo.interfaces import Features
from zoo.io.tensors import fingerprint
from zoo.model.network import Model, Stages, frozen_front, needed, run
from zoo.prediction.scene import Scene
from zoo.runtime.cache import TensorCache
from zoo.runtime.compute import Compute
from zoo.runtime.fast_layers import frozen_copy

# Raise this when a change to the code makes frozen stages compute other values.
FEATURE_VERSION = 1


def to_tensor(pixels: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """[H, W, 3] bytes to [B, 3, H, W] in [0, 1], channels last."""
    return torch.from_numpy(np.stack(pixels)).to(device).permute(0, 3, 1, 2).float().div_(255)


class FeatureSource:
    """The stages at the front that are frozen when this is made are taken never to change.

    For `inference` nothing will change, so the rest of the branch runs as a faster copy too.
    """

    def __init__(
        self,
        model: Model,
        branch: str,
        compute: Compute,
        cached: bool = True,
        inference: bool = False,
    ) -> None:
        frozen = Stages(frozen_front(model.path(branch)))
        model = frozen_copy(model.only([branch]), compute) if inference else model
        self.model, self.branch, self.compute = model, model.branch(branch), compute
        path = model.path(branch)
        self.front, self.rest = path[: len(frozen.list)], path[len(frozen.list) :]
        if not inference:
            self.front = frozen_copy(frozen, compute).list
        self.wanted = sorted(needed(self.rest, self.branch.fusion.reads)[1])
        self.cache = TensorCache() if cached and any(True for _ in frozen.parameters()) else None
        if self.cache:
            self.key = (
                f"{FEATURE_VERSION} {fingerprint(frozen.state_dict())} {model.spec.backbone} "
                f"{self.wanted} {compute.dtype} {compute.device.type}"
            )

    def __call__(self, views: Sequence[View]) -> Any:
        """`views` must have the same input size."""
        keys = [self._key(view) for view in views]
        found = {key: self.cache.get(key) if self.cache else None for key in keys}
        missing = list(
            {k: view for k, view in zip(keys, views, strict=True) if not found[k]}.items()
        )
        # A CPU gains nothing from a batch, and alone an image's values cannot depend on another's.
        chunk = 1 if self.compute.device.type == "cpu" else len(views)
        for first in range(0, len(missing), chunk):
            some = dict(missing[first : first + chunk])
            computed = self._compute(list(some.values()))
            for row, key in enumerate(some):
                found[key] = entry = {name: tensor[row] for name, tensor in computed.items()}
                if self.cache:
                    self.cache.put(key, entry)
        entries = [found[key] or {} for key in keys]
        features = {
            name: _channels_first(torch.stack([e[name].to(self.compute.device) for e in entries]))
            for name in self.wanted
        }
        with self.compute.autocast():
            return self.branch.encode(features, self.rest)

    @torch.no_grad()
    def scene(self, stimulus: Stimulus) -> Scene:
        size = self.model.input_size(stimulus.size)
        return Scene(self.branch, self([View(stimulus, size)]), self.compute, stimulus.size, size)

    def _key(self, view: View) -> str:
        content = "blank" if self.model.spec.input.blank else f"{view.stimulus.digest} {view.flip}"
        return f"{self.key if self.cache else ''} {content} {view.size} {view.angle}"

    @torch.no_grad()
    def _compute(self, views: Sequence[View]) -> Features:
        """The frozen features with their channels last, and rounded if they will be stored."""
        blank = self.model.spec.input.blank
        pixels = [np.asarray(v.moved(model_input(v.stimulus.path, v.size, blank))) for v in views]
        images = to_tensor(pixels, self.compute.device)
        with self.compute.autocast():
            features = run(self.front, {"image": images}, self.wanted)
        if self.cache:
            dtype = self.compute.dtype
            features = {n: x.to(dtype) if x.is_floating_point() else x for n, x in features.items()}
        return {name: x.permute(0, 2, 3, 1) if x.ndim == 4 else x for name, x in features.items()}


def _channels_first(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor
