"""Predicted scanpaths against people's. None of them includes its starting fixation."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from zoo.data.records import inside
from zoo.evaluation.truth import Truth, Unavailable

Paths = Sequence[np.ndarray]


def _likeness(paths: Paths, others: Paths, label: Callable[[np.ndarray], np.ndarray]) -> float:
    """The longest common subsequence of labels over the longer length, averaged over all pairs."""
    both = [*paths, *others]
    labels = np.split(label(np.concatenate(both)), np.cumsum([len(path) for path in both])[:-1])
    words = [word.tolist() for word in labels]
    scorer = LCSseq.normalized_similarity
    return float(
        cdist(words[: len(paths)], words[len(paths) :], scorer=scorer, dtype=np.float64).mean()
    )


def sequence_score(paths: Paths, truth: Truth) -> float:
    return _likeness(paths, truth.scanpaths, truth.clusters)


def semantic_score(paths: Paths, truth: Truth) -> float:
    return _likeness(paths, truth.scanpaths, truth.segments)


def length(paths: Paths, truth: Truth) -> float:
    return float(np.mean([len(path) for path in paths]))


def found_within(steps: int, paths: Paths, truth: Truth) -> float:
    if (target := truth.case.target) is None:
        raise Unavailable("the data has no target boxes")
    return float(np.mean([inside(path[:steps], target).any() for path in paths]))


found_1, found_3, found_6 = (partial(found_within, steps) for steps in (1, 3, 6))
