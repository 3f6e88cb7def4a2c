"""The manual's commands run, its options exist, and its links lead somewhere."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer

from helpers import ROOT, cli, picture, python
from zoo.registry import catalog
from zoo_cli.app import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def lines(page, language):
    text = "".join(blocks(page, language)).replace("\\\n", " ")
    return [words for line in text.splitlines() if (words := shlex.split(line, comments=True))]


def commands(group=None, path=()):
    group = group or typer.main.get_command(app)
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield (
                (*path, name),
                {word for option in command.params for word in option.opts if word[0] == "-"},
            )


@pytest.fixture
def tutorial(monkeypatch, tmp_path):
    """The tutorial's files, and a place for pip to put them that leaves the environment alone."""
    page = ROOT / "docs" / "plugins.md"
    names = re.findall(r"`(my-plugin/[\w.]+)`", page.read_text())
    Path("my-plugin").mkdir()
    for name, text in zip(names, blocks(page, "python") + blocks(page, "toml"), strict=True):
        Path(name).write_text(text)
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield
    sys.modules.pop("my_plugin", None)
    catalog.cache_clear()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name
)
def test_the_commands_run(page, tutorial):
    picture("photo.jpg"), shutil.copytree(ROOT / "tests" / "trackers", "tests/trackers")
    for program, *words in lines(page, "sh"):
        if program == "pip":
            python("-m", "pip", *words, "--target", "site")
            catalog.cache_clear()
        elif program == "python":
            exec(words[1])
        else:
            assert program == "zoo"
            assert cli(*words).stdout


def test_the_python_example_runs():
    picture("photo.jpg")
    exec(*blocks(ROOT / "docs" / "commands.md", "python"), names := {})
    assert names["paths"][0][0].tolist() == [20, 20]


def test_the_long_commands_have_only_options_that_exist():
    known, checked = dict(commands()), 0
    for words in (words for page in PAGES for words in lines(page, "bash")):
        if starts := [n + 1 for n, word in enumerate(words) if word in ("zoo", "zoo_cli")]:
            rest = words[starts[0] :]
            options = known.get(tuple(rest[:1])) or known[tuple(rest[:2])]
            assert {word for word in rest if re.match("-(?!-no-)", word)} <= options
            checked += 1
    assert checked > 5


def test_the_reference_has_every_option():
    text = (ROOT / "docs" / "commands.md").read_text()
    common = text.partition("| Command |")[0]
    for path, options in commands():
        [row] = re.findall(rf"^\| `zoo {' '.join(path)}\b.*", text, re.MULTILINE)
        assert all(option in row + common for option in options), path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
