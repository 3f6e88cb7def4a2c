"""The whole job on built-in data, as `zoo demo` shows it."""

import logging
from pathlib import Path
from typing import Any

import zoo
from zoo.data.images import load_rgb
from zoo.data.partition import partition
from zoo.data.sources import GENERATED, open_dataset
from zoo.io.files import refuse_taken
from zoo.render.drawing import heat_overlay, save_png, scanpath_overlay, sheet

PROMPTS = ("count the people", "identify the action")
log = logging.getLogger("zoo")


def demo(out: Path, **machine: Any) -> dict[str, Any]:
    """Returns the files that it wrote, and the scores of the model that it trained."""
    refuse_taken(out)
    files = {"photograph": out / "glance.png", "prompts": out / "prompts.png"}
    files |= {"run": out / "run", "report": out / "report.html", "published": out / "published"}
    log.info("1/5 The trained glance model looks at a photograph")
    _photograph(files["photograph"], machine)
    log.info("2/5 A new saliency head trains on generated scenes with simulated viewers")
    settings = {"train.epochs": 12, "input.size": [336, 210]}
    zoo.train("glance", {"saliency": GENERATED}, out=files["run"], settings=settings, **machine)
    log.info("3/5 It is scored on scenes that it has not seen")
    metrics = ["cc", "kl", "sim", "nss", "sauc"]
    result = zoo.evaluate(
        files["run"], GENERATED, metrics=metrics, report=files["report"], **machine
    )
    log.info("4/5 It is published")
    zoo.publish(files["run"], files["published"], slim=True)
    log.info("5/5 The published model answers each prompt")
    _prompts(files["published"], files["prompts"], machine)
    return {"files": {name: str(path) for name, path in files.items()}, "scores": result.summary()}


def _photograph(path: Path, machine: dict[str, Any]) -> None:
    """The US Navy's portrait of Grace Hopper, which is in the public domain."""
    import matplotlib

    photo = load_rgb(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg"))
    model = zoo.load("glance", **machine)
    panels = [
        (f'"{task}"', heat_overlay(photo, model.predict(photo, task).coarse.grid))
        for task in PROMPTS
    ]
    paths = model.scanpaths(photo, branch="freeview", n=1)
    panels.append(("free viewing, one sampled scanpath", scanpath_overlay(photo, paths)))
    save_png(path, sheet(panels, 3))


def _prompts(checkpoint: Path, path: Path, machine: dict[str, Any]) -> None:
    model, dataset = zoo.load(checkpoint, **machine), open_dataset(GENERATED)
    panels = []
    for case in partition(dataset).select(dataset, "test")[:6]:
        density = model.predict(case.stimulus.path, case.task).coarse.grid
        panels.append((f'"{case.task}"', heat_overlay(load_rgb(case.stimulus.path), density)))
    save_png(path, sheet(panels, 3))
