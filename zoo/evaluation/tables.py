"""The scores of each image and of each fixation, as frames for the user's own statistics."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.records import Case, Scanpath
from zoo.evaluation.truth import durations_of

CASE = ["image", "task"]
FIXATION = [*CASE, "subject", "trial", "fixation", "x", "y", "duration"]


def image_table(
    scores: pd.DataFrame, cases: Sequence[Case], names: Mapping[str, str], metrics: Sequence[str]
) -> pd.DataFrame:
    """`names` has each row's model. Kept columns are here if they never vary within a case."""
    keys = [(case.stimulus.name, case.task) for case in cases]
    facts = pd.DataFrame(keys, columns=CASE).assign(fixations=[len(c.fixations()) for c in cases])
    kept = {name: [_texts(case, name) for case in cases] for name in _kept_names(cases)}
    fixed = {
        name: [next(iter(texts), "") for texts in column]
        for name, column in kept.items()
        if all(len(texts) <= 1 for texts in column)
    }
    means = scores.assign(mean=scores.total / scores.weight.where(scores.weight > 0))
    frames = []
    for row, name in names.items():
        wide = means[means.row == row].pivot(index=CASE, columns="metric", values="mean")
        own = wide.reindex(keys, columns=metrics).reset_index(drop=True)
        frames.append(_joined(name, facts, own, fixed))
    return pd.concat(frames, ignore_index=True)


def fixation_table(
    scores: pd.DataFrame, cases: Sequence[Case], names: Mapping[str, str], metrics: Sequence[str]
) -> pd.DataFrame:
    """Fixations are numbered from the start, which is 0 and is not scored."""
    trials = [(case, path) for case in cases for path in case.scanpaths]
    facts = _fixations(trials) if trials else pd.DataFrame(columns=FIXATION)
    kept = {
        name: np.concatenate([_column(path, name) for _, path in trials])
        for name in _kept_names(cases)
    }
    lines = scores[scores.fixations.notna()]
    values = dict(
        zip(lines.set_index(["row", "metric", *CASE]).index, lines.fixations, strict=True)
    )
    unknown = {case: np.full(len(case.fixations()), np.nan) for case in cases}
    frames = []
    for row, name in names.items():
        own = {
            metric: np.concatenate(
                [values.get((row, metric, c.stimulus.name, c.task), unknown[c]) for c in cases]
            )
            for metric in metrics
            if (lines.metric == metric).any()
        }
        frames.append(_joined(name, facts, pd.DataFrame(own), kept))
    return pd.concat(frames, ignore_index=True)


def _fixations(trials: Sequence[tuple[Case, Scanpath]]) -> pd.DataFrame:
    paths = [path for _, path in trials]
    counts = [len(path.points) - 1 for path in paths]
    labels = [(case.stimulus.name, case.task, path.subject, path.trial) for case, path in trials]
    frame = pd.DataFrame(np.repeat(np.array(labels, object), counts, 0), columns=FIXATION[:4])
    x, y = np.concatenate([path.points[1:] for path in paths]).T
    numbers = np.concatenate([np.arange(1, count + 1) for count in counts])
    return frame.assign(fixation=numbers, x=x, y=y, duration=durations_of(paths))


def _joined(
    model: str, facts: pd.DataFrame, values: pd.DataFrame, kept: Mapping[str, Any]
) -> pd.DataFrame:
    """A kept column that is called like one of ours gets `_kept` after its name."""
    frame = pd.concat([facts, values], axis=1)
    frame.insert(0, "model", model)
    for name, column in kept.items():
        while name in frame:
            name += "_kept"
        frame[name] = column
    return frame


def _kept_names(cases: Iterable[Case]) -> list[str]:
    return list(dict.fromkeys(n for case in cases for path in case.scanpaths for n in path.columns))


def _column(path: Scanpath, name: str) -> np.ndarray:
    return path.columns[name][1:] if name in path.columns else np.full(len(path.points) - 1, "")


def _texts(case: Case, name: str) -> set[str]:
    return {str(text) for path in case.scanpaths for text in _column(path, name)}
