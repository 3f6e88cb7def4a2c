"""The shipped seek, as its users call it."""

from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest

import zoo
from helpers import ROOT, refusal
from zoo.data.records import inside
from zoo.data.sources import open_dataset
from zoo_cli.tour import PHOTO, Tour

HELMET, ROCKET = (278, 342, 512, 512), (355, 0, 470, 290)


@pytest.fixture(scope="module")
def seek():
    return zoo.load("seek")


def reached(paths, box, within):
    return np.mean([inside(path[1 : within + 1], box).any() for path in paths])


@pytest.mark.parametrize(
    ("task", "target", "other"),
    [("find the helmet", HELMET, ROCKET), ("Where is the rocket?", ROCKET, HELMET)],
)
def test_a_search_goes_to_its_target_and_ends_there(seek, task, target, other):
    paths = seek.scanpaths(PHOTO, task, n=100)
    assert reached(paths, target, 3) > 0.65
    assert reached(paths, other, 3) < 0.3
    assert np.mean([inside(path[-1:], target) for path in paths]) > 0.6
    assert seek.predict(PHOTO, task).present > 0.75


def test_a_sentence_gives_what_its_noun_gives(seek):
    noun, sentence = (seek.predict(PHOTO, task) for task in ("flag", "Can you see any FLAGS?"))
    np.testing.assert_array_equal(noun.logits, sentence.logits)


def test_it_says_that_a_thing_is_not_there_and_searches_on(seek, caplog):
    assert seek.predict(PHOTO, "find the giraffe").present < 0.1
    assert "sees no such thing" in caplog.text
    paths = seek.scanpaths(PHOTO, "find the giraffe", n=100)
    assert 3.5 < np.mean([len(path) - 1 for path in paths]) < 7


def test_a_task_that_names_nothing_has_no_chance_of_presence(seek):
    assert seek.predict(PHOTO).present is None


def test_regions_have_times(seek):
    boxes = {"helmet": (278, 342, 234, 170), "rocket": (355, 0, 115, 290)}
    table = seek.regions(PHOTO, boxes, task="helmet")
    assert table.seen["helmet"] > 0.65 > 0.3 > table.seen["rocket"]
    assert 150 < table.first_look["helmet"] < 900


def test_glance_sends_a_search_to_seek():
    assert "seek" in refusal("predict", "glance", PHOTO, "--task", "find the dog")


def test_the_demo_does_not_download_seek_unasked(monkeypatch):
    fetched = []
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda name, *_, **__: fetched.append(name)
    )
    assert Tour("cpu", "auto").searches(download=False) == []
    assert fetched == []


def test_targets_that_were_not_fitted_are_reached_at_peoples_rates(seek, real_data):
    stimuli = open_dataset(real_data / "osie").stimuli
    targets = pd.read_csv(ROOT / "recipes" / "seek" / "check-targets.csv").dropna()
    rates = []
    for image, task, x, y, width, height in targets.to_numpy():
        paths = seek.scanpaths(stimuli[image].path, task, n=30)
        rates.append([reached(paths, (x, y, x + width, y + height), n) for n in (1, 3, 6)])
    np.testing.assert_allclose(np.mean(rates, 0), [0.40, 0.83, 0.88], atol=0.1)


def test_it_is_fine_tuned_on_searches_for_other_things(scenes):
    result = zoo.train("seek", scenes["search"], init="seek", settings={"train.flip": False})
    start, *later = pd.read_csv(Path(result.run, "history.csv")).validation
    assert max(later) > start + 0.05
