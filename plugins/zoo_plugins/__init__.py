"""The built-in parts. They register through the hook that any plugin uses."""

import importlib
import pkgutil

from zoo import Registry, hookimpl
from zoo.registry import registry_file


@hookimpl
def zoo_register(registry: Registry) -> None:
    """Each folder of one kind registers what it holds."""
    for folder in pkgutil.iter_modules(__path__, f"{__name__}."):
        if register := getattr(importlib.import_module(folder.name), "register", None):
            register(registry)
    registry.add_file(registry_file())
