"""From next-fixation densities to whole scanpaths."""

from collections.abc import Callable, Sequence

import numpy as np

from zoo.config.decoding import Decoding

# Histories in pixels, to weights [S, h, w] and stop probabilities [S] or None.
Step = Callable[[Sequence[np.ndarray]], tuple[np.ndarray, np.ndarray | None]]
PATHS_AT_ONCE = 128


class Field:
    """The pixels, at about the model's input size, that one scanpath may still fixate."""

    def __init__(self, shape: tuple[int, ...], zoom: int) -> None:
        self.zoom = zoom
        self.open = np.ones((shape[0] * zoom, shape[1] * zoom), bool)
        self.counts = np.full(shape, zoom * zoom, np.float32)  # Open pixels in each cell.

    def close(self, x: float, y: float, radius: float) -> None:
        zoom, (rows, columns) = self.zoom, self.counts.shape
        top = max(0, int((y - radius) // zoom))
        bottom = min(rows, int((y + radius) // zoom) + 1)
        left = max(0, int((x - radius) // zoom))
        right = min(columns, int((x + radius) // zoom) + 1)
        ys, xs = np.ogrid[top * zoom : bottom * zoom, left * zoom : right * zoom]
        patch = self.open[top * zoom : bottom * zoom, left * zoom : right * zoom]
        patch &= (xs - x) ** 2 + (ys - y) ** 2 > radius**2 + 1e-6
        counts = patch.reshape(bottom - top, zoom, right - left, zoom).sum((1, 3))
        self.counts[top:bottom, left:right] = counts

    def choose(self, weights: np.ndarray, rng: np.ndarray | None) -> tuple[int, int] | None:
        """A sample, or with no `rng` the first open pixel of the best cell that has one."""
        if not self.counts.any():
            return None
        if rng is None:
            cell = int(np.where(self.counts > 0, weights, -1).argmax())
        else:
            running = np.cumsum(weights * self.counts, dtype=np.float64)
            cell = int(np.searchsorted(running, rng[0] * running[-1], side="right"))
        top, left = (self.zoom * index for index in divmod(cell, self.counts.shape[1]))
        pixels = np.flatnonzero(self.open[top : top + self.zoom, left : left + self.zoom])
        down, across = divmod(pixels[0 if rng is None else int(rng[1] * len(pixels))], self.zoom)
        return left + across, top + down


def decode(
    step: Step,
    starts: Sequence[np.ndarray],
    size: tuple[int, int],
    input_width: int,
    rules: Decoding,
    seed: Sequence[int] | None,
) -> list[np.ndarray]:
    """A scanpath [n, 2] from each start, in an image's pixels: greedy if there is no `seed`.

    Each path has a random stream of its own, so it does not depend on how many are asked for.
    """
    paths = [np.array([start], np.float64) for start in starts]
    for first in range(0, len(paths), PATHS_AT_ONCE):
        active = list(range(first, min(len(paths), first + PATHS_AT_ONCE)))
        streams = {i: np.random.default_rng([*seed, i]) for i in active if seed is not None}
        fields: dict[int, Field] = {}
        for _ in range(rules.max_fixations or 20):
            weights, stops = step([paths[i] for i in active])
            if streams and rules.temperature:
                weights = weights.astype(np.float64) ** (1 / rules.temperature)
            zoom = max(1, round(input_width / weights.shape[2]))
            scale = np.divide(size, np.multiply(weights.shape[:0:-1], zoom))
            going = []
            for row, i in enumerate(active):
                rng = streams[i].random(3) if streams else None
                bar = rng[2] if rng is not None and rules.stop == "sample" else 0.5
                if stops is not None and stops[row] > bar:
                    continue
                if i not in fields:
                    fields[i] = Field(weights.shape[1:], zoom)
                if rules.mask_radius:
                    x, y = paths[i][-1] / scale
                    fields[i].close(x, y, rules.mask_radius)
                if (pixel := fields[i].choose(weights[row], rng)) is not None:
                    paths[i] = np.vstack([paths[i], pixel * scale])
                    going.append(i)
            if not (active := going):
                break
    return paths
