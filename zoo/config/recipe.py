"""The `train` section of a spec."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from zoo.config.record import Record

Repeats = Annotated[float, Field(gt=0, le=100)]
# What `--init` takes from the preset, and not from the run that made its checkpoint.
OF_ONE_RUN = (
    "epochs",
    "shared_epochs",
    "max_steps",
    "repeats",
    "select_on",
    "tune",
    "tune_lr",
    "keep",
)


class Recipe(Record):
    """How one branch trains. A step takes `images` images with up to `states` samples of each."""

    lr: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat | None = None  # The largest norm of the gradient.
    schedule: Literal["constant", "cosine"] = "constant"
    average: PositiveInt | None = None  # Keep the weights' running mean over this many steps.
    epochs: PositiveInt = 10
    shared_epochs: PositiveInt | None = None  # Used when another branch trained the shared stages.
    max_steps: PositiveInt | None = None
    images: PositiveInt = 2
    states: PositiveInt = 16
    flip: bool = False
    rotations: Annotated[tuple[float, ...], Field(min_length=1)] = (0.0,)
    paraphrases: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    start_from: str | None = None  # A branch whose fusion a new one starts as, where it fits.
    output_weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # 1 unless named.
    neutral: Annotated[float, Field(ge=0, le=1)] = 0.3  # The images whose dataset is not told.
    repeats: dict[str, Repeats] = Field(default_factory=dict)  # How often an epoch takes a dataset.
    tune: bool = True  # Fine-tune a branch that `--init` has, and do not train it as a new one.
    tune_lr: PositiveFloat | None = None  # Fine-tuning's learning rate, if not a share of `lr`.
    keep: NonNegativeFloat = 10.0  # How firmly fine-tuning holds to what the branch knew.
    select: str | None = None  # The validation metric, if not the one registered for such data.
    select_on: dict[str, PositiveFloat] = Field(default_factory=dict)  # Datasets, with weights.
    validate_every: PositiveInt = 250
    validation_images: PositiveInt = 100
