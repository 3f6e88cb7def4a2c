"""The full description of a model and of how it trains. Specs are data, and name no code."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from zoo.errors import ZooError, unknown

BRANCH_PARTS = ("task_encoder", "fusion", "decoder", "loss")
MAX_INPUT_SIDE = 2048

Side = Annotated[int, Field(ge=32, le=MAX_INPUT_SIDE)]
Size = Annotated[
    tuple[Side, Side], BeforeValidator(lambda v: v.lower().split("x") if isinstance(v, str) else v)
]


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            for key in sorted(map(str, data.keys() - cls.model_fields.keys())):
                raise ValueError(str(unknown("option", key, cls.model_fields)).rstrip("."))
        return data


R = TypeVar("R", bound=Record)


def parse(record: type[R], data: Any, where: str) -> R:
    """Validate `data`, with a message that names each bad field."""
    try:
        return record.model_validate(data)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: ".lstrip(": ")
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()[:3]
        ]
        raise ZooError(f"In {where}: {'; '.join(faults)}.") from error


class Part(Record):
    """A registered name, with that part's options beside it."""

    model_config = ConfigDict(extra="allow")
    part: str

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Input(Record):
    """Images are stretched to `size`, or with `keep_aspect` scaled to about its area."""

    size: Size
    keep_aspect: bool = False
    blank: bool = False  # Show the model uniform grey: a control that knows only the history.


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
    select: str | None = None  # The validation metric; `cc` for maps and `cig` for scanpaths.
    validate_every: PositiveInt = 250
    validation_images: PositiveInt = 100


class Decoding(Record):
    """How densities become a scanpath. The radius is in pixels of the model's input."""

    max_fixations: Annotated[int, Field(ge=1, le=1000)] = 20
    mask_radius: NonNegativeFloat = 0.0
    stop: Literal["threshold", "sample"] = "threshold"
    temperature: PositiveFloat = 1.0


class BranchSpec(Record):
    task_encoder: Part
    fusion: Part
    decoder: Part
    loss: Part
    tasks: tuple[str, ...] = ("free viewing",)
    train: Recipe = Recipe()
    scanpath: Decoding = Decoding()


class Spec(Record):
    name: str
    summary: str = ""
    notes: str = ""  # For the model card: what the model knows, and its limits.
    citation: str = ""
    input: Input
    backbone: Part
    split: str = "none"
    default_branch: str
    branches: Annotated[
        dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], BranchSpec], Field(min_length=1)
    ]

    def branch_name(self, name: str | None) -> str:
        if name is not None and name not in self.branches:
            raise unknown("branch", name, self.branches)
        return name or self.default_branch

    def with_branches(self, branches: dict[str, BranchSpec]) -> "Spec":
        default = self.default_branch if self.default_branch in branches else next(iter(branches))
        return self.model_copy(update={"branches": branches, "default_branch": default})

    def parts(self) -> list[tuple[str, Part]]:
        """Every part, with its kind."""
        tails = self.branches.values()
        return [
            ("backbone", self.backbone),
            *((kind, getattr(branch, kind)) for branch in tails for kind in BRANCH_PARTS),
        ]
