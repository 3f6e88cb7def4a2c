"""Fine-tuning."""

import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from helpers import TASK, cli, own_dataset, same_weights, small
from zoo.checkpoints.locate import open_checkpoint
from zoo.training import loop
from zoo.training.validation import Validator

TINY = small(backbone="dinov2", fusion="trail") | {"train.paraphrases": {}, "train.repeats": {}}
NEW = "look at the corner"


@pytest.fixture(scope="module")
def start(scenes, tmp_path_factory):
    data = {"freeview": scenes["freeview"], "saliency": scenes["search"]}
    settings = TINY | {"freeview.neutral_temperature": 1.5, "saliency.fusion.memory": 0}
    settings |= {"freeview.scanpath.stop": "sample", "freeview.scanpath.max_fixations": 9}
    out = tmp_path_factory.mktemp("start")
    return zoo.train("glance", data, out=out, max_steps=4, settings=settings).run


def corner(task, fixations=3):
    """Eight pictures, on which people look at the lower left."""
    names = [f"{n}.png" for n in range(8)]
    rows = [
        f"{name},{task},{10 + k % 3},{50 - k % 2}\n" for name in names for k in range(fixations)
    ]
    return own_dataset("image,task,x,y\n" + "".join(rows), names)


def correlation(first, second):
    return np.corrcoef(first.density.ravel(), second.density.ravel())[0, 1]


def test_a_new_prompt_is_learned_and_the_old_ones_stay(start, photo):
    words = ["--init", start, "--data", f"saliency={corner(NEW)}", "--epochs", 8, "-o", "run"]
    assert "over the start" in cli("train", "glance", *words).stdout
    old, new = open_checkpoint(start), open_checkpoint("run/last")
    assert new.model.spec.input == old.model.spec.input
    assert new.model.branch().spec.tasks == (*old.model.branch().spec.tasks, NEW)
    assert [training.inherited for training in new.branches.values()] == [True, False]
    assert old.trained.hashes.keys() < new.trained.hashes.keys()
    losses = pd.read_csv("run/history.csv").loss.dropna()
    assert losses.iloc[-1] < losses.iloc[0] - 0.2
    tasks = old.model.branch().spec.tasks
    before, after = (each.model.branch().task_encoder([*tasks, NEW]) for each in (old, new))
    moved = (after - before).norm(dim=1)
    assert moved[-1] > 10 * moved[:-1].max()
    cli("train", "glance", *words[:-1], "loose", "--set", "train.keep=0")
    first, held, loose = (
        zoo.load(r).predict(photo, TASK) for r in (start, "run/last", "loose/last")
    )
    assert correlation(first, held) > max(0.9, correlation(first, loose))


def test_the_start_can_win_and_the_datas_lengths_still_hold(start, photo, monkeypatch):
    scores = iter([0.5, 0.4, 0.3])
    monkeypatch.setattr(Validator, "_scores", lambda _: {"mine": next(scores)})
    data = f"freeview={corner('free viewing', fixations=26)}"
    reply = cli("train", "glance", "--init", start, "--data", data, "--epochs", 2, "-o", "run")
    assert "the starting weights are kept" in reply.stdout
    first, best, last = (zoo.load(run) for run in (start, "run", "run/last"))
    densities = [m.predict(photo, branch="freeview").density for m in (first, best, last)]
    np.testing.assert_array_equal(densities[0], densities[1])
    assert not np.allclose(densities[0], densities[2])
    assert {len(path) for path in best.scanpaths(photo, branch="freeview", n=5)} == {26}


def test_a_new_task_of_a_learned_table_starts_as_the_mean_of_the_old_rows(map_run):
    tiny = {"train.lr": 1e-12}
    run = zoo.train("tdsal", corner(NEW), init=map_run, max_steps=1, settings=tiny).run
    old, new = (
        open_checkpoint(r).model.branch().task_encoder.table for r in (map_run, f"{run}/last")
    )
    assert new[:-1].equal(old)
    torch.testing.assert_close(new[-1], old.mean(0))


def test_tuning_twice_keeps_each_datasets_vector_and_record(start):
    data = {"freeview": corner("free viewing")}
    first = zoo.train("glance", data, init=start, max_steps=2).run + "/last"
    second = zoo.train("glance", data, init=first, max_steps=2).run + "/last"
    old, new = (open_checkpoint(run).model.branch("freeview") for run in (first, second))
    assert (new.spec.datasets, new.spec.default_dataset) == (("mine", "mine-2"), "mine-2")
    assert new.dataset_vectors[0].equal(old.dataset_vectors[0])
    assert not new.dataset_vectors[1].equal(old.dataset_vectors[0])
    sources = open_checkpoint(second).branches["freeview"].sources
    assert [source.name for source in sources] == ["freeview", "mine", "mine-2"]


def test_fine_tuning_resumes_exactly(start, monkeypatch):
    words = ["train", "glance", "--init", start, "--data", corner(NEW), "--max-steps", 4, "-o"]
    cli(*words, "unbroken")
    backward = loop.backward
    with monkeypatch.context() as patch:
        patch.setattr(
            loop, "backward", lambda *a: signal.raise_signal(signal.SIGINT) or backward(*a)
        )
        cli(*words, "run", code=130)
    cli(*words, "run", "--resume")
    assert all(same_weights(Path("run", name), Path("unbroken", name)) for name in ("best", "last"))
