"""Sharing rules."""

from functools import partial

from zoo import Registry

EARLY_SPLIT = r"es_([1-9]\d{0,3})_([1-9]\d{0,3})"


def register(registry: Registry) -> None:
    add = partial(registry.add, "sharing")
    add("none", f"{__name__}.cuts:FrozenOnly", "share only what is frozen", default=True)
    add("ls", f"{__name__}.cuts:Everything", "late split: share the whole backbone")
    add(
        "es_K_M",
        f"{__name__}.cuts:EarlySplit",
        "early split: share K of K + M layers, as in es_2_4",
        pattern=EARLY_SPLIT,
    )
