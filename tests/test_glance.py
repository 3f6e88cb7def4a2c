"""The shipped weights: what trained them, and that they score as their card says."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zoo
from helpers import ROOT, TASK, cli, refusal
from zoo.data.partition import partition
from zoo.data.sources import open_dataset
from zoo.evaluation.trained import recorded_partition
from zoo.registry import catalog

DATASETS = ("albayrak", "osie", "eyecrowd", "scene", "interiors")


@pytest.fixture(scope="module")
def glance():
    return zoo.load("glance", "cpu")


def first(name, part, count):
    """A partition with the first few images of one part."""
    rows = (ROOT / "partitions" / f"{name}.csv").read_text().split()
    chosen = [row for row in rows if row.endswith(f",{part}")][:count]
    Path("few.csv").write_text("\n".join(["image,part", *chosen]))
    return "few.csv"


def test_it_is_small():
    folder = ROOT / "plugins/zoo_plugins/weights/glance"
    assert sum(file.stat().st_size for file in folder.iterdir()) < 10**7


@pytest.mark.parametrize("name", DATASETS)
def test_only_training_parts_trained_it(glance, real_data, name):
    dataset, checkpoint = open_dataset(real_data / name), glance.checkpoint
    parts = partition(dataset, ROOT / "partitions" / f"{name}.csv")
    assert all(case.stimulus in checkpoint.trained for case in parts.select(dataset, "train"))
    assert not any(case.stimulus in checkpoint.trained for case in parts.select(dataset, "val"))
    assert not any(checkpoint.saw(case.stimulus) for case in parts.select(dataset, "test"))


def test_it_knows_a_resized_copy_of_what_trained_it(glance, real_data):
    shutil.copytree(real_data / "albayrak", "resized")
    for file in Path("resized/stimuli").iterdir():
        Image.open(file).resize((320, 240)).save(file, quality=80)
    known = [
        image for image in open_dataset("resized").stimuli.values() if glance.checkpoint.saw(image)
    ]
    assert len(known) == 492 - 74 and glance.checkpoint.blind_spot() is None


def test_the_registry_repeats_the_cards_scores(glance):
    for branch, datasets in catalog().get("weights", "glance").load()["scores"].items():
        for dataset, scores in datasets.items():
            row = glance.checkpoint.branches[branch].scores[dataset].rows["model"]
            assert scores == {metric: round(row[metric]["mean"], 3) for metric in scores}


def test_search_scores_on_its_test_part_what_the_card_says(glance, real_data):
    scores = zoo.evaluate("glance", real_data / "interiors", branch="search", metrics=["ll"])
    card = glance.checkpoint.branches["search"].scores["interiors"].rows["model"]
    assert scores.summary()["model"]["ll"]["mean"] == pytest.approx(card["ll"]["mean"], abs=0.02)


@pytest.mark.parametrize(
    ("branch", "name", "metric", "expected"),
    [("saliency", "albayrak", "cc", 0.691), ("freeview", "osie", "ll", 4.111)],
)
def test_it_keeps_its_scores_in_either_precision(real_data, branch, name, metric, expected):
    asked = {"partition": first(name, "val", 4), "on": "val", "branch": branch, "metrics": [metric]}
    for precision in ("fp32", "bf16"):
        result = zoo.evaluate(
            "glance", real_data / name, precision=precision, device="cpu", **asked
        )
        assert result.summary()["model"][metric]["mean"] == pytest.approx(expected, abs=0.015)


def test_eval_names_the_branch_that_trained_on_the_data(real_data):
    asked = {"partition": first("osie", "val", 1), "on": "val", "metrics": ["ll"]}
    for branch, says in ((None, True), ("freeview", False)):
        notes = zoo.evaluate("glance", real_data / "osie", branch=branch, **asked).notes
        assert any("add --branch freeview" in note for note in notes) == says


def test_bfloat16_maps_are_within_tolerance(real_data):
    models = [zoo.load("glance", "cpu", precision) for precision in ("fp32", "bf16")]
    for image in sorted((real_data / "osie" / "stimuli").iterdir())[:3]:
        for branch in models[0].spec.branches:
            maps = [model.predict(image, branch=branch).density.ravel() for model in models]
            assert np.corrcoef(maps)[0, 1] > 0.999


def test_a_default_viewing_lasts_three_seconds(glance, photo):
    viewers = glance.simulate(photo, n=40)
    assert 2700 < viewers.onset.max() < 3000
    assert viewers.groupby("subject").size().std() > 1


@pytest.mark.parametrize("task", ["find the dog", "look at the logo", "Find the cat in the image."])
def test_a_thing_to_find_is_refused_with_the_model_that_finds_it(photo, task):
    assert "`seek`" in refusal("predict", "glance", photo, "--task", task)


@pytest.mark.parametrize("task", ["look at whatever you want", "find the people", "is she upset"])
def test_a_paraphrase_is_taken(glance, photo, task):
    assert glance.predict(photo, task).task == task


def test_it_is_tuned_on_new_prompts_and_keeps_its_other_branches(glance, scenes, photo):
    data = shutil.copytree(scenes["search"], "mine", ignore=shutil.ignore_patterns("maps.csv"))
    words = ("--init", "glance", "--data", f"saliency={data}", "--max-steps", 1, "-o", "run")
    cli("train", "glance", *words)
    tuned = zoo.load("run/last", "cpu")
    assert {TASK, "count the people"} <= set(tuned.spec.branches["saliency"].tasks)
    for branch, same in (("freeview", True), ("saliency", False)):
        logits = (model.predict(photo, branch=branch).logits for model in (glance, tuned))
        assert np.array_equal(*logits) == same


def test_a_set_of_its_dataset_keeps_the_parts_that_trained_it(glance, real_data):
    named = open_dataset(f"{real_data}/interiors:named")
    parts = recorded_partition(glance.checkpoint, "search", named)
    assert len(parts.select(named, "test")) == 13
