"""Where a backbone's stages are cut between shared and private."""

from collections.abc import Sequence

from zoo.interfaces import Sharing, Stage


class FrozenOnly(Sharing):
    """The end-to-end baseline: each branch trains its own stages from the initial weights."""

    inherits = False

    def cut(self, stages: Sequence[Stage]) -> int:
        return 0


class Everything(Sharing):
    def cut(self, stages: Sequence[Stage]) -> int:
        return len(stages)


class NamedCut(Sharing):
    """After the stage that declares a cut of this rule's name."""

    def cut(self, stages: Sequence[Stage]) -> int | None:
        return next((i + 1 for i, stage in enumerate(stages) if stage.cut == self.name), None)
