"""The `scanpath` section of a spec."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from zoo.config.record import Record

MAX_FIXATIONS = 1000
Count = Annotated[int, Field(ge=1, le=MAX_FIXATIONS)]


class Decoding(Record):
    """How densities become a scanpath. docs/predicting.md says what each setting means."""

    mode: Literal["faithful", "typical"] = "faithful"
    stop: Literal["length", "sample", "threshold"] = "length"
    max_fixations: Count | None = None
    greedy_fixations: Count | None = None
    mask_radius: NonNegativeFloat = 0.0  # In pixels of the model's input.
    temperature: PositiveFloat | None = None
