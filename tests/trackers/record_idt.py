"""Writes idt.npz: made-up gaze, and the fixations that pymovements' I-DT finds in it.

Run it in an environment that has pymovements (0.28.0 made the stored file).
"""

from pathlib import Path

import numpy as np
import pymovements

# The gaze is in whole pixels. The half keeps clear of ties, which the two programs break otherwise.
DISPERSION, MIN_DURATION = 60.5, 100


def gaze(interval, noise, rng):
    """Fixations of 60 to 600 ms, with saccades between them and a blink now and then."""
    pieces, here = [], np.array([960.0, 540.0])
    for _ in range(60):
        length = int(rng.choice([60, *range(160, 600, 20)])) // interval
        pieces.append(here + rng.normal(0, noise, (length, 2)))
        there = rng.uniform((100, 100), (1820, 980))
        saccade = np.linspace(here, there, 40 // interval + 2)[1:-1]
        blink = np.full((160 // interval, 2), np.nan)
        pieces.append(np.vstack([saccade, blink]) if rng.random() < 0.15 else saccade)
        here = there
    return np.vstack(pieces).round().astype(np.float32)


if __name__ == "__main__":
    stored = {}
    for interval, noise in ((2, 2.0), (4, 4.0), (20, 6.0)):
        points = gaze(interval, noise, np.random.default_rng(interval))
        times = np.arange(len(points)) * interval
        events = pymovements.events.idt(points, times, MIN_DURATION, DISPERSION).frame
        stored[f"gaze_{interval}"] = points
        stored[f"found_{interval}"] = events.select("onset", "offset").to_numpy()
    np.savez_compressed(Path(__file__).with_name("idt.npz"), **stored)
