"""The five interfaces, and the loss.

A part's constructor takes the widths that flow to it as positional arguments, and its options as
typed keyword-only ones. It must not download anything: that is for `load_pretrained`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from torch import Tensor, nn

from zoo.batch import Fused, Output, States, Targets
from zoo.errors import unknown

Features = dict[str, Tensor]


@dataclass(frozen=True)
class Shape:
    channels: int
    stride: int


class Stage(nn.Module):
    """One step of a backbone: `module(*reads)` gives `writes`, one tensor or a tuple of them.

    The first stage reads `image`: [B, 3, H, W] RGB in [0, 1]. A stage whose parameters need no
    gradient is frozen. `cut` names the split that shares this stage and all before it. `foldable`
    promises that a BatchNorm2d declared right after a convolution is all that reads its output.
    """

    def __init__(
        self,
        name: str,
        module: nn.Module,
        reads: Sequence[str],
        writes: Sequence[str],
        cut: str | None = None,
        group: str = "backbone",
        foldable: bool = False,
    ) -> None:
        super().__init__()
        self.name = name
        self.module = module
        self.reads = tuple(reads)
        self.writes = tuple(writes)
        self.cut, self.group, self.foldable = cut, group, foldable

    @property
    def frozen(self) -> bool:
        return not any(parameter.requires_grad for parameter in self.parameters())

    def train(self, mode: bool = True) -> Self:
        """Batch statistics never move: a batch of a few images cannot estimate them."""
        super().train(mode and not self.frozen)
        for module in self.modules():
            if isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        return self

    def forward(self, features: Features) -> Features:
        result = self.module(*(features[name] for name in self.reads))
        outputs = [result] if isinstance(result, Tensor) else result
        return features | dict(zip(self.writes, outputs, strict=True))


class Backbone:
    """A list of stages, and the maps among their outputs that a fusion may read."""

    def __init__(self, stages: Sequence[Stage], features: Mapping[str, Shape]) -> None:
        self.stages, self.features = list(stages), dict(features)

    def load_pretrained(self) -> None:
        """Fetch the weights that the options name, and load them into the stages."""


class TaskEncoder(nn.Module):
    """Prompts to vectors. Built as `Encoder(dim, prompts, **options)`, from the training prompts.

    A tensor with a row for each of `prompts` belongs in `per_prompt`, so that fine-tuning on new
    prompts keeps the old rows.
    """

    reads_text: ClassVar[bool] = False
    per_prompt: ClassVar[tuple[str, ...]] = ()

    def __init__(self, dim: int, prompts: Sequence[str]) -> None:
        super().__init__()
        self.dim, self.prompts = dim, tuple(prompts)

    def load_pretrained(self) -> None:
        """Fetch what a new model needs. A checkpoint is loaded without this."""

    def accepts(self, prompt: str) -> bool:
        """Whether it can encode `prompt` at all."""
        return True

    def require(self, prompts: Sequence[str]) -> None:
        if refused := [prompt for prompt in prompts if not self.accepts(prompt)]:
            raise unknown("task", refused[0], self.prompts)

    def knows(self, prompt: str) -> bool:
        """Whether the answer to `prompt` means something. `predict` refuses one that does not.

        An encoder that is made for any text keeps this default.
        """
        return self.accepts(prompt)

    def nearest(self, prompt: str) -> str | None:
        """The training prompt that is most like a new one, where that has a meaning."""
        return None

    def forward(self, prompts: Sequence[str]) -> Tensor:
        """[len(prompts), dim]"""
        raise NotImplementedError


@dataclass(frozen=True)
class FusedShape:
    """What a fusion promises its decoder."""

    channels: int
    stride: int
    query: int
    conditioned: bool  # The maps hold all that the query does, so a decoder may ignore the query.
    memory: int = 0  # How many past fixations the branch sees: 0 if it ignores the history.


class Fusion(nn.Module):
    """Maps, task and history to maps and a query. Built as `Fusion(features, **options)`.

    `reads` names the backbone's maps that it wants, picked with `finest` and `coarsest`.
    """

    group = "fusion"  # The names under which `zoo flops` lists this part and its task encoder.
    task_group = "task_encoder"

    def __init__(self, reads: Sequence[str], task_dim: int, shape: FusedShape) -> None:
        super().__init__()
        self.reads, self.task_dim, self.shape = tuple(reads), task_dim, shape
        self.memory = shape.memory

    def prepare(self, *maps: Tensor) -> Any:
        """The work that is done once for each image. Its result goes to `forward`."""
        return maps[0]

    def forward(self, prepared: Any, tasks: Tensor, states: States) -> Fused:
        """`tasks` is [T, task_dim], a row for each of `states.prompts`."""
        raise NotImplementedError


class Recorded(Protocol):
    """A person's scanpath, with its starting fixation."""

    @property
    def points(self) -> np.ndarray: ...
    @property
    def ended(self) -> bool: ...
    @property
    def durations(self) -> np.ndarray | None: ...


class OutputLoss:
    """How one of a decoder's further outputs learns.

    For a `binary` output, a `Loss` with `balance_stops` makes the rare 1s weigh as much as the 0s.
    """

    binary: ClassVar[bool] = False

    def label(self, path: Recorded, seen: int) -> float | None:
        """The truth for the state whose history is the first `seen` of `path`, if it is known."""
        raise NotImplementedError

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        """The output [S, ...] in float32 and `labels` [S] to a loss for each state, [S].

        A state with no label is given 1, and its loss is not counted.
        """
        raise NotImplementedError


class StopLoss(OutputLoss):
    """A trial that the experiment cut off does not say whether the viewer would have gone on."""

    binary = True

    def label(self, path: Recorded, seen: int) -> float | None:
        if seen < len(path.points):
            return 0.0
        return 1.0 if path.ended else None

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(output, labels, reduction="none")


class Decoder(nn.Module):
    """A fusion's result to logits. Built as `Decoder(shape, **options)`, from a `FusedShape`."""

    group = "decoder"
    stops: ClassVar[bool] = False
    follows_start: ClassVar[bool] = False  # Whether it reads `States.start`.

    def output_losses(self) -> dict[str, OutputLoss]:
        """A loss for each of `Output.named` that trains. Others, such as `PRESENT`, need none."""
        return {"stop": StopLoss()} if self.stops else {}

    def forward(self, fused: Fused, states: States) -> Output:
        raise NotImplementedError


class Sharing:
    """Where the stages are cut between shared and private. Built as `Sharing(name)`.

    Frozen stages at the front are always shared. With `inherits`, a later branch's private stages
    start as copies of the first branch's trained ones.
    """

    inherits: ClassVar[bool] = True

    def __init__(self, name: str) -> None:
        self.name = name

    def cut(self, stages: Sequence[Stage]) -> int | None:
        """How many of `stages` are shared, or None if this backbone has no such cut."""
        raise NotImplementedError


class Loss(nn.Module):
    """Logits against the truth. Built as `Loss(**options)`.

    `link` says how logits become a density: a sigmoid over its sum, or a softmax. With
    `balance_stops`, stop states weigh as much in all as the others do.
    """

    takes: Literal["maps", "scanpaths"]
    link: Literal["sigmoid", "softmax"]
    balance_stops: ClassVar[bool] = False

    def log_weights(self, logits: Tensor) -> Tensor:
        """The logarithm of the density, but for a constant."""
        return nn.functional.logsigmoid(logits) if self.link == "sigmoid" else logits

    def forward(self, logits: Tensor, targets: Targets) -> Tensor:
        """[N, H, W] float32 logits to a loss for each state, [N]."""
        raise NotImplementedError


def finest(features: Mapping[str, Shape]) -> str:
    return min(features, key=lambda name: features[name].stride)


def coarsest(features: Mapping[str, Shape]) -> str:
    return max(features, key=lambda name: features[name].stride)
