"""A reduced HAT's validation cIG on OSIE for each batching: batching.py DATA [SECONDS]

Each trains for about SECONDS, and the grouped ones also for a fifth of that, at the same precision
and with the feature cache warm. A run's score is the best of its validations.
"""

import sys
import tempfile
from pathlib import Path

import zoo
from zoo.data.augment import View
from zoo.data.sources import open_dataset
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource
from zoo.training.progress import Result

REDUCED = {"input.size": [256, 160], "backbone.layers": 2}
PARTS = Path(__file__).parents[1] / "partitions" / "osie.csv"
BATCHINGS = ((32, 1), (2, 16), (1, 32))


def train(data: Path, images: int, states: int, steps: int, validated: int = 24) -> Result:
    recipe = {"images": images, "states": states, "max_steps": steps}
    recipe |= {"validate_every": -(-steps // 2), "validation_images": validated}
    settings = REDUCED | {f"train.{option}": value for option, value in recipe.items()}
    with tempfile.TemporaryDirectory() as run:
        return zoo.train("hat", {"freeview": data / "osie"}, PARTS, run, settings=settings)


def fill_cache(data: Path) -> None:
    source = FeatureSource(zoo.build("hat", settings=REDUCED), "freeview", Compute.choose())
    for stimulus in open_dataset(data / "osie").stimuli.values():
        source([View(stimulus, source.model.input_size(stimulus.size))])


def main(data: Path, seconds: float) -> None:
    fill_cache(data)
    print("| Images × states | Steps | Seconds | Validation cIG |\n|---|---|---|---|")
    for images, states in BATCHINGS:
        probe = train(data, images, states, max(2, 24 // images), validated=1)
        pace = probe.train_seconds / probe.steps
        for budget in (seconds,) if states == 1 else (seconds / 5, seconds):
            run = train(data, images, states, int(budget / pace))
            pace = run.train_seconds / run.steps
            score = run.branches["freeview"]["validation"]["cig"]
            cells = f"{run.steps} | {run.train_seconds:.0f} | {score:.2f}"
            print(f"| {images} × {states} | {cells} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 120)
