"""Prints the figures of docs/seek.md that `zoo eval` does not give, through the public calls.

    python recipes/seek/measure.py DATA [CKPT]

They are on check-targets.csv, to which nothing was fitted.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from targets import PEOPLE, labelled

import zoo
from zoo.data.records import Case
from zoo.prediction.predictor import Predictor

VIEWERS = 50


def search(model: Predictor, case: Case, task: str) -> dict[str, float]:
    """How viewers who are given `task` fare with the target of `case`."""
    paths = [path[1:] for path in model.scanpaths(case.stimulus.path, task, n=VIEWERS)]
    hits = [case.on_target(path) for path in paths]
    return {
        **{f"within {n}": np.mean([hit[:n].any() for hit in hits]) for n in PEOPLE},
        "ends on it": np.mean([hit[-1:].any() for hit in hits]),
        "fixations": np.mean([len(path) for path in paths]),
        "present": model.predict(case.stimulus.path, task).present,
    }


def main(data: Path, checkpoint: str = "seek") -> None:
    model, rows = zoo.load(checkpoint), []
    for case, other in zip(*labelled(data, "check"), strict=True):
        rows.append({"asked for": "the target", **search(model, case, case.task)})
        rows.append({"asked for": "an absent thing", **search(model, case, other.task)})
    table = pd.DataFrame(rows).assign(said=lambda table: table.present >= 0.5)
    groups = table.groupby("asked for", sort=False)
    print(groups.mean().round(3).to_string(), "\n\nStandard errors over targets:")
    print(groups.sem().round(3).to_string(), "\n\nThe chance of presence, against the truth:")
    table["there"] = table["asked for"] == "the target"
    bins = table.groupby(pd.cut(table.present, [0, 0.1, 0.5, 0.9, 1]))
    print(bins.agg(n=("there", "size"), said=("present", "mean"), there=("there", "mean")).round(2))


if __name__ == "__main__":
    logging.getLogger("zoo").setLevel(logging.ERROR)
    main(Path(sys.argv[1]), *sys.argv[2:])
