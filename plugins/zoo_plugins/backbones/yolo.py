"""TDSal's backbone: layers 0-9 of YOLOv5su, built by ultralytics."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
from PIL import Image
from torch import nn

from zoo.errors import ZooError
from zoo.interfaces import Backbone, Shape, Stage
from zoo.io.files import cache_folder
from zoo.io.tensors import load_exactly
from zoo.io.weights import wanted, weights_file
from zoo_plugins.pretrained.sources import pinned

# Each stage's output, its layers and its shape.
STAGES = {
    "stride4": (slice(0, 3), Shape(64, 4)),
    "stride8": (slice(3, 5), Shape(128, 8)),
    "stride16": (slice(5, 7), Shape(256, 16)),
    "stride32": (slice(7, 10), Shape(512, 32)),
}


@contextmanager
def contained() -> Iterator[None]:
    """Use ultralytics offline, and then undo what importing it does to the process."""
    settings = {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_VERBOSE": "false",
        "YOLO_CONFIG_DIR": str(cache_folder("ultralytics")),
    }
    threads = torch.get_num_threads()
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch.object(torch, "save", torch.save),
        mock.patch.object(torch, "set_printoptions"),
        mock.patch.object(Image, "open", Image.open),
        np.printoptions(),
        warnings.catch_warnings(),
    ):
        import cv2

        with mock.patch.object(cv2, "setNumThreads"):
            yield
    torch.set_num_threads(threads)


class Yolo(Backbone):
    """`weights` is `yolov5su`, a `.pt` file of that architecture, or `none`."""

    def __init__(self, *, weights: str | None = "yolov5su", frozen: bool = True) -> None:
        with contained():
            from ultralytics.nn.modules import Conv
            from ultralytics.nn.tasks import parse_model, yaml_model_load

            layout = yaml_model_load("yolov5s.yaml") | {"head": []}
            self.layers = parse_model(layout, ch=3, verbose=False)[0].requires_grad_(not frozen)
        for module in self.layers.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps, module.momentum = 1e-3, 0.03  # As in a whole YOLO model.
            elif isinstance(module, nn.Conv2d):
                # BatchNorm's statistics stay fixed, so random weights must keep the scale.
                nn.init.kaiming_normal_(module.weight)
            elif type(module) is Conv:
                vars(module)["activations"] = {"conv": "act"}
        self.weights = weights
        stages = [
            Stage(name, self.layers[layers], [before], [name], foldable=True)
            for (name, (layers, _)), before in zip(STAGES.items(), ["image", *STAGES], strict=False)
        ]
        super().__init__(stages, {name: shape for name, (_, shape) in STAGES.items()})

    def load_pretrained(self) -> None:
        if not wanted(self.weights):
            return
        with weights_file(pinned(self.weights)) as path, contained():
            from ultralytics.nn.tasks import torch_safe_load

            allowed = torch.serialization.get_safe_globals()
            try:
                # Its own search would strip apostrophes, rename the file and download another.
                search = "ultralytics.utils.downloads.attempt_download_asset"
                with mock.patch(search, return_value=str(path.resolve())):
                    content = torch_safe_load("weights.pt", safe_only=True)[0]
                tensors = (content.get("ema") or content["model"]).model[:10].state_dict()
            except Exception as error:
                raise ZooError(
                    f"{path} was refused: it is cut off or damaged, or holds something other than "
                    "a YOLO model. Nothing in it was run."
                ) from error
            finally:
                torch.serialization.clear_safe_globals()
                torch.serialization.add_safe_globals(allowed)
            load_exactly(self.layers, tensors, path)
