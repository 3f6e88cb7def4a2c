"""Median seconds of warm Python calls on new image files: calls.py KIND CKPT FOLDER DEVICE"""

import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import zoo  # isort: skip  # Before torch, so that it can set how OpenMP's threads wait.
import torch

from zoo.prediction.predictor import Predictor

WARM_UP, LIST = 2, 16
RUNS = {"sampled": 5, "viewing": 5, "search": 10, "list": 1}  # 15 of any other kind.
Calls = dict[str, Callable[[Path], object]]


def work(kind: str, model: Predictor, images: list[Path]) -> Calls:
    """What is timed on each image, in this order."""
    tasks = model.spec.branches[model.spec.default_branch].tasks
    if kind == "greedy":
        return {"first": lambda image: model.scanpaths(image, tasks[0], greedy=True)}
    if kind == "sampled":
        return {"first": lambda image: model.scanpaths(image, tasks[0], n=100, max_fixations=6)}
    if kind == "search":
        return {
            "first": lambda image: model.predict(image, "dog").density,
            "prompt": lambda image: model.predict(image, f"find the sign {image.stem}").density,
        }
    if kind == "list":
        return {"each": lambda _: model.predict([images.pop() for _ in range(LIST)])}
    if kind == "viewing":
        module, pixels = model.as_module(), torch.rand(1, 3, 600, 800, requires_grad=True)
        return {
            "regions": lambda image: model.regions(image, {"left": (0, 0, 300, 600)}),
            "simulate": model.simulate,
            "heatmap": model.heatmap,
            "module": lambda _: module(pixels.to(model.compute.device))[0, 0, 0].backward(),
        }
    calls: Calls = {
        "first": lambda image: model.predict(image, tasks[0]).density,
        "prompt": lambda image: model.predict(image, tasks[1]).density,
    }
    if "freeview" in model.spec.branches:
        calls["branch"] = lambda image: model.predict(image, branch="freeview").density
    return calls


def main(kind: str, checkpoint: str, folder: str, device: str) -> None:
    images, times = sorted(Path(folder).iterdir()), defaultdict(list)
    calls = work(kind, zoo.load(checkpoint, device), images)
    for image in images[: WARM_UP + RUNS.get(kind, 15)]:
        for name, call in calls.items():
            began = time.perf_counter()
            call(image)
            times[name].append((time.perf_counter() - began) / (LIST if kind == "list" else 1))
    print(json.dumps({name: statistics.median(each[WARM_UP:]) for name, each in times.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
