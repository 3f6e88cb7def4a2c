"""Densities against fixations: a value for each fixation. In every AUC a tie is worth half."""

import math

import numpy as np
import torch
from torch import Tensor

from zoo.evaluation.fixations import Fixations
from zoo.evaluation.truth import Unavailable
from zoo.model.durations import log_density


def nss(fixations: Fixations) -> Tensor:
    return ((fixations.values - 1) / fixations.std).where(fixations.std > 0, 0)


def log_likelihood(fixations: Fixations) -> Tensor:
    return fixations.values.log2()


def information_gain(fixations: Fixations) -> Tensor:
    return (fixations.values / fixations.prior).log2()


def duration_gain(fixations: Fixations) -> Tensor:
    durations = fixations.durations
    if durations is None:
        raise Unavailable("the data or the model has no durations")
    milliseconds = fixations.tensor(durations.milliseconds).float()
    predicted = log_density(durations.predicted, milliseconds)
    return (predicted - log_density(durations.baseline, milliseconds)) / math.log(2)


def auc(fixations: Fixations) -> Tensor:
    """Against all pixels: what Borji's random negatives come to, without their noise."""
    return fixations.rank


def conditional_auc(fixations: Fixations) -> Tensor:
    """HAT's code reports (1 + AUC) / 2, and the `paper` protocol follows it."""
    paper = fixations.truths[0].protocol == "paper"
    return (1 + auc(fixations)) / 2 if paper else auc(fixations)


def shuffled_auc(fixations: Fixations) -> Tensor:
    truth = fixations.truths[0]
    return fixations.rank_among(truth.elsewhere(fixations.density(0)))


def auc_judd(fixations: Fixations) -> Tensor:
    """Against the unfixated pixels, with a threshold at each fixated value. One for the case."""
    below = fixations.below().cpu().numpy()
    x, y = fixations.points.astype(int).T
    _, distinct = np.unique(y * fixations.pixels + x, return_index=True)
    unfixated = fixations.pixels - len(distinct)
    if not unfixated:
        raise Unavailable("every pixel is fixated")
    thresholds, counts = np.unique(below, return_counts=True)
    negatives = thresholds * fixations.pixels - np.sort(below[distinct]).searchsorted(thresholds)
    false_alarms = (1 - negatives[::-1] / unfixated).clip(0, 1)
    hits = counts[::-1].cumsum() / counts.sum()
    return torch.full_like(fixations.values, np.trapezoid([0, *hits, 1], [0, *false_alarms, 1]))
