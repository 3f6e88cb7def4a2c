"""The one path from images to a `Scene`, which can be asked about any task and history."""

import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.batch import Output, States, send
from zoo.data.images import Picture, Size
from zoo.data.records import Stimulus
from zoo.errors import NotFinite
from zoo.interfaces import Features
from zoo.model.network import Branch
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource, Loaded
from zoo.runtime.loading import ahead

MOST_STATES, MOST_CPU_STATES = 256, 128  # In one call of a branch.
CPU_FEATURES = 2**14  # States times the width of their queries: what stays in a CPU's caches.
IMAGES_REMEMBERED = 4
FLOOR = 1e-20  # The least probability of a cell, so that no logarithm is infinite.


@dataclass(frozen=True, eq=False)
class Question:
    task: str
    history: np.ndarray  # [n, 2] pixels, the starting fixation first
    image: int = 0  # Which of the scene's images.


@dataclass(frozen=True)
class Answers:
    """A row for each question, on the device."""

    logits: Tensor  # [S, h, w]
    log_weights: Tensor  # [S, h, w] the log density, but for a constant
    named: Mapping[str, Tensor] = field(default_factory=dict)  # As `Output.named`.

    @cached_property
    def log_density(self) -> Tensor:
        """[S, h, w] the log probability of each cell."""
        return log_density(self.log_weights)

    def chances(self, name: str, groups: int | None = None) -> list[float | None]:
        """A binary output's probability by row, or its mean in equal `groups` of rows, or None."""
        groups = groups or len(self.logits)
        if name not in self.named:
            return [None] * groups
        return list(self.named[name].sigmoid().view(groups, -1).mean(1).tolist())


def log_density(log_weights: Tensor) -> Tensor:
    logs = log_weights.flatten(1).log_softmax(1).view_as(log_weights)
    return logs.clamp(min=math.log(FLOOR))


@dataclass(frozen=True)
class Scene:
    """Images of one input size, as one branch has prepared them."""

    branch: Branch
    prepared: Any
    compute: Compute
    sizes: tuple[Size, ...]
    input_size: Size
    dataset: int = 0  # As `Branch.dataset_index`.
    start: tuple[float, float] | None = None  # As `States.start`.
    _memos: dict[object, dict[str, Any]] = field(default_factory=dict, init=False)

    def centre(self, image: int = 0) -> np.ndarray:
        return np.divide(self.sizes[image], 2)

    @torch.no_grad()
    def ask(self, questions: Sequence[Question]) -> Answers:
        """Questions that the branch cannot tell apart run once."""
        keys = [self._key(question) for question in questions]
        # Neighbours then share their maps and the length of their histories.
        distinct = dict(sorted(zip(keys, questions, strict=True), key=lambda item: item[0][:3]))
        asked = list(distinct.values())
        calls = math.ceil(len(asked) / self._states_at_once())
        size = math.ceil(len(asked) / calls)
        outputs = [self._output(asked[i : i + size]) for i in range(0, len(asked), size)]
        rank = {key: row for row, key in enumerate(distinct)}
        joined = partial(_joined, order=[rank[key] for key in keys])
        logits = joined([output.logits for output in outputs])
        log_weights = self.branch.log_weights(logits, self.dataset)
        if not log_weights.amax((1, 2)).isfinite().all():
            raise NotFinite(
                "The model's output is not finite: its weights are damaged or diverged."
            )
        named = {name: joined([o.named[name] for o in outputs]) for name in outputs[0].named}
        return Answers(logits, log_weights, named)

    def _states_at_once(self) -> int:
        if self.compute.device.type != "cpu":
            return MOST_STATES
        return max(1, min(MOST_CPU_STATES, CPU_FEATURES // self.branch.fusion.shape.query))

    def _key(self, question: Question) -> tuple[int, str, int, bytes]:
        remembers = self.branch.fusion.memory > 0
        count = len(question.history) if remembers or self.branch.decoder.stops else 0
        history = question.history.tobytes() if remembers else b""
        return question.image, question.task, count, history

    def _output(self, questions: Sequence[Question]) -> Output:
        count, device = len(questions), self.compute.device
        states = States.of(
            [question.image for question in questions],
            [question.task for question in questions],
            [question.history / self.sizes[question.image] for question in questions],
            self.branch.fusion.memory,
            device,
            [self.dataset] * count,
            self.compute.fixed_shapes,
        )
        start = None if self.start is None else send(torch.tensor(self.start), device)
        states = replace(states, start=start, memo=self._memo(questions))
        with self.compute.autocast():
            output = self.branch(self.prepared, states)
        named = {name: values[:count] for name, values in output.named.items()}
        return Output(output.logits[:count], further=named)

    def _memo(self, questions: Sequence[Question]) -> dict[str, Any]:
        """As `States.memo`, for the latest images and tasks that were asked about."""
        pairs = tuple(dict.fromkeys((question.image, question.task) for question in questions))
        if pairs not in self._memos:
            self._memos.clear()
        return self._memos.setdefault(pairs, {})


def _joined(parts: Sequence[Tensor], order: list[int]) -> Tensor:
    rows = parts[0] if len(parts) == 1 else torch.cat(list(parts))
    in_order = order == list(range(len(order)))
    return rows if in_order else rows.index_select(0, send(torch.tensor(order), rows.device))


@dataclass(frozen=True)
class Encoded:
    """Images after the stages that all of a source's branches share."""

    features: Features
    prepared: dict[str | None, Any] = field(default_factory=dict)  # By branch, once asked for.


Recent = OrderedDict[tuple[str, ...], Encoded]  # By the images' hashes, the latest last.


def scenes(
    source: FeatureSource,
    images: Iterable[Picture | Stimulus],
    dataset: str | None = None,
    branch: str | None = None,
    recent: Recent | None = None,
) -> Iterator[Scene]:
    """Scenes that hold `images` in order, which are read ahead.

    `dataset` is one that the branch knows, or None for the neutral setting. `branch` is for a
    source that serves several. A caller that keeps `recent` can ask again without encoding.
    """
    tail = source.branch if branch is None else source.model.branch(branch)
    setting = tail.dataset_index(dataset)
    for batch, read in ahead(
        partial(_read, source, {} if recent is None else recent), _batches(source, images)
    ):
        with torch.no_grad():
            encoded = read if isinstance(read, Encoded) else Encoded(source.features(read))
            if branch not in encoded.prepared:
                encoded.prepared[branch] = source.prepare(encoded.features, branch)
        if recent is not None:
            _remember(recent, _hashes(batch), encoded)
        sizes = tuple(picture.size for picture in batch)
        seen = source.model.input_size(sizes[0])
        yield Scene(tail, encoded.prepared[branch], source.compute, sizes, seen, setting)


def _batches(
    source: FeatureSource, images: Iterable[Picture | Stimulus]
) -> Iterator[list[Picture]]:
    """Neighbours of one input size, as many as the device takes at once."""
    pictures = (
        Picture(image.path, image.size, image.digest) if isinstance(image, Stimulus) else image
        for image in images
    )
    for _, alike in groupby(pictures, lambda picture: source.model.input_size(picture.size)):
        while batch := list(islice(alike, source.compute.images_at_once)):
            yield batch


def _read(
    source: FeatureSource, recent: Mapping[tuple[str, ...], Encoded], batch: list[Picture]
) -> tuple[list[Picture], Encoded | list[Loaded]]:
    if encoded := recent.get(_hashes(batch)):
        return batch, encoded
    size = source.model.input_size(batch[0].size)
    return batch, [source.load_image(picture.content, picture.digest, size) for picture in batch]


def _hashes(batch: Sequence[Picture]) -> tuple[str, ...]:
    return tuple(picture.digest for picture in batch)


def _remember(recent: Recent, hashes: tuple[str, ...], encoded: Encoded) -> None:
    recent[hashes] = encoded
    recent.move_to_end(hashes)
    while len(recent) > 1 and sum(map(len, recent)) > IMAGES_REMEMBERED:
        recent.popitem(last=False)
