import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import zoo
from zoo.registry import catalog


@pytest.fixture
def register():
    """Adds one entry to the catalogue, as a plugin would."""

    def add(*entry, **facts):
        hook = zoo.hookimpl(lambda registry: registry.add(*entry, **facts))
        catalog().install("a-plugin", SimpleNamespace(zoo_register=hook))

    yield add
    catalog.cache_clear()


@pytest.fixture
def copy_of(scenes):
    """A copy of a branch's scenes that a test may change, less some of its files."""

    def copy(branch, *without, name="copy"):
        return shutil.copytree(scenes[branch], Path(name), ignore=shutil.ignore_patterns(*without))

    return copy
