"""The `scanpath` section of a spec."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from zoo.config.record import Record


class Decoding(Record):
    """How densities become a scanpath. The radius is in pixels of the model's input."""

    max_fixations: Annotated[int, Field(ge=1, le=1000)] = 20
    mask_radius: NonNegativeFloat = 0.0
    stop: Literal["threshold", "sample"] = "threshold"
    temperature: PositiveFloat = 1.0
