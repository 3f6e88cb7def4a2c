"""Metrics against pysaliency, scikit-learn and sums done by hand."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from helpers import TESTS
from reference.record import SIZE, example
from zoo.data.priors import Prior
from zoo.data.records import Case, Scanpath, Stimulus
from zoo.density import Density
from zoo.evaluation import clusters
from zoo.evaluation.scorer import metrics_named
from zoo.evaluation.truth import Observed, OtherImages, Truth

RECORDED = json.loads((TESTS / "reference" / "pysaliency.json").read_text())
seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def score(name, prediction, truth):
    return metrics_named([name])[name].function(prediction, truth)


def case_of(name, *paths, size=SIZE, **more):
    scanpaths = tuple(
        Scanpath(str(n), np.vstack([[0, 0], path]).astype(float)) for n, path in enumerate(paths)
    )
    return Case(Stimulus(name, Path(name), size), "task", scanpaths, **more)


def truth_of(case, *others, values=None):
    observed = Observed(case)
    if values is not None:
        observed.map = values
    uniform = Density(np.ones((1, 1)), case.stimulus.size)
    paths = [path.points[1:] for path in case.scanpaths]
    return Truth(observed, uniform, OtherImages([case, *others]), "sound", scanpaths=paths)


def scores_of(grid, values, points, others):
    truth = truth_of(case_of("a", points), case_of("b", others + 0.5), values=values)
    return {name: score(name, Density(grid, SIZE), truth) for name in [*RECORDED[0], "cig"]}


@pytest.mark.parametrize("seed", range(3))
def test_the_grid_and_the_full_map_both_give_pysaliencys_values(seed):
    grid, full, *truth = example(seed)
    for prediction in (grid, full):
        found = scores_of(prediction, *truth)
        assert {name: found[name] for name in RECORDED[seed]} == pytest.approx(
            RECORDED[seed], abs=1e-9
        )


def test_a_constant_map_scores_chance():
    found = scores_of(np.ones((9, 12)), *example(0)[2:])
    assert [found[name] for name in ("auc_judd", "auc_borji", "sauc", "cauc")] == pytest.approx(
        [0.5] * 4
    )
    assert [found[name] for name in ("cc", "nss", "cig")] == pytest.approx([0] * 3)


@seeded
@given(st.integers(0, 10_000), st.floats(0.01, 100))
def test_invariances(seed, factor):
    grid, full, values, points, others = example(seed)
    found = scores_of(grid, values, points, others)
    assert scores_of(grid * factor, values * factor, points[::-1], others) == pytest.approx(found)
    mirrored = [p * (-1, 1) + (SIZE[0] - 1, 0) for p in (points, others)]
    assert scores_of(full[:, ::-1], values[:, ::-1], *mirrored) == pytest.approx(found)
    for changed, names in (
        (grid + factor, ("cc", "nss")),
        (grid**3, ("auc_judd", "auc_borji", "sauc")),
    ):
        again = scores_of(changed, values, points, others)
        assert [again[name] for name in names] == pytest.approx([found[name] for name in names])
    assert 0 <= found["sim"] <= 1 and found["kl"] >= 0


def test_information_gain_and_the_papers_auc_by_hand():
    truth = truth_of(case_of("a", [[0, 0], [3, 1]], size=(4, 2)))
    density = Density(np.array([[3.0, 1.0]]), (4, 2))
    assert score("cig", density, truth) == pytest.approx((np.log2(1.5) + np.log2(0.5)) / 2)
    assert score("cauc", density, dataclasses.replace(truth, protocol="paper")) == pytest.approx(
        0.75
    )


def test_scanpath_scores_by_hand():
    a, b, c = [5, 5], [55, 5], [30, 40]
    labels = np.zeros((47, 61), np.uint8)
    labels[30:] = 7
    Image.fromarray(labels).save("labels.png")
    case = case_of("a", [a, b, c], [a, c], target=(50, 0, 60, 10))
    truth = truth_of(
        dataclasses.replace(case, stimulus=Stimulus("a", Path(), SIZE, Path("labels.png")))
    )
    truth.observed.centres = np.array([a, b, c])
    predicted = [np.array([c, b, a, c])]
    assert score("ss", predicted, truth) == pytest.approx((2 / 4 + 2 / 4) / 2)
    assert score("semss", predicted, truth) == pytest.approx((3 / 4 + 2 / 4) / 2)
    assert score("ss", [np.empty((0, 2))], truth) == 0
    assert [score(name, predicted, truth) for name in ("found_1", "found_3", "length")] == [0, 1, 4]


def test_mean_shift_equals_scikit_learns():
    from sklearn.cluster import MeanShift, estimate_bandwidth

    rng = np.random.default_rng(0)
    points = rng.uniform(0, 500, (6, 2)).repeat(15, 0) + rng.normal(0, 18, (90, 2))
    bandwidth = clusters.estimate_bandwidth(points)
    assert bandwidth == pytest.approx(estimate_bandwidth(points))
    for factor in (0.2, 0.5, 1.5):
        theirs = MeanShift(bandwidth=bandwidth * factor).fit(points).cluster_centers_
        np.testing.assert_allclose(
            clusters.mean_shift(points, bandwidth * factor), theirs, atol=0.5
        )


def test_one_fixation_makes_one_cluster():
    assert clusters.cluster_centres([np.array([[3.0, 4.0]])]).tolist() == [[3, 4]]


def test_the_prior_is_a_blur_of_24_pixels_in_512_with_a_floor():
    density = (
        Prior.of([case_of("a", [[256, 160]], size=(512, 320))]).density("task", (512, 320)).pixels()
    )
    for marginal, centre in ((density.sum(0), 256), (density.sum(1), 160)):
        assert marginal[centre - 24 : centre + 24].sum() == pytest.approx(0.682, abs=0.015)
    assert density[0, 0] == pytest.approx(0.001 / density.size, rel=1e-3)
