"""Metrics against pysaliency, multimatch_gaze, scikit-learn and sums done by hand."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from helpers import TESTS
from reference import record_multimatch
from reference.record import SIZE, example
from zoo.data.priors import Prior
from zoo.data.records import Case, Scanpath, Stimulus
from zoo.density import Density
from zoo.evaluation import clusters, values
from zoo.evaluation.fixations import Durations, Fixations
from zoo.evaluation.metrics import metrics_named
from zoo.evaluation.rows import under
from zoo.evaluation.truth import ScoredData, Unavailable
from zoo_plugins.metrics.alignment import DIMENSIONS

RECORDED = json.loads((TESTS / "reference" / "pysaliency.json").read_text())
seeded = settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def function(name):
    return metrics_named([name])[name].function


def score(name, prediction, truth):
    if isinstance(prediction, Density):
        found = values.on_maps(metrics_named([name]), [prediction], under(prediction, truth))
    else:
        found = values.on_scanpaths(metrics_named([name]), list(map(path_of, prediction)), truth)
    return found[name].numbers.mean()


def path_of(fixations, subject=""):
    """Rows of x, y and perhaps a duration, after a start at the corner."""
    rows = np.array(fixations, float) if len(fixations) else np.empty((0, 2))
    rows = np.vstack([np.zeros(rows.shape[1]), rows])
    return Scanpath(subject, rows[:, :2], durations=rows[:, 2] if rows.shape[1] > 2 else None)


def case_of(name, *paths, size=SIZE, task="task", **more):
    Path(name).write_text(name)
    scanpaths = tuple(path_of(path, str(n)) for n, path in enumerate(paths))
    return Case(Stimulus(name, Path(name), size), task, scanpaths, **more)


def truth_of(case, *others, values=None, protocol="sound"):
    truth = ScoredData([case, *others], Prior([]), protocol).truth(case)
    if values is not None:
        truth.observed.map = values
    return truth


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


def test_bits_and_the_papers_auc_by_hand():
    case = case_of("a", [[0, 0], [3, 1]], size=(4, 2))
    truth, density = truth_of(case), Density(np.array([[3.0, 1.0]]), (4, 2))
    truth.observed.prior = Density(np.array([[1.0, 4.0]]), (4, 2))
    assert score("ll", density, truth) == pytest.approx(np.log2([1.5, 0.5]).mean())
    assert score("cig", density, truth) == pytest.approx(np.log2([1.5 / 0.4, 0.5 / 1.6]).mean())
    assert score("cauc", density, truth_of(case, protocol="paper")) == pytest.approx(0.75)


def test_many_states_of_several_images_give_each_ones_own_values():
    grids, truths = [], []
    for seed in range(3):
        grid, _, _, points, _ = example(seed)
        grids.append(grid)
        truths.append(truth_of(case_of(f"image{seed}", points)))
    state = np.repeat(np.arange(3), 40)
    together = Fixations(torch.tensor(np.stack(grids), dtype=torch.float32), state, truths)
    for name in ("cnss", "cauc"):
        means = function(name)(together).view(3, 40).mean(1).tolist()
        assert means == pytest.approx([each[name] for each in RECORDED], abs=1e-5)


def test_duration_gain_by_hand():
    from scipy.stats import norm

    truth = truth_of(case_of("a", [[1, 1], [2, 2], [3, 3]]))
    milliseconds = np.array([150, np.nan, 400])
    predicted, baseline = (torch.tensor([[0, m, np.log(s)]]) for m, s in ((5, 0.3), (5.5, 0.5)))
    durations = Durations(milliseconds, predicted, baseline)
    fixations = dataclasses.replace(under(truth.prior, truth), durations=durations)
    logs = np.log(milliseconds)
    gains = np.log2(norm.pdf(logs, 5, 0.3) / norm.pdf(logs, 5.5, 0.5))
    assert function("duration_gain")(fixations).tolist() == pytest.approx(
        gains, abs=1e-4, nan_ok=True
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


def test_the_papers_sequence_score_counts_the_start_also_towards_the_limit():
    start, a, b, c = [0, 0], [30, 5], [55, 5], [30, 40]
    truth = truth_of(case_of("a", [a, b, c]), protocol="paper")
    truth.observed.centres = np.array([start, a, b, c])
    assert score("ss", [[b, c]], truth) == pytest.approx(3 / 4)
    assert score("ss", [[b, c]], dataclasses.replace(truth, limit=2)) == pytest.approx(2 / 4)
    assert score("length", [[b, c]], truth) == 2


def test_found_allows_the_datas_margin():
    near = [[[45, 5]]]
    for margin, found in ((0, 0), (6, 1)):
        case = case_of("a", [[1, 1]], target=(50, 0, 60, 10), margin=margin)
        assert score("found_1", near, truth_of(case)) == found


def test_multimatch_equals_multimatch_gazes():
    recorded = np.array(json.loads((TESTS / "reference" / "multimatch_gaze.json").read_text()))
    paths = [path_of(path) for path in record_multimatch.scanpaths(0)]
    case = case_of("a", *record_multimatch.scanpaths(1), size=record_multimatch.SCREEN)
    found = [function(f"multimatch_{name}")(paths, truth_of(case)) for name in DIMENSIONS]
    np.testing.assert_allclose(np.stack(found, 2), recorded, atol=1e-9)


def test_multimatch_leaves_out_short_paths_and_unknown_durations():
    three = [[1, 1], [20, 5], [30, 30]]
    truth = truth_of(case_of("a", three, three[:2]))
    found = function("multimatch_shape")([path_of(three), path_of([])], truth)
    np.testing.assert_equal(found, [[1, np.nan], [np.nan, np.nan]])
    with pytest.raises(Unavailable, match="no durations"):
        function("multimatch_duration")([path_of(three)], truth)


def test_scanmatch_by_hand():
    """Bins are 10 pixels square. A pair gains 3.5 less its distance in bins, and a gap is free."""
    a, b, c, beside_b, far = [5, 5], [45, 5], [45, 75], [55, 15], [115, 45]
    truth = truth_of(case_of("a", [a, b, c], size=(120, 80)))
    expected = {
        1: [a, b, c],
        2 / 3: [a, c],
        1 / 3: [c, b, a],
        3 / 4: [a, far, b, c],
        (3 * 3.5 - 2**0.5) / (3 * 3.5): [a, beside_b, c],
        0: [far],
    }
    found = function("scanmatch")([path_of(path) for path in expected.values()], truth)
    assert found[:, 0] == pytest.approx(list(expected))


def test_long_scanpaths_give_the_same_values_in_pieces(monkeypatch):
    case = case_of("a", *record_multimatch.scanpaths(1), size=record_multimatch.SCREEN)
    metrics, truth = metrics_named(["scanmatch", "multimatch_length"]), truth_of(case)
    whole = values.on_scanpaths(metrics, truth.people, truth, by_people=True)
    monkeypatch.setattr(values, "STEPS_AT_ONCE", 1)
    for name, piecewise in values.on_scanpaths(metrics, truth.people, truth, True).items():
        assert len(piecewise.numbers) == 6 * 5
        np.testing.assert_allclose(piecewise.numbers, whole[name].numbers)


def test_a_grid_and_its_pixels_resize_and_sample_alike():
    grid, full, *_ = example(0)
    coarse, fine = Density(grid, SIZE), Density(full, SIZE)
    np.testing.assert_allclose(coarse.resized((20, 31)), fine.resized((20, 31)))
    uniform = np.random.default_rng(0).random((20_000, 2))
    points = coarse.sample(uniform)
    np.testing.assert_equal(points, fine.sample(uniform))
    shares = np.bincount(coarse.cells(points), minlength=grid.size) / len(points)
    np.testing.assert_allclose(shares, (coarse.grid * coarse.areas).ravel(), atol=0.004)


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
    first, second = (case_of(name, [[256, 160]], size=(512, 320)) for name in "ab")
    density = Prior([first]).density(second).pixels()
    for marginal, centre in ((density.sum(0), 256), (density.sum(1), 160)):
        assert marginal[centre - 24 : centre + 24].sum() == pytest.approx(0.682, abs=0.015)
    assert density[0, 0] == pytest.approx(0.001 / density.size, rel=1e-3)


def test_an_images_prior_is_never_made_from_its_own_fixations():
    a, b = case_of("a", [[5, 5]]), case_of("b", [[50, 40]])
    alone = case_of("c", [[30, 20]], task="another")
    prior = Prior([a, b, alone])
    np.testing.assert_allclose(prior.density(a).grid, Prior([b]).density(a).grid)
    np.testing.assert_allclose(prior.density(alone).grid, Prior([a, b]).density(alone).grid)
    assert Prior([a]).density(a).std == 0
