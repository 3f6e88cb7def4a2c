"""Scanpaths with all that guidance does not change, so that any guidance can be tried on them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from zoo.batch import States, cells
from zoo.data.records import Case
from zoo.prediction.rules import Rules
from zoo.prediction.sampler import sample
from zoo.prediction.scenes import Question, Scene, scenes
from zoo.runtime.features import FeatureSource
from zoo_plugins.decoders.saccade import Saccade
from zoo_plugins.layers.candidates import Candidates
from zoo_plugins.layers.guidance import Guidance


@dataclass(frozen=True)
class Walks:
    """N paths of T moves. Step t is the state after t moves, and the move that follows it."""

    points: Tensor  # [N, T + 1, 2] fractions of the image
    made: Tensor  # [N, T] false for the padding of a shorter path
    on_target: Tensor  # [N, T] whether the move lands there
    unguided: Tensor  # [N, T] the density of the move
    giving_up: Tensor  # [N, T] logits
    logits: Tensor  # [N, K] of the candidates
    boxes: Tensor  # [N, K, 4]
    drawn: Tensor  # [N, T] the density of the move under the guidance that the model had then

    @classmethod
    def joined(cls, parts: Sequence["Walks"]) -> "Walks":
        return cls(*(torch.cat([getattr(w, field.name) for w in parts]) for field in fields(cls)))

    @property
    def searching(self) -> Tensor:
        """[N, T] the moves up to the first that lands on the target, and that one."""
        return self.on_target.cumsum(1) <= self.on_target.long()

    @property
    def first_hit(self) -> Tensor:
        return self.on_target & self.searching

    def chances(self, guidance: Guidance) -> Tensor:
        """[N, T] each path's weight up to a move, times the chance that it has not stopped."""
        density, _, stop = self.under(guidance)
        weights = (density / self.drawn).cumprod(1)
        return weights / weights.mean(0) * (1 - stop).cumprod(1)

    def under(self, guidance: Guidance) -> tuple[Tensor, Tensor, Tensor]:
        """[N, T] each: the move's density, and the chances of having found, and of stopping."""
        steps = []
        for step in range(self.made.shape[1]):
            pull = guidance(
                Candidates(self.logits, self.boxes), _states(self.points[:, : step + 1])
            )
            x, y = self.points[:, step + 1, :, None, None].unbind(1)
            guided = (pull.shares * (pull.profile(0, x) * pull.profile(1, y))[..., 0]).sum(1)
            density = guided + (1 - pull.shares.sum(1)) * self.unguided[:, step]
            stop = guidance.stop(pull, self.giving_up[:, step]).sigmoid()
            steps.append(torch.stack([density, pull.found, stop]))
        return torch.stack(steps, 2).unbind()


def _states(history: Tensor, task: str = "") -> States:
    one, rows = torch.zeros(1, dtype=torch.long), torch.zeros(len(history), dtype=torch.long)
    return States((task,), one, one, one, rows, history, rows + history.shape[1], padded=False)


@torch.no_grad()
def _walks(scene: Scene, case: Case, paths: Sequence[np.ndarray], moves: int) -> Walks:
    paths = [path[: moves + 1] for path in paths]
    pixels = np.array(
        [np.pad(path, ((0, moves + 1 - len(path)), (0, 0)), "edge") for path in paths]
    )
    points, branch = torch.from_numpy(pixels / case.stimulus.size).float(), scene.branch
    unguided, giving_up, memo = [], [], {}
    for step in range(moves):
        states = replace(_states(points[:, : step + 1], case.task), memo=memo)
        with scene.compute.autocast():
            fused = branch.fusion(scene.prepared, branch.task_encoder(states.prompts), states)
            output = Saccade.forward(branch.decoder, fused, states)
        chances = output.logits.flatten(1).softmax(1).view_as(output.logits)
        row, column = cells(points[:, step + 1], *chances.shape[1:])
        unguided.append(chances[range(len(paths)), row, column] * chances[0].numel())
        giving_up.append(output.stop.float())
    candidates = fused.candidates.rows(fused.index)
    hits = [case.on_target(path[1:]) if case.target else np.zeros(moves, bool) for path in pixels]
    walks = Walks(
        points,
        torch.arange(1, moves + 1) < torch.tensor([len(path) for path in paths])[:, None],
        torch.from_numpy(np.array(hits)),
        torch.stack(unguided, 1),
        torch.stack(giving_up, 1),
        candidates.logits,
        candidates.boxes,
        drawn=torch.empty(0),
    )
    return replace(walks, drawn=walks.under(branch.decoder.guidance)[0])


def recorded(source: FeatureSource, cases: Sequence[Case], moves: int) -> Walks:
    """People's."""
    found = zip(scenes(source, [case.stimulus for case in cases]), cases, strict=True)
    return Walks.joined(
        [_walks(scene, case, [p.points for p in case.scanpaths], moves) for scene, case in found]
    )


def sampled(source: FeatureSource, cases: Sequence[Case], paths: int, moves: int) -> Walks:
    """The model's, from the centre. They do not stop."""
    parts = []
    for index, scene in enumerate(scenes(source, [case.stimulus for case in cases])):
        starts = [Question(cases[index].task, scene.centre()[None])] * paths
        viewings = sample(scene, starts, [[index, n] for n in range(paths)], Rules(moves)).viewings
        parts.append(_walks(scene, cases[index], [v.points for v in viewings], moves))
    return Walks.joined(parts)
