"""The order in which a model's settings override one another."""

import inspect

import pytest

import zoo
from helpers import refusal
from zoo.config.presets import Choice


def test_a_branchs_own_setting_wins_in_any_order():
    settings = {"search.train.lr": 0.5, "train.lr": 0.1, "fusion.width": 8, "fusion": "trail"}
    for given in (settings, dict(reversed(settings.items()))):
        branches = Choice.of("hat", settings=given).spec().branches
        assert [branch.train.lr for branch in branches.values()] == [0.1, 0.5]
        assert {branch.fusion.options["width"] for branch in branches.values()} == {8}


@pytest.mark.parametrize(
    "words",
    [
        "--no-task --task-encoder clip",
        "--no-task --no-sbert",
        "--no-fpm --set saliency.fusion.project=true",
        "--fusion film --set fusion=transformer",
    ],
)
def test_options_that_contradict_each_other_are_refused(words):
    assert "Leave one out" in refusal("build", "tdsal", *words.split())


def test_a_checkpoints_spec_holds_but_for_the_length_of_its_run():
    own = {"fusion.heads": 1, "input.size": "112x84", "loss.link": "softmax", "train.flip": False}
    before = Choice.of("tdsal", settings=own, epochs=1, max_steps=2).spec()
    assert Choice("tdsal").spec(init=before) == Choice.of("tdsal", settings=own).spec()
    changed = Choice.of("tdsal", settings={"train.lr": 0.5}).spec(init=before).branches["saliency"]
    assert (changed.train.tune_lr, changed.fusion.options["heads"]) == (0.5, 1)
    with pytest.raises(zoo.ZooError, match="is a 'tdsal' model"):
        Choice("hat").spec(init=before)


@pytest.mark.parametrize("name", ["build", "load", "flops", "train", "ablate"])
def test_public_functions_name_their_parameters(name):
    parameters = inspect.signature(getattr(zoo, name)).parameters.values()
    assert not [p for p in parameters if p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]


def test_building_a_model_that_ships_trained_says_that_it_is_not(caplog):
    zoo.build(
        "glance",
        task_encoder="learned",
        settings={"backbone.weights": "none", "backbone.layers": [1]},
    )
    assert 'untrained heads. The trained model is zoo.load("glance")' in caplog.text
