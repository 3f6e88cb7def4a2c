"""No text of a user's reaches the terminal as a command."""

import logging

import pytest
from rich.console import Console

from helpers import refusal
from zoo import ZooError
from zoo.errors import printable
from zoo.io import progress

HOSTILE = "a\x1b]0;title\x07\x9b2J\r\u202eb\udcff"
SPELLED = r"a\x1b]0;title\x07\x9b2J\r\u202eb\udcff"


def test_only_control_characters_are_spelled_out():
    assert printable(HOSTILE) == SPELLED
    assert printable("où est 出口?\n\t👁") == "où est 出口?\n\t👁"


def test_errors_and_logs(caplog):
    logging.getLogger("zoo").warning("'%s' is 100%% new", HOSTILE)
    assert caplog.messages == [f"'{SPELLED}' is 100% new"]
    assert str(ZooError(HOSTILE)) == SPELLED
    assert SPELLED in refusal("build", HOSTILE)


@pytest.mark.parametrize("label", [HOSTILE, "[/bold]"])
def test_progress(label, monkeypatch, caplog, capsys):
    caplog.set_level(logging.INFO, "zoo")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "console", Console(stderr=True, force_terminal=True, width=200))
    assert list(progress.track([1, 2], label)) == [1, 2]
    assert printable(label) in capsys.readouterr().err
