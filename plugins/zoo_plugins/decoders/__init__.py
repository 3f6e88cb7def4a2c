"""Decoders."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "decoder")
    add("conv", f"{__name__}.conv:Conv", "transposed convolutions")
    add("blend", f"{__name__}.blend:Blend", "the image's density plus Gaussians at fixed places")
    add("dot", f"{__name__}.dot:Dot", "the query against each cell, and a stop output")
    add(
        "saccade", f"{__name__}.saccade:Saccade", "maps shaped by past fixations, and a stop output"
    )
    add("guided", f"{__name__}.guided:Guided", "saccade, drawn to what may be the target")
