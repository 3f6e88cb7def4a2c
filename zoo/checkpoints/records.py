"""What a checkpoint holds beside its weights."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from pydantic import Field

from zoo.config.record import Record
from zoo.config.spec import Spec
from zoo.data.identity import ImageSet
from zoo.data.partition import Partition
from zoo.data.records import Dataset, Stimulus
from zoo.data.timing import Timing
from zoo.io.tensors import fingerprint
from zoo.model.network import Model

Hashes = dict[str, Annotated[str, Field(pattern="^([0-9a-f]{64})?$")]]  # As `ImageSet.hashes`.
NEUTRAL_ROW = "model, neutral"


class Scores(Record):
    """A branch's scores on one dataset, as they stood when it was published."""

    rows: dict[str, dict[str, dict[str, float | None]]]  # By row and metric: mean, low and high.
    on: str = "test"
    images: int | None = None
    setting: str | None = None  # The dataset's own, if `model` used it. `NEUTRAL_ROW` did not.
    notes: tuple[str, ...] = ()


class Source(Record):
    """One dataset that a branch learned from."""

    name: str
    credit: str = ""
    simulated: bool = False
    parts: dict[str, str] = Field(default_factory=dict)  # As `Partition.parts`.
    hashes: Hashes = Field(default_factory=dict)  # Of the images in all its parts.
    median_length: int | None = None  # New fixations in a training scanpath.
    lengths: dict[int, int] = Field(default_factory=dict)  # How many had each such number.
    timing: Timing | None = None
    validation: dict[str, float] = Field(default_factory=dict)

    @property
    def digests(self) -> list[str]:
        return list(dict.fromkeys(key.partition(" ")[0] for key in self.parts))

    def partition_of(self, dataset: Dataset) -> Partition | None:
        """Its parts, if `dataset` is this data: if half of the smaller one's images are shared."""
        images = ImageSet({digest: self.hashes.get(digest, "") for digest in self.digests})
        parts = Partition(self.parts).carried_to(dataset, images)
        shared = {case.stimulus.digest for case in dataset.cases if parts.part(case)}
        is_same = shared and 2 * len(shared) >= min(len(dataset.stimuli), len(images))
        return parts if is_same else None


class Training(Record):
    """How one branch came by its weights."""

    sources: tuple[Source, ...]  # Those of the checkpoints that it was tuned from come first.
    inherited: bool = False  # Its run took it from `--init`, and left it as it was.
    images_known: bool = True  # False if it saw images that the checkpoint does not list.
    protocol: str = "sound"
    seed: int | None = None
    steps: int = 0
    seconds: float = 0.0
    validation: dict[str, float] = Field(default_factory=dict)  # What chose these weights.
    scores: dict[str, Scores] = Field(default_factory=dict)  # By dataset.
    gmacs: float | None = None
    link: str  # How logits become a density.
    outputs: tuple[str, ...] = ()  # The further outputs that were trained, such as `stop`.
    median_length: int  # New fixations in a training scanpath.

    @property
    def stops(self) -> bool:
        return "stop" in self.outputs

    @property
    def fixed_length(self) -> int | None:
        return None if self.stops else self.median_length

    @property
    def simulated(self) -> bool:
        return any(source.simulated for source in self.sources)

    def with_hashes(self, choose: Callable[[Source], Hashes]) -> "Training":
        sources = [source.model_copy(update={"hashes": choose(source)}) for source in self.sources]
        return self.model_copy(update={"sources": tuple(sources)})

    def source(self, name: str | None) -> Source | None:
        return next((source for source in self.sources[::-1] if source.name == name), None)


class Omitted(Record):
    """The frozen weights that a slim checkpoint fetches."""

    weights: str
    xxh3_128: str


class Config(Record):
    format: int
    versions: dict[str, str]
    spec: Spec
    providers: dict[str, str]  # The package that each part came from.
    omitted: Omitted | None
    branches: dict[str, Training]
    trained_images: Hashes
    validated_images: Hashes


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    branches: dict[str, Training]
    trained: ImageSet = field(default_factory=ImageSet)  # The images that trained any branch,
    validated: ImageSet = field(default_factory=ImageSet)  # and those that chose its weights.

    def saw(self, stimulus: Stimulus) -> bool:
        return stimulus in self.trained or stimulus in self.validated

    def blind_spot(self) -> str | None:
        """Why `saw` may miss an image, as the rest of a sentence that begins with the model."""
        if not all(training.images_known for training in self.branches.values()):
            return "does not know which images trained it"
        seen = self.trained | self.validated
        if seen.unhashed:
            return (
                f"knows {seen.unhashed:,} of the {len(seen):,} images that it saw by their bytes "
                "alone, and cannot recognise re-saved or resized copies of them"
            )
        return None

    @cached_property
    def weights_hash(self) -> str:
        """The same for the same weights, whether they are stored slim or whole."""
        return fingerprint(self.model.state_dict())[:16]
