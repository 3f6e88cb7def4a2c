"""Where a backbone's stages are cut between shared and private."""

import re
from collections.abc import Sequence
from fractions import Fraction

from zoo.interfaces import Sharing, Stage
from zoo_plugins.sharing import EARLY_SPLIT


class FrozenOnly(Sharing):
    """The end-to-end baseline: each branch trains its own stages from the initial weights."""

    inherits = False

    def cut(self, stages: Sequence[Stage]) -> int:
        return 0


class Everything(Sharing):
    def cut(self, stages: Sequence[Stage]) -> int:
        return len(stages)


class EarlySplit(Sharing):
    """`es_K_M` shares K of every K + M layers, if a stage declares a cut in that proportion."""

    def cut(self, stages: Sequence[Stage]) -> int | None:
        share = _share(self.name)
        found = (i + 1 for i, stage in enumerate(stages) if share and _share(stage.cut) == share)
        return next(found, None)


def _share(name: str | None) -> Fraction | None:
    if not (match := re.fullmatch(EARLY_SPLIT, name or "")):
        return None
    shared, private = map(int, match.groups())
    return Fraction(shared, shared + private)
