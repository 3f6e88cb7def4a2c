"""The names in the zoo's own layout, which `convert` writes and its reader reads."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from zoo.config.record import Record

FIXATIONS_FILE, FACTS_FILE = "fixations.csv", "dataset.yaml"
COLUMNS = ("image", "subject", "task", "trial", "fixation", "x", "y", "onset", "duration", "ended")


class Facts(Record):
    """What `dataset.yaml` may say."""

    seconds: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None  # Of each viewing.
    recorded_start: bool = True  # A trial's first row is where the viewer started.
    off_image: dict[str, NonNegativeInt] = Field(
        default={}
    )  # Fixations left out already, by subject.
