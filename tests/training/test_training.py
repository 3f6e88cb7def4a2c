"""Branches, splits, and what a run records."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from helpers import TASK, TINY_HAT, TINY_MAPS, cli, refusal, same_weights, sets, weights
from zoo.batch import States
from zoo.checkpoints.locate import open_checkpoint
from zoo.config.presets import Choice
from zoo.io.tensors import fingerprint
from zoo.model.network import Model
from zoo.training import optimizer
from zoo.training.request import Request
from zoo.training.start import begin_job, starting_model
from zoo.training.validation import Validator

SHARED_LAYERS = {"none": None, "ls": 6, **{f"es_{k}_{6 - k}": k for k in range(1, 6)}}


def planned(choice, data, init):
    request = Request(choice, data, None, init, 42, "sound")
    return request.plan(spec := request.spec(), request.inputs(spec))


@pytest.fixture(scope="module")
def free_run(scenes, tmp_path_factory):
    data = {"freeview": scenes["freeview"]}
    return zoo.train(
        "hat", data, out=tmp_path_factory.mktemp("free"), max_steps=3, settings=TINY_HAT
    ).run


@pytest.mark.parametrize(("split", "layers"), SHARED_LAYERS.items())
def test_a_second_branch_moves_only_its_own_weights(split, layers, free_run, scenes, photo):
    data = {"search": scenes["search"]}
    changes = {"split": split, "max_steps": 3, "settings": TINY_HAT}
    plan = planned(Choice.of("hat", **changes), data, free_run)
    start = starting_model(plan)
    begin_job(start, plan, "search")
    run = zoo.train("hat", data, out="run", init=free_run, **changes).run

    before, after = (zoo.load(r).predict(photo, branch="freeview") for r in (free_run, run))
    np.testing.assert_array_equal(before.logits, after.logits)
    assert before.stop == after.stop

    model = open_checkpoint(run).model
    moved = {
        name for name, x in model.state_dict().items() if not x.equal(start.state_dict()[name])
    }
    assert moved == {
        name for name, _ in model.named_parameters() if name.startswith("branches.search.")
    }

    shared = [
        "resnet",
        *(["inputs", "lateral", *(f"layer{k + 1}" for k in range(layers))] if layers else []),
    ]
    shared += ["unflatten", "fine"] * (split == "ls")
    pairs = list(zip(model.path("freeview"), model.path("search"), strict=True))
    assert [first.name for first, second in pairs if first is second] == shared
    assert sum(key.endswith("inputs.module.levels") for key in weights("run/best")) == (
        1 if layers else 2
    )
    copied = start.path("search")[-1].module.last.weight.equal(
        start.path("freeview")[-1].module.last.weight
    )
    assert copied == (split != "none")


def test_one_command_gives_free_viewing_as_training_it_alone_does(hat_run, scenes):
    zoo.train(
        "hat",
        {"freeview": scenes["freeview"]},
        out="run",
        split="ES2,4",
        max_steps=4,
        settings=TINY_HAT,
    )
    both = weights(hat_run / "best")
    assert all(x.equal(both[name]) for name, x in weights("run/best").items())
    assert {"best", "last", "history.csv", "curves.png"} <= {
        path.name for path in hat_run.iterdir()
    }


def test_several_branches_run_the_shared_stages_once(hat_run, photo):
    model, calls = zoo.load(hat_run), []
    model.module.shared.layer1.register_forward_hook(lambda *_: calls.append(1))
    model.predict(photo, TASK), model.predict(photo, branch="freeview")
    assert len(calls) == 1
    module = open_checkpoint(hat_run).model
    module.shared.layer1.register_forward_hook(lambda *_: calls.append(2))
    states = {
        n: States.of([0], b.tasks[:1], [np.full((1, 2), 0.5)], 6)
        for n, b in module.spec.branches.items()
    }
    assert len(module(torch.rand(1, 3, 64, 96), states)) == 2
    assert calls == [1, 2]


def test_freezing_untrained_stages_is_refused(scenes):
    assert "never trained" in refusal("train", "hat", "--data", scenes["search"], *sets(TINY_HAT))
    assert not Path("runs").exists()


def test_training_one_branch_again_leaves_the_other_as_it_was(hat_run, scenes, photo):
    zoo.train(
        "hat",
        {"freeview": scenes["freeview"]},
        out="run",
        init=hat_run,
        split="es_2_4",
        max_steps=2,
        settings=TINY_HAT,
    )
    before, after = (zoo.load(run).predict(photo, TASK).logits for run in (hat_run, "run"))
    np.testing.assert_array_equal(before, after)


def test_kept_branches_keep_their_input(hat_run, scenes):
    words = ("--init", hat_run, "--data", scenes["search"], "--set", "input.blank=true")
    assert "input cannot change" in refusal("train", "hat", *sets(TINY_HAT), *words)


def test_without_data_a_short_run_says_that_it_is_simulated():
    result = cli("train", "tdsal", *sets(TINY_MAPS), "--max-steps", 2, "--json")
    assert "simulated" in result.stderr
    assert json.loads(result.stdout)["steps"] == 2
    assert "simulated viewers" in Path("runs/tdsal/best/README.md").read_text()


def test_a_model_learns_its_task(scenes):
    changes = {
        "train.lr": 3e-3,
        "fusion": "trail",
        "fusion.memory": 0,
        "backbone": "dinov2",
        "input.size": [168, 112],
    }
    zoo.train(
        "tdsal",
        "generated",
        out="run",
        flags=["no-sbert"],
        epochs=4,
        settings=changes | {"train.rotations": [0], "train.flip": False},
    )
    scores = zoo.evaluate("run", "generated", metrics=["cc"]).summary()
    assert scores["model"]["cc"]["low"] > max(
        scores[row]["cc"]["high"] for row in ("prior", "wrong_task")
    )


def test_a_checkpoint_holds_the_running_mean_of_the_steps(scenes):
    def trained(steps, average=None):
        settings = TINY_MAPS | {"train.average": average}
        run = zoo.train("tdsal", scenes["search"], max_steps=steps, settings=settings).run
        return weights(Path(run, "last"))["branches.saliency.decoder.first.weight"]

    first, second = trained(1), trained(2)
    assert not first.equal(second)
    torch.testing.assert_close(trained(2, 100), 0.2 * first + 0.8 * second, rtol=0, atol=1e-7)


def history(run):
    return pd.read_csv(Path(run, "history.csv"))


@pytest.mark.parametrize(("metric", "best"), [("cc", 2), ("kl", 3)])
def test_best_holds_the_weights_of_the_best_validation(metric, best, scenes, monkeypatch):
    def trained(steps):
        settings = TINY_MAPS | {"train.validate_every": 1, "train.select": metric}
        return zoo.train("tdsal", scenes["search"], max_steps=steps, settings=settings)

    shorter = Path(trained(best).run)
    scores = iter([0.2, 0.5, 0.1, 0.4])
    monkeypatch.setattr(Validator, "_scores", lambda _: {"search": next(scores)})
    result = trained(4)
    assert list(history(result.run).validation) == [0.2, 0.5, 0.1, 0.4]
    assert result.branches["saliency"]["steps"] == best
    assert open_checkpoint(result.run).branches["saliency"].steps == best
    assert same_weights(Path(result.run, "best"), shorter / "last")
    assert not same_weights(Path(result.run, "best"), Path(result.run, "last"))


def test_a_new_branch_starts_from_the_fusion_that_its_recipe_names(free_run, scenes):
    def fusions(start_from):
        settings = {"search.train.start_from": start_from, "search.fusion.memory": 20}
        plan = planned(Choice.of("hat", settings=TINY_HAT | settings), scenes["search"], free_run)
        model = starting_model(plan)
        begin_job(model, plan, "search")
        return [fingerprint(model.branch(name).fusion.state_dict()) for name in model.spec.branches]

    assert len(set(fusions("freeview"))) == 1
    assert len(set(fusions(None))) == 2


def test_the_loss_of_every_step_is_recorded(scenes):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    words = ["--data", scenes["search"], "--max-steps", 12, "--tensorboard", "-o", "run"]
    cli("train", "tdsal", *sets(TINY_MAPS), *words)
    losses, points = pd.read_csv("run/losses.csv"), history("run")
    assert list(losses.step) == list(range(1, 13))
    assert losses.loss[: points.step[0]].mean() == pytest.approx(points.loss[0])
    board = events.EventAccumulator("run/tensorboard").Reload()
    assert [x.value for x in board.Scalars("saliency/loss")] == pytest.approx(list(losses.loss))
    scores = [x.value for x in board.Scalars("saliency/cc search")]
    assert scores == pytest.approx(list(points.validation))


def test_tensorboard_is_asked_for_before_any_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    assert "pip install tensorboard" in refusal("train", "tdsal", "--tensorboard")
    assert not Path("runs").exists()


def test_a_model_with_no_parameters_is_refused(scenes, monkeypatch):
    def frozen(*arguments, **options):
        return Model(*arguments, **options).requires_grad_(False)

    monkeypatch.setattr("zoo.training.start.Model", frozen)
    assert "no parameters" in refusal(
        "train", "tdsal", *sets(TINY_MAPS), "--data", scenes["search"]
    )
    assert not Path("runs").exists()


def test_a_damaged_image_is_found_before_the_run_starts(scenes):
    image = shutil.copytree(scenes["search"], Path("data")) / "images" / "scene003.png"
    image.write_bytes(image.read_bytes()[:-400])
    assert "scene003.png" in refusal("train", "tdsal", *sets(TINY_MAPS), "--data", "data")
    assert not Path("runs").exists()


def test_a_device_that_cannot_fuse_gets_the_same_steps(scenes, monkeypatch):
    """Apple's MPS refuses `foreach=True` in clipping, and float64."""
    asked, clip = [], torch.nn.utils.clip_grad_norm_

    def clipping(parameters, norm, foreach):
        asked.append(foreach)
        return clip(parameters, norm, foreach=foreach)

    def trained():
        settings = TINY_MAPS | {"train.clip": 1, "train.average": 2}
        return zoo.train("tdsal", scenes["search"], max_steps=2, settings=settings).run

    fused = weights(Path(trained(), "last"))
    monkeypatch.setattr(optimizer, "FUSING_DEVICES", ())
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", clipping)
    torch.testing.assert_close(weights(Path(trained(), "last")), fused, atol=3e-4, rtol=0)
    assert asked == [False, False]
