"""Writing folders so that nothing is lost, whatever fails or is killed."""

import os
import signal
from pathlib import Path

import pytest

from helpers import python
from zoo import ZooError
from zoo.io.files import new_folder, write_text


def write(path, text, replace=False):
    with new_folder(Path(path), replace) as draft:
        for name in ("a", "b"):
            write_text(draft / name, text)


def contents():
    return {path.as_posix(): path.read_text() for path in Path().rglob("*") if path.is_file()}


def renaming(monkeypatch, rule):
    def rename(source, target):
        rule(Path(source), Path(target))
        os.rename(source, target)  # noqa: PTH104
        return Path(target)

    monkeypatch.setattr(Path, "rename", rename)


@pytest.mark.parametrize("failing", [1, 2])
@pytest.mark.parametrize("old", ["old", None])
def test_a_failed_rename_loses_neither_the_old_nor_the_new(monkeypatch, failing, old):
    write("out", old) if old else Path("out").mkdir()
    before, calls = contents(), []

    def rule(source, _):
        calls.append(source)
        if len(calls) == failing:
            raise PermissionError("in use")

    renaming(monkeypatch, rule)
    with pytest.raises(ZooError, match=r"finished work is in .*out-new"):
        write("out", "new", replace=True)
    assert contents() == before | {"out-new/a": "new", "out-new/b": "new"}


def test_an_empty_folder_is_filled_under_windows_rules(monkeypatch):
    def rule(_, target):
        if target.exists():
            raise FileExistsError(target)

    renaming(monkeypatch, rule)
    Path("out").mkdir()
    write("out", "first")
    write("out", "second", replace=True)
    assert contents() == {"out/a": "second", "out/b": "second"}


def test_the_working_directory_can_be_the_output():
    write(".", "new")
    assert contents() == {"a": "new", "b": "new"}


def test_what_appeared_meanwhile_is_not_replaced():
    with pytest.raises(ZooError, match="out-new"), new_folder(Path("out")) as draft:
        write_text(draft / "a", "slow")
        write("out", "quick")
    assert contents() == {"out/a": "quick", "out/b": "quick", "out-new/a": "slow"}


KILLED = """
import os, pathlib, sys
from zoo.io.files import new_folder, write_text
rename, die = pathlib.Path.rename, lambda *_: os.kill(os.getpid(), 9)
if sys.argv[1] == "between the renames":
    pathlib.Path.rename = lambda old, new: (rename(old, new), die())
elif sys.argv[1] == "in a file":
    os.fsync = die
    write_text(pathlib.Path("state"), "new")
with new_folder(pathlib.Path("out"), replace=True) as draft:
    write_text(draft / "a", "new")
    if sys.argv[1] == "in a folder":
        die()
"""


@pytest.mark.parametrize("when", ["in a file", "in a folder", "between the renames"])
def test_the_next_command_clears_up_after_a_killed_one_and_not_after_a_live_one(when):
    write("out", "old")
    with new_folder(Path("live")) as live:
        write_text(live / "a", "live")
        python("-c", KILLED, when, code=-signal.SIGKILL)
        assert len(list(Path().glob(".*.partial"))) == 2
        write("next", "next")
    assert contents() == {
        **{"out/a": "old", "out/b": "old"},
        **{"next/a": "next", "next/b": "next", "live/a": "live"},
    }
