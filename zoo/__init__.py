"""A model zoo for human visual attention. Names load on first use, so importing this is instant."""

import importlib
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError
from zoo.registry import Registry, hookimpl

if TYPE_CHECKING:
    from zoo.api import ablate, build, evaluate, flops, load, publish, train

__all__ = [
    "Registry",
    "ZooError",
    "ablate",
    "build",
    "evaluate",
    "flops",
    "hookimpl",
    "load",
    "publish",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'zoo' has no attribute '{name}'")
    return getattr(importlib.import_module("zoo.api"), name)
