"""Other projects' checkpoints."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "importer")
    add("hat", f"{__name__}.hat:import_hat", "the HAT authors' checkpoints")
