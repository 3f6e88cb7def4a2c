"""Record multimatch_gaze's values for test_metrics.py:

pip install "multimatch_gaze==0.1.3" && python record_multimatch.py
"""

import json
from pathlib import Path

import numpy as np

SCREEN = (800, 600)


def scanpaths(seed):
    """Six scanpaths of 3 to 24 fixations: x, y and milliseconds."""
    rng = np.random.RandomState(seed)
    lengths = [3, *rng.randint(4, 25, 5)]
    return [rng.uniform((0, 0, 60), (*SCREEN, 700), (length, 3)) for length in lengths]


def main():
    from multimatch_gaze import docomparison

    def record(path):
        return np.rec.fromarrays(path.T, names="start_x,start_y,duration")

    values = [
        [
            np.round(docomparison(record(a), record(b), list(SCREEN)), 12).tolist()
            for b in scanpaths(1)
        ]
        for a in scanpaths(0)
    ]
    Path(__file__).with_name("multimatch_gaze.json").write_text(json.dumps(values) + "\n")


if __name__ == "__main__":
    main()
