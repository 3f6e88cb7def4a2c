"""Runs on a bad day."""

import errno
import itertools
import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest
import yaml

import zoo
from helpers import (
    TASK,
    TESTS,
    TINY_HAT,
    TINY_MAPS,
    cli,
    document,
    python,
    refusal,
    same_weights,
    sets,
)
from zoo.checkpoints.locate import open_checkpoint
from zoo.training import loop, running
from zoo.training.run import Run, locked

# Dropout, flips, a schedule and a running mean: all must come out the same after a break.
SETTINGS = TINY_HAT | {
    "fusion": "transformer",
    "train.flip": True,
    "train.schedule": "cosine",
    "train.average": 3,
    "train.validate_every": 2,
    "train.validation_images": 1,
}
SETTINGS = {k: v for k, v in SETTINGS.items() if not k.endswith("_layers")}


def command(scenes, out):
    data = [word for branch, path in scenes.items() for word in ("--data", f"{branch}={path}")]
    return [
        *shlex.split("train hat --split es_2_4"),
        *sets(SETTINGS),
        *data,
        *shlex.split("--max-steps 4 -o"),
        out,
    ]


@pytest.fixture(scope="module")
def unbroken(scenes, tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    cli(*command(scenes, run))
    return run


def ends_as_unbroken(scenes, unbroken, run="run"):
    result = document(*command(scenes, run), "--resume")
    assert result["steps"] == 8
    assert all(same_weights(Path(run, name), unbroken / name) for name in ("best", "last"))
    assert len(Path(run, "history.csv").read_text().splitlines()) == 5
    assert Path(run, "losses.csv").read_text() == (unbroken / "losses.csv").read_text()
    return result["resumed_from_step"]


def test_the_folder_can_be_resumed_as_it_is_at_any_write(scenes, unbroken, monkeypatch):
    """A copy made just before a file or folder is renamed is what a kill would leave then."""
    numbers, copies = itertools.count(), []

    def copying(rename):
        def wrapped(source, target):
            if Path("live").resolve() in Path(target).resolve().parents and next(numbers) % 4 == 0:
                copies.append(shutil.copytree("live", f"copy{len(copies)}"))
            return rename(source, target)

        return wrapped

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, copying(getattr(Path, name)))
        cli(*command(scenes, "live"))
    assert {ends_as_unbroken(scenes, unbroken, copy) for copy in copies} == {0, 2, 4, 6, 8}


def test_a_killed_process_is_resumed(scenes, unbroken):
    script = """
import itertools, os, signal
from zoo_cli.app import main
calls = itertools.count()
os.fsync = lambda _: next(calls) == 11 and os.kill(os.getpid(), signal.SIGKILL)
main()
"""
    python("-c", script, *command(scenes, "run"), code=-signal.SIGKILL)
    assert 0 < ends_as_unbroken(scenes, unbroken) < 8


def at_step(monkeypatch, number, action):
    calls, backward = itertools.count(1), loop.backward

    def wrapped(*arguments):
        loss = backward(*arguments)
        return action(loss) if next(calls) == number else loss

    monkeypatch.setattr(loop, "backward", wrapped)


def test_ctrl_c_saves_first(scenes, unbroken, monkeypatch):
    at_step(monkeypatch, 5, lambda loss: signal.raise_signal(signal.SIGINT) or loss)
    assert "--resume" in cli(*command(scenes, "run"), code=130).stderr
    assert list(zoo.load("run").spec.branches) == ["freeview", "search"]
    assert ends_as_unbroken(scenes, unbroken) == 5


def test_a_full_disk_leaves_the_last_good_checkpoint(scenes, unbroken, monkeypatch, photo):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        saves, save = itertools.count(), Run.save
        patch.setattr(Run, "save", lambda *given: full(0) if next(saves) else save(*given))
        message = refusal(*command(scenes, "run"))
    assert "No space left" in message
    assert "is intact" in message
    assert zoo.load("run").predict(photo).density.sum() == pytest.approx(1)
    assert ends_as_unbroken(scenes, unbroken) == 2


def test_a_loss_that_is_not_finite_leaves_the_last_good_checkpoint(scenes, monkeypatch, photo):
    at_step(monkeypatch, 7, lambda loss: loss * float("nan"))
    assert "not finite" in refusal(*command(scenes, "run"))
    assert zoo.load("run/last").predict(photo, TASK).density.sum() == pytest.approx(1)


def test_a_finished_run_is_left_alone(scenes, unbroken):
    assert "--resume" in refusal(*command(scenes, unbroken))
    assert ends_as_unbroken(scenes, unbroken, unbroken) == 8


def test_other_data_or_another_spec_is_refused(scenes, unbroken):
    assert "train.lr" in refusal(*command(scenes, unbroken), "--resume", "--set", "train.lr=0.5")
    table = shutil.copytree(scenes["search"], Path("search")) / "fixations.csv"
    table.write_text(table.read_text() + f"scene002.png,{TASK},0,5,5\n")
    assert "data.search" in refusal(*command(scenes | {"search": "search"}, unbroken), "--resume")


def test_a_folder_that_is_no_run_is_not_written_to(scenes):
    Path("notes.txt").write_text("mine")
    assert "not a run" in refusal(
        "train", "tdsal", *sets(TINY_MAPS), "--data", scenes["search"], "-o", ".", "--resume"
    )
    assert [path.name for path in Path().iterdir()] == ["notes.txt"]


def test_no_checkpoint_is_promised_where_there_is_none(scenes, monkeypatch):
    at_step(monkeypatch, 1, lambda loss: loss * float("nan"))
    assert "No checkpoint had been saved" in refusal(*command(scenes, "run"))


def test_a_run_that_another_process_finished_meanwhile_is_not_replaced(
    scenes, unbroken, monkeypatch
):
    def overtaken(plan, build=running.starting_model):
        shutil.copytree(unbroken, "run")
        return build(plan)

    monkeypatch.setattr(running, "starting_model", overtaken)
    assert "already holds a run" in refusal(*command(scenes, "run"), "--seed", 1)
    assert same_weights(Path("run/best"), unbroken / "best")


def test_a_folder_that_is_being_trained_in_is_refused(scenes):
    with locked(Path("run")):
        assert "Another process" in refusal(*command(scenes, "run"), "--resume")


def test_a_history_that_a_spreadsheet_holds_open_does_not_stop_training(
    scenes, unbroken, monkeypatch
):
    def as_on_windows(source, target, replace=Path.replace):
        if Path(target).name == "history.csv" and Path(target).exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert "open in another program" in cli(*command(scenes, "run")).stderr
    assert same_weights(Path("run/best"), unbroken / "best")
    assert len(pd.read_csv(max(Path("run").glob("history-*.csv")))) == 4


@pytest.fixture
def old_runs():
    """Of two branches and four steps each: `finished`, and `stopped` at the seventh step."""
    shutil.unpack_archive(TESTS / "training" / "runs-of-format-1.tar.xz", filter="data")
    return shlex.split("--data freeview=data --data saliency=data --precision fp32 --resume -o")


def test_a_run_goes_on_with_its_own_spec_after_the_preset_has_changed(old_runs, monkeypatch):
    cli("train", "model.yaml", *old_runs, "unbroken")
    with monkeypatch.context() as patch:
        at_step(patch, 3, lambda loss: signal.raise_signal(signal.SIGINT) or loss)
        cli("train", "model.yaml", *old_runs, "run", code=130)
    preset = yaml.safe_load(Path("model.yaml").read_text())
    preset["train"]["lr"], preset["fusion"]["width"] = 0.1, 16
    preset["branches"] = dict(reversed(preset["branches"].items()))
    Path("model.yaml").write_text(yaml.safe_dump(preset, sort_keys=False))
    assert document("train", "model.yaml", *old_runs, "run")["resumed_from_step"] == 3
    assert same_weights(Path("run/last"), Path("unbroken/last"))


def test_runs_of_format_1_open_and_resume(old_runs):
    assert document("train", "model.yaml", *old_runs, "finished")["resumed_from_step"] == 8
    assert list(zoo.load("stopped").spec.branches) == ["freeview", "saliency"]
    result = document("train", "model.yaml", *old_runs, "stopped")
    assert (result["resumed_from_step"], result["steps"]) == (7, 8)
    resumed, unbroken = (pd.read_csv(f"{run}/history.csv") for run in ("stopped", "finished"))
    assert list(resumed.loss) == pytest.approx(list(unbroken.loss), rel=1e-4)
    assert open_checkpoint("stopped").branches["freeview"].outputs == ("stop",)
    table = Path("data/fixations.csv")
    table.write_text(table.read_text() + "".join(f"{n}.png,a,5,5\n" for n in range(7)))
    assert "data.freeview" in refusal("train", "model.yaml", *old_runs, "stopped")


def test_a_run_of_format_1_outlives_the_shipped_weights_that_it_started_from(old_runs):
    identity = json.loads(Path("stopped/run.json").read_text())
    Path("stopped/run.json").write_text(json.dumps(identity | {"init": "an earlier glance"}))
    assert "init" in refusal("train", "model.yaml", "--init", "finished", *old_runs, "stopped")
    result = document("train", "model.yaml", "--init", "glance", *old_runs, "stopped")
    assert (result["resumed_from_step"], result["steps"]) == (7, 8)
