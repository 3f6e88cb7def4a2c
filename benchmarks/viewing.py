"""How like people a model's simulated viewers are: viewing.py CKPT DATA PARTITION [--on val]

The image is cut into 8x6 cells, and `seen` is the share of viewers who fixate a cell after the
start. The calibration error is the gap between the model's `seen` and people's, averaged within
each tenth of the model's and weighted by the cells in it.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

import zoo
from zoo.data.partition import partition
from zoo.data.records import Case
from zoo.data.sources import open_dataset
from zoo.prediction.people import fixations

GRID = (8, 6)
BINS = 10
EARLY = 6  # Fixations.


def by_cell(table: pd.DataFrame, size: tuple[int, int], viewers: int) -> pd.DataFrame:
    """`seen` and `first_look` of each cell."""
    column, row = (table[["x", "y"]].to_numpy() * GRID // size).astype(int).T
    firsts = table.assign(cell=row * GRID[0] + column).drop_duplicates(["subject", "cell"])
    groups, cells = firsts.groupby("cell"), range(GRID[0] * GRID[1])
    seen = groups.size().reindex(cells, fill_value=0) / viewers
    return pd.DataFrame({"seen": seen, "first_look": groups.onset.median().reindex(cells)})


def agreement(model: list[pd.DataFrame], people: list[pd.DataFrame]) -> dict[str, float]:
    ours, theirs = pd.concat(model, ignore_index=True), pd.concat(people, ignore_index=True)
    gaps, likely = ours.seen - theirs.seen, ours.seen >= 0.5
    bins = gaps.groupby((ours.seen * BINS).astype(int).clip(upper=BINS - 1))
    late = (ours.first_look - theirs.first_look)[likely]
    return {
        "calibration_error": bins.sum().abs().sum() / len(gaps),
        "seen_correlation": ours.seen.corr(theirs.seen),
        "seen_error": gaps.abs().mean(),
        "seen_error_where_half_see": gaps[likely].abs().mean(),
        "first_look_error_where_half_see": late.abs().median(),
    }


def people_of(case: Case, shown: float | None, seconds: float | None) -> pd.DataFrame:
    durations = [
        np.full(len(path.points), np.nan) if path.durations is None else path.durations
        for path in case.scanpaths
    ]
    table = fixations(case, shown, seconds)
    return table.assign(duration=np.concatenate(durations)[table.index])


def compare(pairs: list[tuple[Case, pd.DataFrame, pd.DataFrame]], n: int) -> dict[str, float]:
    """Each of `pairs` is a case, with the model's fixations on it and people's."""
    sides = {
        "model": [(case, table, n) for case, table, _ in pairs],
        "people": [(case, table, len(case.scanpaths)) for case, _, table in pairs],
    }
    figures, whole, early, durations = {}, [], [], []
    for name, rows in sides.items():
        counts = np.concatenate([np.bincount(t.subject - 1, minlength=v) for _, t, v in rows])
        figures |= {f"{name}_fixations": counts.mean(), f"{name}_fixations_sd": counts.std()}
        whole.append([by_cell(t, case.stimulus.size, v) for case, t, v in rows])
        early.append([by_cell(t[t.fixation <= EARLY], c.stimulus.size, v) for c, t, v in rows])
        durations.append(pd.concat(table.duration for _, table, _ in rows).dropna())
    figures |= agreement(*whole)
    figures["calibration_error_first_six"] = agreement(*early)["calibration_error"]
    if all(len(each) for each in durations):
        figures["duration_ks"] = ks_2samp(*durations, method="asymp").statistic
        figures["model_duration"], figures["people_duration"] = (d.median() for d in durations)
    return {name: round(float(value), 4) for name, value in figures.items() if np.isfinite(value)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("data", type=Path)
    parser.add_argument("partition", type=Path)
    parser.add_argument("--on", default="val", choices=["train", "val", "test"])
    parser.add_argument("--dataset", action="append", help="a setting to try; repeatable")
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--images", type=int, help="only the first so many")
    options = parser.parse_args()
    model, data = zoo.load(options.checkpoint), open_dataset(options.data)
    cases = partition(data, options.partition).select(data, options.on)[: options.images]
    pairs = {setting: [] for setting in options.dataset or [None]}
    for seed, case in enumerate(cases):
        for setting, own in pairs.items():
            asked = (case.stimulus.path, options.samples, options.seconds, seed)
            viewers = model.simulation(*asked, dataset=setting)
            own.append((case, viewers.counted(), people_of(case, data.seconds, viewers.seconds)))
    figures = {name or "default": compare(own, options.samples) for name, own in pairs.items()}
    print(json.dumps({"images": len(cases), **figures}, indent=1))


if __name__ == "__main__":
    main()
