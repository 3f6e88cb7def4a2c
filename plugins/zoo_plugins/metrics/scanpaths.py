"""Predicted scanpaths as words of labels against people's, and on their own."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from zoo.data.records import Scanpath
from zoo.evaluation.truth import Truth, Unavailable

Paths = Sequence[Scanpath]


def _likeness(paths: Paths, truth: Truth, label: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The longest common subsequence of labels over the longer length, for each pair.

    HAT's code counts the starting fixation, also towards the limit on a predicted path's length.
    """
    if truth.protocol == "paper":
        both = [path.points[: truth.limit] for path in paths]
        both += [path.points for path in truth.people]
    else:
        both = [path.points[1:] for path in (*paths, *truth.people)]
    labels = np.split(label(np.concatenate(both)), np.cumsum([len(path) for path in both])[:-1])
    words = [word.tolist() for word in labels]
    scorer = LCSseq.normalized_similarity
    return cdist(words[: len(paths)], words[len(paths) :], scorer=scorer, dtype=np.float64)


def sequence_score(paths: Paths, truth: Truth) -> np.ndarray:
    return _likeness(paths, truth, truth.clusters)


def semantic_score(paths: Paths, truth: Truth) -> np.ndarray:
    return _likeness(paths, truth, truth.segments)


def length(paths: Paths, truth: Truth) -> np.ndarray:
    return np.array([len(path.points) - 1 for path in paths])


def found_within(steps: int, paths: Paths, truth: Truth) -> np.ndarray:
    if truth.case.target is None:
        raise Unavailable("the data has no target boxes")
    return np.array([truth.case.on_target(path.points[1 : steps + 1]).any() for path in paths])


found_1, found_3, found_6 = (partial(found_within, steps) for steps in (1, 3, 6))
