"""Median seconds of a warm Python call on new image files: calls.py KIND CKPT FOLDER DEVICE"""

import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import zoo

WARM_UP = 2


def main(kind: str, checkpoint: str, folder: str, device: str) -> None:
    model = zoo.load(checkpoint, device)
    tasks = model.spec.branches[model.spec.default_branch].tasks
    work: dict[str, Callable[[Path], object]] = {
        "greedy": {"first": lambda image: model.scanpaths(image, tasks[0], greedy=True)},
        "sampled": {"first": lambda image: model.scanpaths(image, tasks[0], n=100)},
        "map": {
            "first": lambda image: model.predict(image, tasks[0]).density,
            "prompt": lambda image: model.predict(image, tasks[1]).density,
        },
    }[kind]
    if "freeview" in model.spec.branches:
        work["branch"] = lambda image: model.predict(image, branch="freeview").density
    times = defaultdict(list)
    for image in sorted(Path(folder).iterdir())[: WARM_UP + (5 if kind == "sampled" else 25)]:
        for name, call in work.items():
            began = time.perf_counter()
            call(image)
            times[name].append(time.perf_counter() - began)
    print(json.dumps({name: statistics.median(each[WARM_UP:]) for name, each in times.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
