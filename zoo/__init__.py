"""A model zoo for human visual attention. Names load on first use, so importing this is instant."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError
from zoo.registry import Registry, hookimpl

if TYPE_CHECKING:
    from zoo.api import ablate, build, flops, load, train
    from zoo.evaluation.evaluate import evaluate
    from zoo.publishing.export import export
    from zoo.publishing.publish import publish

# Idle OpenMP threads spin for milliseconds, which on a busy machine starves the ones that work.
# OpenMP reads these when torch is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("KMP_BLOCKTIME", "1")
# Where Linux has them, torch then asks for huge pages, which spares large tensors most page faults.
if os.access("/sys/kernel/mm/transparent_hugepage", os.F_OK):
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

_HOMES = {
    **dict.fromkeys(["ablate", "build", "flops", "load", "train"], "zoo.api"),
    "evaluate": "zoo.evaluation.evaluate",
    "export": "zoo.publishing.export",
    "publish": "zoo.publishing.publish",
}
__all__ = [
    "Registry",
    "ZooError",
    "ablate",
    "build",
    "evaluate",
    "export",
    "flops",
    "hookimpl",
    "load",
    "publish",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zoo' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
