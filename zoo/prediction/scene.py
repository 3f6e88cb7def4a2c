"""One encoded image, which can be asked about any task and history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from zoo.batch import States
from zoo.config.decoding import Decoding
from zoo.config.record import parse
from zoo.errors import NotFinite
from zoo.model.network import Branch
from zoo.prediction.sampling import decode
from zoo.runtime.compute import Compute

STATES_AT_ONCE = {"cpu": 34}  # 100 scanpaths are three even calls. Other devices take 256.
FLOOR = 1e-20  # The least weight of a cell against the peak, so that no logarithm is infinite.


@dataclass(frozen=True)
class Answers:
    logits: np.ndarray  # [S, h, w]
    weights: np.ndarray  # [S, h, w] the density, scaled to a peak of 1
    stop: np.ndarray | None  # [S] probabilities


@dataclass(frozen=True)
class Scene:
    branch: Branch
    prepared: Any
    compute: Compute
    size: tuple[int, int]
    input_size: tuple[int, int]

    @property
    def centre(self) -> np.ndarray:
        return np.divide(self.size, 2)

    @torch.no_grad()
    def ask(self, task: str, histories: Sequence[np.ndarray]) -> Answers:
        """The answers for histories [n, 2] in pixels. States that are alike run once."""
        memory, device = self.branch.fusion.memory, self.compute.device
        counted = self.branch.decoder.stops
        keys = [
            (len(h) if memory or counted else 0, h.tobytes() if memory else b"") for h in histories
        ]
        distinct = dict(sorted(zip(keys, histories, strict=True), key=lambda item: item[0]))
        fractions = [history / self.size for history in distinct.values()]
        outputs, chunk = [], STATES_AT_ONCE.get(device.type, 256)
        with self.compute.autocast():
            for first in range(0, len(fractions), chunk):
                some = fractions[first : first + chunk]
                states = States.of([0] * len(some), [task] * len(some), some, memory, device)
                outputs.append(self.branch(self.prepared, states))
        logits = torch.cat([output.logits for output in outputs])
        logs = self.branch.loss.log_weights(logits)
        peaks = logs.amax((1, 2), keepdim=True)
        if not peaks.isfinite().all():
            raise NotFinite(
                "The model's output is not finite: its weights are damaged or diverged."
            )
        weights = (logs - peaks).clamp_(min=np.log(FLOOR)).exp_()
        rank = {key: i for i, key in enumerate(distinct)}
        order = [rank[key] for key in keys]
        stop = torch.cat([output.stop for output in outputs]).sigmoid() if counted else None
        return Answers(
            logits.cpu().numpy()[order],
            weights.cpu().numpy()[order],
            None if stop is None else stop.cpu().numpy()[order],
        )

    def scanpaths(
        self,
        task: str,
        starts: Sequence[np.ndarray],
        seed: Sequence[int] | None,
        length: int | None,
        **changes: float | str,
    ) -> list[np.ndarray]:
        """Scanpaths that end when the model stops, or else after `length` new fixations."""
        usual = dict(self.branch.spec.scanpath) | ({"max_fixations": length} if length else {})
        rules = parse(Decoding, usual | changes, "the scanpath settings")

        def step(histories: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
            answers = self.ask(task, histories)
            return answers.weights, answers.stop if length is None else None

        return decode(step, starts, self.size, self.input_size[0], rules, seed)
