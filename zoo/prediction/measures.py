"""What viewers, simulated or real, did with each region, with 95% intervals over the viewers."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from zoo.prediction.regions import Region
from zoo.prediction.results import Simulation

if TYPE_CHECKING:
    import pandas as pd

MEASURES = ("share", "seen", "first_look", "first_fixation")
ENDS = ("", "_low", "_high")
Z = NormalDist().inv_cdf(0.975)
Estimate = tuple[float, float, float]  # The value, and its interval's ends.
UNKNOWN = (math.nan, math.nan, math.nan)


def measure(simulation: Simulation, regions: Sequence[Region]) -> "pd.DataFrame":
    """A row for each region, by name. Its `attrs` hold `seconds` and `present`."""
    table = measure_fixations(simulation.counted(), simulation.viewers, regions)
    table.attrs = {"seconds": simulation.seconds, "present": simulation.present}
    return table


def measure_fixations(
    fixations: "pd.DataFrame", viewers: int, regions: Sequence[Region]
) -> "pd.DataFrame":
    """`fixations` has no starts, and each `subject`'s in order. Subjects are 1 to `viewers`."""
    import pandas as pd

    subject, number, x, y, onset = (
        fixations[column].to_numpy() for column in ("subject", "fixation", "x", "y", "onset")
    )
    totals, rows = np.bincount(subject - 1, minlength=viewers), []
    for region in regions:
        hits = np.flatnonzero(region.holds(x, y))
        firsts = hits[np.unique(subject[hits], return_index=True)[1]]
        estimates = (
            _ratio(np.bincount(subject[hits] - 1, minlength=viewers), totals),
            _proportion(len(firsts), viewers),
            _median(onset[firsts]),
            _median(number[firsts]),
        )
        rows.append([value for estimate in estimates for value in estimate])
    names = pd.Index([region.name for region in regions], name="name")
    return pd.DataFrame(rows, names, [name + end for name in MEASURES for end in ENDS])


def changes(table: "pd.DataFrame", first: "pd.DataFrame") -> "pd.DataFrame":
    """`table` less `first`, as `share_change` and so on. NaN for a region that `first` lacks.

    The intervals combine the two tables' own, by Newcombe's method.
    """
    first, result = first.reindex(table.index), table[[]].copy()
    for name in MEASURES:
        (new, new_low, new_high), (old, old_low, old_high) = (
            [each[name + end] for end in ENDS] for each in (table, first)
        )
        result[f"{name}_change"] = new - old
        result[f"{name}_change_low"] = new - old - np.hypot(new - new_low, old_high - old)
        result[f"{name}_change_high"] = new - old + np.hypot(new_high - new, old - old_low)
    return result


def _proportion(count: float, total: float) -> Estimate:
    """With Wilson's interval."""
    value, room = count / total, Z**2 / total
    middle = (value + room / 2) / (1 + room)
    half = math.sqrt(room * (value * (1 - value) + room / 4)) / (1 + room)
    return value, max(0.0, min(value, middle - half)), min(1.0, max(value, middle + half))


def _ratio(hits: np.ndarray, totals: np.ndarray) -> Estimate:
    """One viewer's fixations are alike, so they count for fewer than independent ones would."""
    total = int(totals.sum())
    if not total:
        return UNKNOWN
    value = hits.sum() / total
    variance = ((hits - value * totals) ** 2).sum() / total**2
    effective = min(total, value * (1 - value) / variance) if variance > 0 else total
    return value, *_proportion(value * effective, effective)[1:]


def _median(values: np.ndarray) -> Estimate:
    """The interval is between two of the ordered values, and needs at least six."""
    ordered = np.sort(values[np.isfinite(values)])
    if not len(ordered):
        return UNKNOWN
    rank = math.floor((len(ordered) + 1 - Z * math.sqrt(len(ordered))) / 2)
    ends = (ordered[rank - 1], ordered[-rank]) if rank >= 1 else UNKNOWN[1:]
    return float(np.median(ordered)), float(ends[0]), float(ends[1])
