"""Plugins that misbehave spoil nothing else. `.ci/installed` tries the example plugin."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from helpers import TASK, cli, document, python, refusal
from zoo import testing
from zoo.registry import catalog

HEADER = "import zoo\n@zoo.hookimpl\ndef zoo_register(registry):\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(package, source):
        module = package.replace("-", "_")
        info = tmp_path / f"{package.replace('-', '_')}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[zoo]\n{module} = {module}\n")
        (tmp_path / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.delitem(sys.modules, module, raising=False)
        catalog.cache_clear()

    yield install
    catalog.cache_clear()


def test_a_plugin_that_raises_is_shown_and_adds_nothing(install):
    install("on-import", "raise RuntimeError('no licence server')")
    install("half-way", HEADER + "    registry.add('fusion', 'half', 'x:y')\n    1 / 0")
    failures = document("plugins")["failures"]
    assert (
        "no licence server" in failures["on-import"] and "ZeroDivisionError" in failures["half-way"]
    )
    assert "half-way failed to load" in refusal("build", "tdsal", "--fusion", "half")
    cli("build", "tdsal")


def test_a_part_that_cannot_be_imported_names_its_package(install, map_run, scenes):
    lines = (
        f"    registry.add('{kind}', 'late', 'absent:Part', on='map')\n"
        for kind in ("fusion", "metric", "reader")
    )
    install("late-parts", HEADER + "".join(lines))
    assert "late-parts" in refusal("build", "tdsal", "--fusion", "late")
    assert "late-parts" in cli("eval", map_run, "--data", scenes["search"]).stderr


def test_a_duplicate_name_names_both_owners(install):
    install("rival", HEADER + "    registry.add('fusion', 'film', 'x:y')")
    assert "attention-zoo and rival" in refusal("build", "tdsal", "--no-transformer")
    assert "attention-zoo and rival" in cli("plugins").stdout
    cli("build", "tdsal")


def test_a_checkpoint_names_the_plugin_that_it_lacks(map_run, photo):
    file = shutil.copytree(map_run / "best", Path("copy")) / "config.json"
    config = json.loads(file.read_text())
    config["spec"]["backbone"]["part"], config["providers"]["backbone odd"] = "odd", "zoo-odd"
    file.write_text(json.dumps(config))
    assert "package zoo-odd, which is not installed" in refusal(
        "predict", "copy", photo, "--task", TASK
    )


def test_the_contract_checks_say_what_to_fix(install):
    source = """
from torch import nn
from zoo.interfaces import Backbone, Shape, Stage
from zoo_plugins.decoders.conv import Conv
class Wide(Backbone):
    def __init__(self):
        super().__init__([Stage("s", nn.Conv2d(3, 8, 4, 4), ["image"], ["x"])], {"x": Shape(9, 4)})
class Deaf(Conv):
    def __init__(self, shape):
        super().__init__(shape)
        self.terms = None
"""
    install(
        "faulty",
        source
        + HEADER
        + "    registry.add('backbone', 'wide', Wide)\n    registry.add('decoder', 'deaf', Deaf)",
    )
    with pytest.raises(AssertionError, match="but declares"):
        testing.check_backbone("wide")
    with pytest.raises(AssertionError, match="Use the query"):
        testing.check_decoder("deaf")


@pytest.mark.parametrize("word", ["--help", "list", "plugins"])
def test_quick_commands_import_nothing_heavy(word):
    imported = {
        line.rpartition("| ")[2].strip()
        for line in python("-X", "importtime", "-m", "zoo_cli", word).stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pandas"}
