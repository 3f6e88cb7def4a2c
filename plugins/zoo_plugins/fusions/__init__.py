"""Fusions."""

from functools import partial

from zoo import Registry


def register(registry: Registry) -> None:
    add = partial(registry.add, "fusion")
    add(
        "transformer", f"{__name__}.transformer:Transformer", "attention over image and task tokens"
    )
    add("film", f"{__name__}.film:Film", "a scale and a shift for each channel")
    add("foveated", f"{__name__}.foveated:Foveated", "HAT's working memory and task query")
    add(
        "trail",
        f"{__name__}.trail:Trail",
        "light convolutions, and a query from the last fixations",
    )
    add("match", f"{__name__}.match:Match", "trail, and a detector's boxes for the task's target")
