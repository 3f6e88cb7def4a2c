"""What flows through a model: a few images, and many (task, history) states that point at them.

Positions here are fractions of the image, (x, y) from the top left, always in float32.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")
PRESENT = "present"  # The further output [S]: logits of the chance that the target is in the image.


def send(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Copy from the host, without waiting for a GPU's queue."""
    if tensor.is_cpu and torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _filled(items: Sequence[T]) -> list[T]:
    """The last item is repeated until the count is a power of two."""
    return [*items, *[items[-1]] * (2 ** (len(items) - 1).bit_length() - len(items))]


@dataclass(frozen=True)
class States:
    """S states. Each of the P distinct (image, prompt) pairs among them is listed once."""

    prompts: tuple[str, ...]  # T prompts, each listed once for each dataset that it comes with
    task_dataset: Tensor  # [T] as `Branch.dataset_index`: 0 is the neutral setting
    pair_image: Tensor  # [P] index into the images
    pair_task: Tensor  # [P] index into `prompts`
    pair: Tensor  # [S] index into the pairs
    history: Tensor  # [S, L, 2] the latest fixations, oldest first, padded at the end
    count: Tensor  # [S] fixations so far, the starting one included; may exceed L
    padded: bool  # Whether a history may be shorter than L.
    start: Tensor | None = None  # [2] where all trials start, if not the centre. NaN is nowhere.
    # Where a fusion may keep what depends on the pairs alone. A caller that steps through the same
    # pairs of the same images, without gradients, gives the same dict each time.
    memo: dict[str, Any] | None = None

    @classmethod
    def of(
        cls,
        images: Sequence[int],
        prompts: Sequence[str],
        histories: Sequence[np.ndarray],
        memory: int,
        device: torch.device | str = "cpu",
        datasets: Sequence[int] | None = None,
        fixed: bool = False,
    ) -> "States":
        """Of a history longer than `memory`, the latest fixations are kept.

        With `fixed`, shapes are few: L is `memory`, and S, P and T are filled to powers of two
        with copies of their last rows.
        """
        fill = _filled if fixed else list
        asked = list(zip(prompts, datasets or [0] * len(prompts), strict=True))
        tasks = {task: i for i, task in enumerate(dict.fromkeys(asked))}
        keys = [(image, tasks[task]) for image, task in zip(images, asked, strict=True)]
        pairs = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        counts = [len(history) for history in fill(histories)]
        length = max(1, memory if fixed else min(memory, max(counts)))
        latest = np.zeros((len(counts), length, 2), np.float32)
        for row, history in zip(latest, fill(histories), strict=True):
            row[: len(history)] = history[-length:]
        return cls(
            tuple(fill([prompt for prompt, _ in tasks])),
            torch.tensor(fill([dataset for _, dataset in tasks])),
            torch.tensor(fill([image for image, _ in pairs])),
            torch.tensor(fill([task for _, task in pairs])),
            torch.tensor(fill([pairs[key] for key in keys])),
            torch.from_numpy(latest),
            torch.tensor(counts),
            fixed or min(counts) < length,
        ).to(device)

    def to(self, device: torch.device | str) -> "States":
        return States(
            self.prompts,
            send(self.task_dataset, device),
            send(self.pair_image, device),
            send(self.pair_task, device),
            send(self.pair, device),
            send(self.history, device),
            send(self.count, device),
            self.padded,
            None if self.start is None else send(self.start, device),
            self.memo,
        )

    @property
    def image(self) -> Tensor:
        """[S] each state's image."""
        return self.pair_image[self.pair]

    @property
    def task(self) -> Tensor:
        """[S] each state's prompt."""
        return self.pair_task[self.pair]

    @property
    def valid(self) -> Tensor:
        """[S, L] false where `history` is padding."""
        return torch.arange(self.history.shape[1], device=self.count.device) < self.count[:, None]

    def latest(self, number: int) -> tuple[Tensor, Tensor]:
        """The last fixations [S, number, 2], newest first, and [S, number] 1 where there is one."""
        held = self.count.clamp(max=self.history.shape[1])
        index = held[:, None] - 1 - torch.arange(number, device=held.device)
        points = self.history.gather(1, index.clamp(min=0)[..., None].expand(-1, -1, 2))
        return points, (index >= 0).float()


@dataclass(frozen=True)
class Fused:
    """A fusion's result: M maps that the S states share, and a query for each state."""

    maps: Tensor  # [M, C, H, W]
    index: Tensor  # [S] each state's map
    query: Tensor  # [S, D]

    def dense(self) -> Tensor:
        """[M, C, H, W]. A subclass may leave a linear step undone until this is asked for."""
        return self.maps

    def at(self, positions: Tensor) -> Tensor:
        """[S, L, 2] to [S, L, C]: the features of each state's map in these cells."""
        return features_at(self.maps, self.index, positions)

    def dot(self, vectors: Tensor) -> Tensor:
        """[S, K, C] to [S, K, H, W]: each state's vectors against its map, which is not copied."""
        count, _, height, width = self.maps.shape
        # One product over all maps' channels, with zeros for the others' maps, reads no index.
        own = torch.arange(count, device=self.index.device) == self.index[:, None]
        spread = (own[:, None, :, None] * vectors.float()[:, :, None]).flatten(2).flatten(0, 1)
        columns = self.maps.float().permute(2, 3, 0, 1).flatten(2).flatten(0, 1)
        with torch.autocast(columns.device.type, enabled=False):
            return (spread @ columns.T).view(*vectors.shape[:2], height, width)


@dataclass(frozen=True)
class Output:
    """A decoder's answers. `further` ones train if the decoder gives them a loss."""

    logits: Tensor  # [S, H, W]
    stop: Tensor | None = None  # [S] logits
    further: Mapping[str, Tensor] = field(default_factory=dict)  # [S, ...] by name

    @property
    def named(self) -> dict[str, Tensor]:
        """Every output but the logits."""
        return ({} if self.stop is None else {"stop": self.stop}) | dict(self.further)


@dataclass(frozen=True)
class Targets:
    """What a loss compares N states' logits with: maps, or the next fixations."""

    values: Tensor  # [N, h, w] maps of any scale, or [N, 2] positions
    input_size: tuple[int, int]  # the width and height of the model's input, in pixels


@dataclass(frozen=True)
class Labels:
    """The truth for S states. A state that lacks a label has the weight 0, and any valid value."""

    targets: Targets  # For the logits.
    target_weights: Tensor  # [S]
    values: Mapping[str, Tensor]  # [S] for each further output that trains
    weights: Mapping[str, Tensor]  # [S] for the same

    def to(self, device: torch.device | str) -> "Labels":
        return Labels(
            replace(self.targets, values=send(self.targets.values, device)),
            send(self.target_weights, device),
            {name: send(values, device) for name, values in self.values.items()},
            {name: send(weights, device) for name, weights in self.weights.items()},
        )


def cells(positions: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """The row and the column of a grid in which each of `positions` [..., 2] falls."""
    # The margin keeps a position on a cell's edge from being rounded into the cell before it.
    row = (positions[..., 1] * height + 1e-4).long().clamp(0, height - 1)
    column = (positions[..., 0] * width + 1e-4).long().clamp(0, width - 1)
    return row, column


def features_at(maps: Tensor, index: Tensor, positions: Tensor) -> Tensor:
    """[S, L, C] from `maps` [M, C, H, W], of which state s reads `index[s]` at `positions[s]`."""
    height, width = maps.shape[2:]
    row, column = cells(positions, height, width)
    spots = (index[:, None] * height + row) * width + column
    return torch.nn.functional.embedding(spots, maps.permute(0, 2, 3, 1).flatten(0, 2))
