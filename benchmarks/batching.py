"""How a reduced HAT's validation cIG on OSIE grows with training time, for each batching.

python benchmarks/batching.py DATA [SECONDS]

Every batching gets the same seconds, precision and warm feature cache.
"""

import csv
import sys
import tempfile
from pathlib import Path

import zoo

REDUCED = {"input.size": [256, 160], "backbone.layers": 2, "train.validation_images": 16}
BATCHINGS = ((32, 1), (4, 8), (2, 16), (1, 32))
VALIDATIONS = 12


def curve(
    data: Path, images: int, states: int, steps: int, every: int
) -> list[tuple[float, float]]:
    """Seconds of training and the validation score, at each validation."""
    settings = REDUCED | {
        "train.images": images,
        "train.states": states,
        "train.validate_every": every,
    }
    parts = Path(__file__).parents[1] / "partitions" / "osie.csv"
    with tempfile.TemporaryDirectory() as run:
        zoo.train(
            "hat", {"freeview": data / "osie"}, parts, run, max_steps=steps, settings=settings
        )
        with Path(run, "history.csv").open() as file:
            return [
                (float(row["seconds"]), float(row["validation"])) for row in csv.DictReader(file)
            ]


def main(data: Path, seconds: float) -> None:
    curve(data, 64, 1000, 8, 8)  # One pass over the images fills the cache.
    curves = {}
    for images, states in BATCHINGS:
        (before, _), (after, _) = curve(data, images, states, 8, 4)
        steps = round(4 * seconds / (after - before))
        curves[images, states] = points = curve(
            data, images, states, steps, -(-steps // VALIDATIONS)
        )
        print(
            f"{images} × {states}, {steps} steps:",
            *(f"{s:.0f} s {v:.2f};" for s, v in points),
            flush=True,
        )
    spent, goal = max(curves[BATCHINGS[0]], key=lambda point: point[1])
    print(f"\n| Images × states | Seconds to {goal:.2f} bits | Sooner by | Best cIG | In seconds |")
    print("|---|---|---|---|---|")
    for (images, states), points in curves.items():
        first = next((at for at, score in points if score >= goal), float("inf"))
        best = max(score for at, score in points if at <= curves[BATCHINGS[0]][-1][0])
        cells = (
            f"{first:.0f} | {spent / first:.1f}× | {best:.2f} | {curves[BATCHINGS[0]][-1][0]:.0f}"
        )
        print(f"| {images} × {states} | {cells} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 240)
