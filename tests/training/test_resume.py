"""Runs on a bad day."""

import errno
import itertools
import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest

import zoo
from helpers import TASK, TINY_HAT, TINY_MAPS, cli, document, python, refusal, same_weights, sets
from zoo.training import stage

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
    calls, backward = itertools.count(1), stage.backward

    def wrapped(*arguments):
        loss = backward(*arguments)
        return action(loss) if next(calls) == number else loss

    monkeypatch.setattr(stage, "backward", wrapped)


def test_ctrl_c_saves_first(scenes, unbroken, monkeypatch):
    at_step(monkeypatch, 5, lambda loss: signal.raise_signal(signal.SIGINT) or loss)
    assert "--resume" in cli(*command(scenes, "run"), code=130).stderr
    assert list(zoo.load("run").spec.branches) == ["freeview", "search"]
    assert ends_as_unbroken(scenes, unbroken) == 5


def test_a_full_disk_leaves_the_last_good_checkpoint(scenes, unbroken, monkeypatch, photo):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        at_step(patch, 3, lambda loss: patch.setattr(os, "fsync", full) or loss)
        assert "No space left" in refusal(*command(scenes, "run"))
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
