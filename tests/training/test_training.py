"""Stages, splits, fine-tuning and batches."""

import json
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import zoo
from helpers import TASK, TINY_HAT, TINY_MAPS, cli, document, own_dataset, refusal, sets, weights
from zoo.batch import States
from zoo.checkpoints.locate import open_checkpoint
from zoo.config.presets import Choice
from zoo.data.augment import View
from zoo.data.records import Stimulus
from zoo.data.sources import open_dataset
from zoo.training.batches import Batches
from zoo.training.plan import plan
from zoo.training.start import begin_stage, starting_model

SHARED_LAYERS = {"none": None, "ls": 6, **{f"es_{k}_{6 - k}": k for k in range(1, 6)}}


@pytest.fixture(scope="module")
def free_run(scenes, tmp_path_factory):
    data = {"freeview": scenes["freeview"]}
    return zoo.train(
        "hat", data, out=tmp_path_factory.mktemp("free"), max_steps=3, settings=TINY_HAT
    ).run


@pytest.mark.parametrize(("split", "layers"), SHARED_LAYERS.items())
def test_stage_two_moves_only_the_search_branch(split, layers, free_run, scenes, photo):
    data = {"search": scenes["search"]}
    changes = {"split": split, "max_steps": 3, "settings": TINY_HAT}
    planned = plan(Choice.of("hat", **changes), data, None, free_run, 42, "sound")
    start = starting_model(planned)
    begin_stage(start, planned, "search")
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


def test_one_command_gives_free_viewing_as_stage_one_alone_does(hat_run, scenes):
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


def test_fine_tuning_on_fixations_adds_prompts_and_keeps_the_old_rows(map_run):
    rows = "".join(f"{n}.png,Été,{x},{x}\n" for n in range(8) for x in (40, 10, 20))
    data = own_dataset("image,task,x,y\n" + rows, [f"{n}.png" for n in range(8)])
    cli(
        "train",
        "tdsal",
        *sets(TINY_MAPS),
        "--init",
        map_run,
        "--data",
        data,
        *shlex.split("--epochs 1 -o run"),
    )
    old, new = (open_checkpoint(run) for run in (map_run, "run"))
    assert new.model.spec.branches["saliency"].tasks == (
        *old.model.spec.branches["saliency"].tasks,
        "été",
    )
    assert new.model.branch().task_encoder.table[:3].equal(old.model.branch().task_encoder.table)
    assert old.trained_images < new.trained_images


def test_an_epoch_holds_each_state_once(scenes):
    cases = open_dataset(scenes["search"]).cases
    batches = Batches(zoo.build("hat", settings=TINY_HAT), "search", cases, [0])
    groups = [
        batches.group(*each) for step in range(batches.per_epoch) for each in batches.chosen(step)
    ]
    found = Counter(
        (g.view.stimulus.name, s.prompt, s.history.tobytes(), s.stop)
        for g in groups
        for s in g.samples
    )
    expected = Counter(
        (
            case.stimulus.name,
            case.task,
            (path.points[:n] / (320, 200)).tobytes(),
            n == len(path.points),
        )
        for case in cases
        for path in case.scanpaths
        for n in range(1, len(path.points) + 1)
    )
    assert found == expected


def test_a_trial_that_was_cut_off_has_no_stop_state():
    cases = open_dataset(own_dataset("image,x,y,ended\na.png,5,5,no\na.png,9,9,no\n")).cases
    batches = Batches(zoo.build("hat", settings=TINY_HAT), "freeview", cases, [0])
    assert [sample.stop for sample in batches.group(0, 0, 0).samples] == [False]


@pytest.mark.parametrize(("flip", "angle"), [(True, 0), (False, 10), (True, -10)])
def test_image_map_and_fixations_move_together(flip, angle):
    view = View(Stimulus("a", Path(), (200, 100)), (200, 100), flip, angle)
    spot = np.zeros((100, 200), np.float32)
    spot[28:32, 48:52] = 1
    expected = view.fractions(np.array([[50.0, 30.0]]))[0] * (200, 100)
    for moved in (view.map(spot), np.asarray(view.moved(Image.fromarray(np.uint8(255 * spot))))):
        np.testing.assert_allclose(
            np.argwhere(moved > moved.max() / 2).mean(0)[::-1] + 0.5, expected, atol=1
        )


def test_an_ablation_compares_on_the_same_images_and_resumes(scenes):
    words = [
        "ablate",
        "tdsal",
        *sets({k: v for k, v in TINY_MAPS.items() if k.startswith(("backbone", "input"))}),
    ]
    words += [
        "--data",
        scenes["search"],
        *shlex.split("--seeds 2 --max-steps 2 --variants no-sbert,no-task --metrics cc -o out"),
    ]
    base, other = document(*words)["lines"]
    assert other["differences"]["cc"]["mean"] == pytest.approx(
        other["scores"]["cc"]["mean"] - base["scores"]["cc"]["mean"]
    )
    assert base["trainable"] - other["trainable"] == 3 * 128
    assert base["seed_spread"]["cc"] > 0
    saved = Path("out/no-task/seed-43/best/model.safetensors").stat().st_mtime_ns
    assert document(*words)["lines"] == [base, other]
    assert Path("out/no-task/seed-43/best/model.safetensors").stat().st_mtime_ns == saved
    assert all("no-task" in Path(f"out/ablation.{kind}").read_text() for kind in ("csv", "md"))


def test_an_ablation_of_splits_trains_stage_one_once(scenes, hat_run):
    model = Choice.of("hat", max_steps=4, settings=TINY_HAT)
    zoo.ablate(model, scenes, out="out", seeds=1, variants=["ls", "es_2_4"], metrics=["cig"])
    for split in ("ls", "es_2_4"):
        assert "freeview" not in Path("out", split, "seed-42", "history.csv").read_text()
    ablated, whole = (zoo.load(run).module.state_dict() for run in ("out/es_2_4/seed-42", hat_run))
    assert all(ablated[name].equal(whole[name]) for name in whole)


def test_a_checkpoint_holds_the_running_mean_of_the_steps(scenes):
    def trained(steps, average=None):
        settings = TINY_MAPS | {"train.average": average}
        run = zoo.train("tdsal", scenes["search"], max_steps=steps, settings=settings).run
        return weights(Path(run, "last"))["branches.saliency.decoder.first.weight"]

    first, second = trained(1), trained(2)
    assert not first.equal(second)
    torch.testing.assert_close(trained(2, 100), 0.2 * first + 0.8 * second, rtol=0, atol=1e-7)
