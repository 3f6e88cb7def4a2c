"""Sharing rules."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "sharing")
    add("none", f"{__name__}.cuts:FrozenOnly", "share only what is frozen")
    add("ls", f"{__name__}.cuts:Everything", "late split: share the whole backbone")
    add("es_5_1", f"{__name__}.cuts:NamedCut", "early split: share 5 of 6 layers")
    add("es_4_2", f"{__name__}.cuts:NamedCut", "early split: share 4 of 6 layers")
    add("es_3_3", f"{__name__}.cuts:NamedCut", "early split: share 3 of 6 layers")
    add("es_2_4", f"{__name__}.cuts:NamedCut", "early split: share 2 of 6 layers")
    add("es_1_5", f"{__name__}.cuts:NamedCut", "early split: share 1 of 6 layers")
