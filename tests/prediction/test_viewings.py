"""Whole viewings, and what they say of regions."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.stats import binomtest

import zoo
from helpers import picture
from zoo.batch import PRESENT, Output
from zoo.prediction.measures import changes, measure, measure_fixations
from zoo.prediction.regions import named_regions

HALVES = {"left": (0, 0, 120, 160), "right": (120, 0, 120, 160)}


def test_simulate_gives_three_seconds_of_timed_fixations(timed, image):
    table = timed.simulate(image, n=20)
    assert list(table) == ["subject", "fixation", "x", "y", "onset", "duration"]
    assert table.query("fixation == 0")[["x", "y", "onset"]].values.tolist() == [[120, 80, 0]] * 20
    assert 2700 < table.onset.max() < 3000
    gaps = table.groupby("subject").onset.shift(-1) - table.onset - table.duration
    assert set(gaps.dropna().round(3)) == {40, 80}
    pd.testing.assert_frame_equal(table, timed.simulate(image, n=20, seconds=3, branch="freeview"))
    assert not table.equals(timed.simulate(image, n=20, seed=1))


def test_more_seconds_than_the_data_had_are_refused(timed, image):
    assert timed.simulate(image, n=5, seconds=5).onset.max() > 4500
    assert 1500 < timed.simulate(image, n=5, dataset="short").onset.max() < 2000
    for seconds, dataset in ((5.1, None), (3, "short"), (0, None), (float("nan"), None)):
        with pytest.raises(zoo.ZooError, match=f"to {2 if dataset else 5} seconds"):
            timed.heatmap(image, seconds, dataset=dataset)


def test_a_kept_simulation_gives_what_a_shorter_one_would(timed, image):
    cut = timed.simulation(image, 30, 5).until(1.5)
    pd.testing.assert_frame_equal(cut.table(), timed.simulate(image, 30, 1.5), rtol=1e-4)
    np.testing.assert_allclose(cut.density().pixels(), timed.heatmap(image, 1.5, 30), rtol=1e-3)
    found = measure(cut, named_regions(HALVES, cut.size))
    pd.testing.assert_frame_equal(found, timed.regions(image, HALVES, 1.5, 30), rtol=1e-4)
    with pytest.raises(zoo.ZooError, match=r"1\.5 seconds"):
        cut.until(2)


def test_regions_heatmap_and_fixations_agree(timed, image):
    table, heatmap = timed.regions(image, {"middle": (90, 50, 60, 60)}, n=200), timed.heatmap(image)
    fixations = timed.simulate(image, n=200).query("fixation > 0")
    hits = fixations.query("90 <= x < 150 and 50 <= y < 110")
    assert table.share["middle"] == pytest.approx(len(hits) / len(fixations))
    assert table.share["middle"] == pytest.approx(heatmap[50:110, 90:150].sum(), abs=0.025)
    assert table.seen["middle"] == hits.subject.nunique() / 200
    assert table.first_look["middle"] == hits.groupby("subject").onset.min().median()
    assert heatmap.sum() == pytest.approx(1, abs=1e-4)


def test_measures_by_hand():
    rows = [(1, 1, 5, 5, 200), (1, 2, 6, 6, 500), (2, 1, 50, 5, 300), (2, 2, 9.9, 0, 700)]
    rows += [(3, 1, 10, 5, 250)]  # On the right edge, which is outside. A fourth viewer has none.
    fixations = pd.DataFrame(rows, columns=["subject", "fixation", "x", "y", "onset"])
    regions = named_regions({"a": (0, 0, 10, 10), "none": (70, 70, 5, 5)}, (80, 80))
    table = measure_fixations(fixations, 4, regions)
    row = table.loc["a"]
    assert (row.share, row.seen, row.first_look, row.first_fixation) == (0.6, 0.5, 450, 1.5)
    assert (row.seen_low, row.seen_high) == pytest.approx(
        binomtest(2, 4).proportion_ci(0.95, "wilson")
    )
    assert table.seen["none"] == 0 and np.isnan(table.first_look["none"])


def test_intervals_cover_the_truth_although_one_viewers_fixations_are_alike():
    rng, regions = np.random.default_rng(0), named_regions({"a": (0, 0, 1, 1)}, (9, 9))

    def table():
        liking = np.repeat(rng.choice([0.1, 0.7], 60), 10)
        columns = {"subject": np.repeat(np.arange(60) + 1, 10), "fixation": 1, "y": 0}
        columns |= {"x": np.where(rng.random(600) < liking, 0, 5), "onset": rng.random(600)}
        return measure_fixations(pd.DataFrame(columns), 60, regions)

    tables = [table() for _ in range(150)]
    rows = pd.concat(tables)
    assert 0.9 <= ((rows.share_low <= 0.4) & (rows.share_high >= 0.4)).mean() < 1
    assert 0.9 <= ((rows.first_look_low <= 0.5) & (rows.first_look_high >= 0.5)).mean() < 1
    change = pd.concat(map(changes, tables[:40], tables[40:80]))
    assert ((change.share_change_low <= 0) & (change.share_change_high >= 0)).mean() >= 0.85


def test_boxes_masks_and_label_images_give_the_same_numbers(timed, image):
    labels = np.zeros((160, 240), np.uint8)
    labels[:, :120], labels[:, 120:] = 1, 2
    colours = np.array([(0, 0, 0), (0, 0, 255), (255, 0, 0)], np.uint8)[labels]
    Image.fromarray(colours).save("labels.png")
    pieces = {"left": [(0, 0, 120, 50), (0, 40, 120, 120)], "right": labels == 2}
    expected, *others = (
        timed.regions(image, r, n=20) for r in (HALVES, labels, pieces, "labels.png")
    )
    assert expected.share.sum() == pytest.approx(1)
    assert list(others[-1].index) == ["#0000ff", "#ff0000"]
    for table in others:
        np.testing.assert_array_equal(table, expected)


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ({}, "1 to 1,000"),
        ({"a": (1, 2, 3)}, "four numbers"),
        ({"a": (0, 0, "wide", 4)}, "four numbers"),
        ({"a": (0.1, 0.1, 0.5, 0.5)}, "in pixels"),
        ({"a": (9, 9, -5, 5)}, "at least 1"),
        ({"a": (240, 0, 5, 5)}, "240x160"),
        ([(0, 0, 5, 5)], "by name"),
        (np.ones((16, 24), int), "240x160"),
        (np.arange(160 * 240).reshape(160, 240), "flat colour"),
    ],
)
def test_bad_regions_are_refused(timed, image, regions, message):
    with pytest.raises(zoo.ZooError, match=message):
        timed.regions(image, regions)


@pytest.mark.parametrize("branch", ["search", "saliency"])
def test_a_branch_with_no_durations_counts_fixations(timed, image, branch):
    table = timed.regions(image, HALVES, n=30, branch=branch)
    assert table.share.sum() == pytest.approx(1)
    assert table.first_look.isna().all() and (table.first_fixation >= 1).all()
    with pytest.raises(zoo.ZooError, match=r"no durations.*'freeview'"):
        timed.regions(image, HALVES, 3, branch=branch)


def test_each_screen_of_a_page_has_its_own_viewing(timed):
    page = picture("page.png", (120, 400))
    table = timed.simulate(page, n=4, viewport=(120, 90))
    assert table.query("fixation == 0").y.tolist() == [45, 135, 225, 315, 355] * 4
    screens = {str(n): (0, 90 * n, 120, 90) for n in range(5)}
    found = timed.regions(page, screens, n=30, viewport=(120, 90))
    np.testing.assert_allclose(found.share[:4], found.share[:4].mean(), atol=0.02)
    assert found.share.iloc[4] < 0.7 * found.share.iloc[3]
    assert (found.first_look[:4] < 350).all()


def test_the_chance_that_a_target_is_present_is_reported(timed_folder, image, caplog):
    model = zoo.load(timed_folder)
    assert model.predict(image, branch="search").present is None
    model = zoo.load(timed_folder)
    model.module.branch("search").decoder.register_forward_hook(
        lambda _, __, out: Output(out.logits, out.stop, {PRESENT: torch.full_like(out.stop, -2)})
    )
    assert model.predict(image, branch="search").present == pytest.approx(0.119, abs=1e-3)
    assert "sees no such thing: the chance that it is there is 12%" in caplog.text
    table = model.regions(image, HALVES, n=3, branch="search")
    assert table.attrs["present"] == pytest.approx(0.119, abs=1e-3)
