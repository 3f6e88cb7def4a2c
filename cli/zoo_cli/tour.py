"""The whole job on built-in data, as `zoo demo` shows it."""

import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

import zoo
from zoo.data.images import load_rgb
from zoo.data.partition import partition
from zoo.data.sources import builtin_dataset, open_dataset
from zoo.io.files import refuse_taken
from zoo.io.transfers import DownloadDeclined, Transfer, watching
from zoo.prediction.predictor import Predictor
from zoo.render.drawing import heat_overlay, save_png, scanpath_overlay, sheet

PHOTO = Path(__file__).with_name("astronaut.jpg")  # Eileen Collins, by NASA. Public domain.
SEARCHES = ("find the helmet", "where is the rocket?")
Captioned = tuple[str, Image.Image]
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Tour:
    device: str | None
    precision: str

    def run(self, out: Path, download_seek: bool) -> dict[str, Any]:
        """Returns the files that it wrote, and the scores of the model that it trained."""
        refuse_taken(out)
        data, run, published = builtin_dataset(), out / "run", out / "published"
        files = {"photograph": out / "glance.png", "prompts": out / "prompts.png"}
        files |= {"run": run, "report": out / "report.html", "published": published}
        device, precision = self.device, self.precision

        log.info("1/6 The trained glance model looks at a photograph")
        save_png(files["photograph"], sheet(self.free_viewing(), 2))
        log.info("2/6 A new saliency head trains on generated scenes with simulated viewers")
        settings = {"train.epochs": 12, "input.size": [336, 210]}
        zoo.train(
            "glance",
            {"saliency": data},
            out=run,
            settings=settings,
            device=device,
            precision=precision,
        )
        log.info("3/6 It is scored on scenes that it has not seen")
        metrics = ["cc", "kl", "sim", "nss", "sauc"]
        result = zoo.evaluate(
            run, data, metrics=metrics, report=files["report"], device=device, precision=precision
        )
        log.info("4/6 It is published")
        zoo.publish(run, published, slim=True)
        log.info("5/6 The published model answers each prompt")
        save_png(files["prompts"], sheet(self.prompts(published), 3))
        log.info("6/6 The trained seek model looks for two things in the photograph")
        if panels := self.searches(download_seek):
            files["searches"] = out / "seek.png"
            save_png(files["searches"], sheet(panels, len(panels)))
        paths = {name: str(path) for name, path in files.items()}
        return {"files": paths, "scores": result.summary()}

    def load(self, checkpoint: str | Path) -> Predictor:
        return zoo.load(checkpoint, self.device, self.precision)

    def free_viewing(self) -> list[Captioned]:
        model, photo = self.load("glance"), load_rgb(PHOTO)
        density = model.heatmap(photo, branch="freeview")
        paths = model.scanpaths(photo, branch="freeview")
        return [
            ("glance: free viewing", heat_overlay(photo, density)),
            ("one simulated viewer", scanpath_overlay(photo, paths)),
        ]

    def searches(self, download: bool) -> list[Captioned]:
        """None of them, if seek's detector is not here and may not be downloaded."""
        photo = load_rgb(PHOTO)
        try:
            with contextlib.nullcontext() if download else watching(Transfer(allowed=False)):
                model = self.load("seek")
                densities = {task: model.heatmap(photo, task=task) for task in SEARCHES}
        except DownloadDeclined:
            log.info("Left out: seek needs a download of 613 MB. `zoo demo --seek` allows it.")
            return []
        return [(f'seek: "{task}"', heat_overlay(photo, x)) for task, x in densities.items()]

    def prompts(self, checkpoint: Path) -> list[Captioned]:
        """Two scenes, each under its three prompts."""
        model, dataset = self.load(checkpoint), open_dataset(builtin_dataset())
        panels = []
        for case in partition(dataset).select(dataset, "test")[:6]:
            density = model.predict(case.stimulus.path, case.task).coarse.grid
            panels.append((f'"{case.task}"', heat_overlay(load_rgb(case.stimulus.path), density)))
        return panels
