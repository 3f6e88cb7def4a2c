"""How time passes in a dataset's viewings."""

from collections.abc import Sequence

import numpy as np

from zoo.config.record import Record
from zoo.data.records import Case


class Timing(Record):
    seconds: float  # Of a viewing.
    gap: float  # The mean milliseconds between two fixations, spent in saccades and blinks.

    @classmethod
    def of(cls, cases: Sequence[Case], seconds: float | None) -> "Timing | None":
        """None for data with no durations. `seconds` is the dataset's own viewing time."""
        timed = [p.durations for case in cases for p in case.scanpaths if p.durations is not None]
        if not timed:
            return None
        filled = float(np.mean([np.nansum(durations) for durations in timed]))
        count = float(np.mean([np.isfinite(durations).sum() for durations in timed]))
        seconds = seconds or filled / 1000
        return cls(seconds=seconds, gap=max(0.0, 1000 * seconds - filled) / max(count, 1))
