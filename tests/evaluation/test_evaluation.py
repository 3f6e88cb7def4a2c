"""Rows, partitions, protocols and the report."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo
from helpers import TINY_MAPS, cli, document, refusal
from zoo.checkpoints.locate import open_checkpoint
from zoo.data.partition import partition
from zoo.data.sources import open_dataset
from zoo.evaluation.scores import interval, paired_difference
from zoo.prediction import scene


def test_every_row_and_metric_has_an_interval(hat_run, scenes):
    found = document("eval", hat_run, "--data", scenes["search"])
    assert list(found["scores"]) == ["model", "prior", "human", "wrong_task"]
    for row in found["scores"].values():
        assert {
            "cc",
            "kl",
            "sim",
            "nss",
            "auc_borji",
            "auc_judd",
            "sauc",
            "cig",
            "cnss",
            "cauc",
            "ss",
            "semss",
            "found_3",
        } <= set(row)
        assert all(value["low"] <= value["mean"] <= value["high"] for value in row.values())
    assert found["scores"]["prior"]["cig"]["mean"] == 0
    assert found["scores"]["human"]["cig"]["mean"] > 1
    assert len(found["tasks"]) == 3


def test_scores_are_those_of_the_density_that_predict_returns(hat_run, scenes):
    dataset, model = open_dataset(scenes["search"]), zoo.load(hat_run, precision="fp32")
    gains, standard = [], []
    for case in partition(dataset).select(dataset, "test"):
        prior = model.checkpoint.priors["search"].density(case.task, case.stimulus.size).pixels()
        for points in (path.points for path in case.scanpaths):
            for n, (x, y) in enumerate(points[1:].astype(int), 1):
                density = model.predict(case.stimulus.path, case.task, history=points[:n]).density
                gains.append(np.log2(density[y, x] / prior[y, x]))
                standard.append((density[y, x] - density.mean()) / density.std())
    found = zoo.evaluate(
        hat_run, scenes["search"], metrics=["cig", "cnss"], precision="fp32"
    ).summary()["model"]
    assert [found[m]["mean"] for m in ("cig", "cnss")] == pytest.approx(
        [np.mean(gains), np.mean(standard)], abs=1e-3
    )


def test_the_batch_size_does_not_change_the_scores(hat_run, scenes, monkeypatch):
    def means():
        found = zoo.evaluate(
            hat_run, scenes["search"], metrics=["cig", "ss"], device="cpu", precision="fp32"
        )
        return [value["mean"] for value in found.summary()["model"].values()]

    before = means()
    monkeypatch.setitem(scene.STATES_AT_ONCE, "cpu", 3)
    assert means() == pytest.approx(before, abs=1e-4)


def test_images_that_trained_the_model_are_left_out_under_any_name(map_run, scenes):
    copy = shutil.copytree(scenes["search"], Path("copy"))
    (copy / "images" / "scene002.png").rename(copy / "images" / "other.png")
    for table in copy.glob("*.csv"):
        table.write_text(table.read_text().replace("scene002", "other"))
    found = document("eval", map_run, "--data", copy, "--on", "all", "--metrics", "cc")
    assert (found["images"], found["left_out"]) == (4, 8)


def test_the_papers_protocol_splits_pairs_and_says_that_it_leaks(scenes):
    maps = shutil.copytree(
        scenes["search"],
        Path("maps"),
        ignore=shutil.ignore_patterns("fixations.csv", "partition.csv"),
    )
    for protocol, leaks in (("paper", True), ("sound", False)):
        run = zoo.train(
            "tdsal", maps, out=protocol, protocol=protocol, max_steps=1, settings=TINY_MAPS
        ).run
        found = document("eval", run, "--data", maps, "--protocol", protocol)
        assert any("also trained" in note for note in found["notes"]) == leaks
        assert found["thresholded"] and found["left_out"] == 0 and "human" not in found["scores"]
    other = zoo.train("tdsal", maps, out="other", seed=7, max_steps=1, settings=TINY_MAPS).run
    assert open_checkpoint(other).trained_images == open_checkpoint("sound").trained_images


def test_a_metric_without_its_data_is_skipped_with_the_reason(hat_run, scenes):
    plain = shutil.copytree(
        scenes["freeview"], Path("plain"), ignore=shutil.ignore_patterns("labels")
    )
    found = document(
        "eval",
        hat_run,
        "--data",
        f"freeview={plain}",
        *shlex.split("--metrics semss,ss --protocol paper"),
    )
    assert "no label maps" in found["skipped"]["semss"]
    assert list(found["scores"]["model"]) == ["ss"]


def test_intervals_cover_the_images_spread_and_pairing_removes_it():
    values = np.random.default_rng(0).normal(size=400)
    first, second = (
        pd.DataFrame({"total": 2 * (values + shift), "weight": 2.0}) for shift in (0.01, 0)
    )
    assert interval(first)["high"] - interval(first)["low"] == pytest.approx(
        2 * 1.96 * values.std() / 20, rel=0.1
    )
    assert list(paired_difference(first, second).values()) == pytest.approx([0.01] * 3)


def test_the_report_is_self_contained_and_is_not_overwritten(hat_run, scenes):
    words = (
        "eval",
        hat_run,
        "--data",
        scenes["search"],
        *shlex.split("--metrics cig --report report.html"),
    )
    cli(*words)
    page = Path("report.html").read_text()
    assert page.count("<img") == page.count('src="data:image/jpeg') > 0
    assert "http" not in page.replace("base64", "").split("src=")[0]
    assert all(
        text in page
        for text in ("Best images", "Worst images", "wrong_task", "find the blue square")
    )
    assert "already exists" in refusal(*words)
