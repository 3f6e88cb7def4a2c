"""One model's rows and intervals, the protocols, and the report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from helpers import TINY_HAT, TINY_MAPS, cli, document, refusal
from zoo.checkpoints.locate import open_checkpoint
from zoo.data.partition import partition
from zoo.data.priors import Prior
from zoo.data.sources import open_dataset
from zoo.density import Density
from zoo.evaluation import evaluate, sequential
from zoo.evaluation.scores import interval, paired_difference
from zoo.model.durations import log_density
from zoo.prediction import scenes as scene_module
from zoo.registry import catalog
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource
from zoo_plugins.readers.generated import write_scenes


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    """Free viewing of 18 scenes, of which the last six are new to the runs."""
    folder = tmp_path_factory.mktemp("more") / "more"
    write_scenes(folder, free=True, scenes=18)
    return folder


def means(result, row="model"):
    return {metric: value["mean"] for metric, value in result.summary()[row].items()}


def test_every_row_has_the_metrics_that_compare(hat_run, scenes):
    found = document("eval", hat_run, "--data", scenes["search"], "--seed", 3)
    scores = found["scores"]
    assert list(scores) == ["model", "prior", "human", "wrong_task"]
    free = document("eval", hat_run, "--data", scenes["freeview"])["scores"]
    measured = {row: {*scores[row], *free[row]} for row in free}
    every = set(catalog().names("metric"))
    assert measured["prior"] == every
    assert measured["model"] == every - {"duration_gain", "multimatch_duration"}
    assert measured["human"] == every - {"duration_gain", "cc", "kl", "sim"}
    assert [scores["prior"][m]["mean"] for m in ("cig", "duration_gain")] == pytest.approx([0, 0])
    assert scores["human"]["cig"]["mean"] > 1 and len(found["tasks"]) == 3
    assert scores["human"]["scanmatch"]["mean"] > scores["prior"]["scanmatch"]["mean"] + 0.1
    assert (found["model"], found["seed"]) == (str(hat_run), 3)
    assert found["weights"] == open_checkpoint(hat_run).weights_hash


def test_the_screen_says_what_was_scored_and_dropped(map_run, copy_of):
    data = copy_of("search")
    table = pd.read_csv(data / "fixations.csv")
    table.loc[1, "x"] = 5000
    table.to_csv(data / "fixations.csv", index=False)
    text = cli("eval", map_run, "--data", data, "--metrics", "cc").stdout
    assert text.startswith(f"{map_run} on 2 images")
    facts = ("Dropped 1", "Seed: 0", open_checkpoint(map_run).weights_hash, "the training part")
    assert [fact for fact in facts if fact not in text] == []


def test_scores_are_those_of_the_density_that_predict_returns(hat_run, scenes):
    dataset, model = open_dataset(scenes["freeview"]), zoo.load(hat_run, precision="fp32")
    result = zoo.evaluate(hat_run, dataset, metrics=["ll", "cig", "cnss"], precision="fp32")
    priors, expected = Prior(partition(dataset).select(dataset, "train")), []
    for case in result.cases:
        prior = priors.density(case).pixels()
        for points in (path.points for path in case.scanpaths):
            for n, (x, y) in enumerate(points[1:].astype(int), 1):
                found = model.predict(case.stimulus.path, branch="freeview", history=points[:n])
                density, value = found.density, found.density[y, x]
                standard = (value - density.mean()) / density.std()
                expected.append([*np.log2([value * density.size, value / prior[y, x]]), standard])
    np.testing.assert_allclose(result.fixations[["ll", "cig", "cnss"]], expected, atol=2e-3)
    assert list(means(result).values()) == pytest.approx(np.mean(expected, 0), abs=1e-3)


def test_the_map_of_a_branch_with_history_is_its_heatmap(register, scenes):
    """This function moves on to the right half after the first fixation."""

    def rightwards(image, task, history):
        weights = np.array([[1, 1e-9]] if len(history) == 1 else [[1e-9, 1]])
        return weights / weights.sum()

    register("function", "rightwards", rightwards)
    register("metric", "left", lambda density, truth: density.resized((1, 2))[0, 0], on="map")
    found = means(zoo.evaluate("rightwards", scenes["freeview"], metrics=["left", "length"]))
    assert found["left"] == pytest.approx(1 / found["length"], abs=0.01)


def test_batches_and_threads_do_not_change_the_scores(hat_run, scenes, monkeypatch):
    def scores():
        metrics = ["cc", "cig", "cauc", "ss"]
        found = zoo.evaluate(hat_run, scenes["search"], metrics=metrics, precision="fp32")
        return found.images[metrics]

    before, threads = scores(), torch.get_num_threads()
    with monkeypatch.context() as patch:
        patch.setattr(evaluate, "workers_for", lambda compute: 2)
        pd.testing.assert_frame_equal(scores(), before, atol=1e-4)
    assert torch.get_num_threads() == threads
    monkeypatch.setattr(scene_module, "MOST_CPU_STATES", 7)
    monkeypatch.setattr(Compute, "images_at_once", 2)
    monkeypatch.setattr(sequential, "STATES_IN_MEMORY", 90)
    pd.testing.assert_frame_equal(scores(), before, atol=1e-3)


def test_a_plugins_plain_metrics_equal_the_batched_ones(register, hat_run, scenes):
    def bits(density, truth):
        return np.log2(density.at(truth.points) / truth.prior.at(truth.points)).mean()

    def standard(density, truth):
        assert isinstance(density, Density)
        return (density.at(truth.points).mean() - density.mean) / density.std

    register("metric", "bits", bits, on="fixation")
    register("metric", "standard", standard, on="map")
    register("metric", "count", lambda paths, truth: np.mean(list(map(len, paths))), on="scanpath")
    register("metric", "others", lambda paths, truth: len(truth.scanpaths), on="scanpath")
    pairs = {"bits": "cig", "standard": "nss", "count": "length"}
    result = zoo.evaluate(hat_run, scenes["freeview"], metrics=[*pairs, *pairs.values(), "others"])
    for row, others in (("model", 8), ("prior", 8), ("human", 7)):
        found = means(result, row)
        assert [found[m] for m in pairs] == pytest.approx(
            [found[m] for m in pairs.values()], abs=1e-4
        )
        assert found["others"] == others


def test_durations_are_scored_and_viewings_last_as_long_as_the_datas(scenes, copy_of):
    settings = TINY_HAT | {"freeview.durations": True, "freeview.scanpath.mask_radius": 0}
    run = zoo.train("hat", {"freeview": scenes["freeview"]}, max_steps=1, settings=settings).run
    dataset, metrics = open_dataset(scenes["freeview"]), ["duration_gain", "multimatch_duration"]
    result = zoo.evaluate(run, dataset, metrics=metrics, precision="fp32")
    assert 0.3 < means(result)["multimatch_duration"] < 1
    case, logs = result.cases[0], np.log(result.fixations.duration)
    source = FeatureSource(
        open_checkpoint(run).model, None, Compute.choose("cpu", "fp32"), False, True
    )
    [scene] = scene_module.scenes(source, [case.stimulus], branch="freeview")
    answers = scene.ask([scene_module.Question(case.task, case.scanpaths[0].points[:2])])
    own = log_density(answers.named["duration"], torch.tensor([np.exp(logs[0])])).item()
    usual = -(((logs[0] - logs.mean()) / logs.std(ddof=0)) ** 2) / 2
    usual -= np.log(logs.std(ddof=0) * np.sqrt(2 * np.pi))
    assert result.fixations.duration_gain[0] == pytest.approx((own - usual) / np.log(2), abs=1e-3)

    longer = copy_of("freeview")
    table = pd.read_csv(longer / "fixations.csv")
    pd.concat([table] * 3).to_csv(longer / "fixations.csv", index=False)
    result = zoo.evaluate(run, longer, metrics=["length"])
    assert means(result)["length"] == pytest.approx(means(result, "human")["length"], rel=0.15)
    assert means(result)["length"] > 10


def test_prompts_reword_the_tasks(map_run, scenes):
    tasks = open_checkpoint(map_run).model.spec.branches["saliency"].tasks
    Path("first.yaml").write_text("\n".join(f"{task}: [{tasks[0]}]" for task in tasks))
    plain = zoo.evaluate(map_run, scenes["search"], metrics=["cc"]).images
    worded = zoo.evaluate(map_run, scenes["search"], metrics=["cc"], prompts="first.yaml").images
    assert list((worded.cc - plain.cc).abs() < 1e-6) == list(plain.task == tasks[0])
    words = ("eval", map_run, "--data", scenes["search"], "--metrics", "cc", "--prompts")
    found = document(*words, "first.yaml")["scores"]["model"]["cc"]["mean"]
    assert found == pytest.approx(worded.cc.mean())
    Path("wrong.yaml").write_text("fnd the red circle: [anything]")
    assert "Did you mean 'find the red circle'" in refusal(*words, "wrong.yaml")


def test_a_far_prompt_is_scored_with_a_note(scenes):
    found = zoo.evaluate("glance", scenes["search"], branch="saliency", metrics=["cc"])
    assert means(found) and any("not trained on the prompts: find" in n for n in found.notes)


def test_the_papers_protocol_splits_pairs_and_says_that_it_leaks(copy_of):
    maps = copy_of("search", "fixations.csv", "partition.csv")
    for protocol, leaks in (("paper", True), ("sound", False)):
        run = zoo.train(
            "tdsal", maps, out=protocol, protocol=protocol, max_steps=1, settings=TINY_MAPS
        ).run
        found = document("eval", run, "--data", maps, "--protocol", protocol)
        assert any("also trained" in note for note in found["notes"]) == leaks
        assert found["thresholded"] and found["left_out"] == 0 and "human" not in found["scores"]


def test_the_papers_protocol_counts_the_start_and_skips_what_the_data_lacks(hat_run, copy_of):
    words = ("eval", hat_run, "--data", f"freeview={copy_of('freeview', 'labels')}")
    sound, paper = (
        document(*words, "--metrics", "semss,ss", "--protocol", protocol)
        for protocol in ("sound", "paper")
    )
    assert "no label maps" in paper["skipped"]["semss"] and list(paper["scores"]["model"]) == ["ss"]
    assert paper["scores"]["human"]["ss"]["mean"] > sound["scores"]["human"]["ss"]["mean"] + 0.05


@pytest.mark.parametrize("images", [6, 60])
def test_intervals_cover_the_true_mean_about_95_times_in_100(images):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        weights = rng.integers(50, 150, images)
        found = interval(
            pd.DataFrame({"total": weights * rng.normal(size=images), "weight": weights})
        )
        covered += found["low"] < 0 < found["high"]
    assert 0.92 < covered / 400 < 0.98


def test_pairing_removes_the_images_spread():
    values = np.random.default_rng(0).normal(size=400)
    first, second = (
        pd.DataFrame({"total": 2 * (values + shift), "weight": 2.0}) for shift in (0.01, 0)
    )
    assert interval(first)["high"] - interval(first)["low"] == pytest.approx(
        2 * 1.96 * values.std() / 20, rel=0.1
    )
    assert list(paired_difference(first, second).values()) == pytest.approx([0.01] * 3)


def test_there_is_an_interval_only_from_enough_images(hat_run, scenes, unseen):
    few = document("eval", hat_run, "--data", scenes["freeview"], "--metrics", "ll")
    assert (few["scores"]["model"]["ll"]["low"], few["scores"]["model"]["ll"]["high"]) == (
        None,
    ) * 2
    result = zoo.evaluate(hat_run, unseen, on="all", metrics=["nss"])
    found, values = result.summary()["model"]["nss"], result.images.nss
    assert values.min() < found["low"] < values.mean() < found["high"] < values.max()
    assert found["high"] - found["low"] == pytest.approx(2 * 2.365 * values.sem(), rel=0.25)


def test_the_report_is_self_contained_and_is_not_overwritten(hat_run, scenes):
    words = ("eval", hat_run, "spectral-residual", "--data", scenes["search"], "--metrics", "cig")
    cli(*words, "--report", "report.html")
    page = Path("report.html").read_text()
    assert page.count("<img") == page.count('src="data:image/jpeg') > 0
    assert "http" not in page.replace("base64", "").split("src=")[0]
    shown = ("Best images", "Differences from", "wrong_task", "find the blue square")
    assert [text for text in shown if text not in page] == []
    assert "already exists" in refusal(*words, "--report", "report.html")
    assert "a folder is needed" in refusal(*words, "--tables", "report.html")
    assert ".pdf" in refusal(*words, "--figure", "figure.gif")
