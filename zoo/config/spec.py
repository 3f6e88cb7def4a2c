"""The full description of a model and of how it trains. Specs are data, and name no code."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, PositiveFloat

from zoo.config.decoding import Decoding
from zoo.config.recipe import Recipe
from zoo.config.record import Record
from zoo.errors import unknown
from zoo.registry import catalog

BRANCH_PARTS = ("task_encoder", "fusion", "decoder", "loss")
MAX_INPUT_SIDE = 2048

Side = Annotated[int, Field(ge=32, le=MAX_INPUT_SIDE)]
Size = Annotated[
    tuple[Side, Side], BeforeValidator(lambda v: v.lower().split("x") if isinstance(v, str) else v)
]


def default_split() -> str:
    """The sharing rule that is registered as the default. Every backbone has its cut."""
    return next(entry.name for entry in catalog().entries("sharing") if entry.facts.get("default"))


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


class BranchSpec(Record):
    task_encoder: Part
    fusion: Part
    decoder: Part
    loss: Part
    tasks: tuple[str, ...] = ("free viewing",)
    durations: bool = False  # Also predict how long each fixation lasts.
    datasets: tuple[str, ...] = ()  # Those that it knows apart. Any other gets the neutral setting.
    untuned: tuple[str, ...] = ()  # Those of them that still have the neutral setting.
    default_dataset: str | None = None  # What it predicts for, if not the neutral setting.
    neutral_temperature: PositiveFloat = 1.0  # Flattens the density under the neutral setting.
    train: Recipe = Recipe()
    scanpath: Decoding = Decoding()


class Spec(Record):
    name: str
    summary: str = ""
    notes: str = ""  # For the model card: what the model knows, and its limits.
    citation: str = ""
    input: Input
    backbone: Part
    split: str = Field(default_factory=default_split)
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
