"""How one call samples: from the branch's settings, the caller's, and the training data."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from zoo.checkpoints.records import Source, Training
from zoo.config.decoding import MAX_FIXATIONS, Decoding
from zoo.config.record import parse
from zoo.data.timing import Timing
from zoo.errors import ZooError
from zoo.model.network import Branch

DEFAULT_SECONDS = 3.0
SHORTEST_SECONDS = 0.3  # Until then, few viewers have left the start.
UNKNOWN_LIMIT = 20  # New fixations, where nothing says how long the data's scanpaths were.
TYPICAL_TEMPERATURE = 0.5


@dataclass(frozen=True)
class Rules:
    """A path ends at whichever comes first: `limit`, its drawn length, its stop, or `seconds`."""

    limit: int
    greedy: bool = False
    temperature: float = 1.0
    mask_radius: float = 0.0
    stop: str | None = None  # How the stop output is read: `sample` or `threshold`.
    stop_bias: float = 0.0  # Added to the stop logit.
    lengths: Mapping[int, int] = field(default_factory=dict)  # As `Source.lengths`.
    timings: tuple[Timing, ...] = ()  # With none, fixations have no times.
    seconds: float | None = None

    @classmethod
    def of(
        cls,
        branch: Branch,
        training: Training | None,
        dataset: str | None = None,
        seconds: float | None = None,
        changes: Mapping[str, object] | None = None,
        greedy: bool = False,
    ) -> "Rules":
        """With no `seconds`, or no durations, paths are as long as the training data's."""
        decoding = _decoding(branch.spec.scanpath, changes or {})
        usual = TYPICAL_TEMPERATURE if decoding.mode == "typical" else 1.0
        limit = decoding.max_fixations or UNKNOWN_LIMIT
        rules = cls(limit, greedy, decoding.temperature or usual, decoding.mask_radius)
        if training is None:
            return rules
        sources = sources_for(branch, training, dataset)
        rules = replace(rules, timings=timings_for(branch, training, dataset))
        by_chance = not greedy and decoding.mode == "faithful"
        if seconds is None and by_chance and decoding.stop == "length" and len(sources) > 1:
            seconds = default_seconds(rules.timings)  # No one dataset's length applies.
        stop = _stop_reading(decoding, by_chance) if training.stops else None
        rules = replace(rules, stop=stop, stop_bias=_stop_bias(branch, training, stop))
        if seconds and rules.timings:
            return rules._by_time(decoding, seconds)
        if stop is None:
            asked = decoding.max_fixations if "max_fixations" in (changes or {}) else None
            return replace(rules, limit=asked or training.median_length)
        return rules._by_count(decoding, sources, training.median_length)

    def _by_time(self, decoding: Decoding, seconds: float) -> "Rules":
        """Under `length` the stop output only says that time is up, which the clock does now."""
        stop = None if decoding.stop == "length" else self.stop
        limit = decoding.max_fixations or MAX_FIXATIONS
        return replace(self, limit=limit, stop=stop, seconds=seconds)

    def _by_count(self, decoding: Decoding, sources: Sequence[Source], median: int) -> "Rules":
        lengths = sum((Counter(source.lengths) for source in sources), Counter[int]())
        most = decoding.max_fixations or (decoding.greedy_fixations if self.greedy else None)
        longest = min(max(lengths, default=max(UNKNOWN_LIMIT, 2 * median)), MAX_FIXATIONS)
        if decoding.stop == "length" and self.stop == "threshold":
            return replace(self, limit=most or median)
        if decoding.stop == "length" and lengths:
            return replace(self, limit=most or longest, stop=None, lengths=lengths)
        return replace(self, limit=most or longest)


def _stop_reading(decoding: Decoding, by_chance: bool) -> str:
    return "sample" if by_chance and decoding.stop != "threshold" else "threshold"


def _stop_bias(branch: Branch, training: Training, stop: str | None) -> float:
    """A loss that balances stops weighs each as much as all the other states of its scanpath."""
    inflated = stop == "sample" and branch.loss.balance_stops
    return -math.log(max(1, training.median_length)) if inflated else 0.0


def _decoding(stored: Decoding, changes: Mapping[str, object]) -> Decoding:
    """A mode that the caller names also replaces the stored settings that would undo it."""
    usual = dict(stored)
    if "mode" in changes:
        usual["temperature"] = None
        usual["stop"] = "sample" if stored.stop == "threshold" else stored.stop
    return parse(Decoding, usual | dict(changes), "the scanpath settings")


def sources_for(branch: Branch, training: Training, dataset: str | None) -> list[Source]:
    """The datasets whose viewers a setting stands for."""
    if own := training.source(dataset):
        return [own]
    last = training.sources[-1]
    if last.name not in branch.spec.datasets:
        return [last]
    return [source for name in branch.spec.datasets if (source := training.source(name))]


def timings_for(branch: Branch, training: Training, dataset: str | None) -> tuple[Timing, ...]:
    """Those of the setting's datasets, or if they have none, those that taught the durations."""
    if "duration" not in training.outputs:
        return ()
    own = [source.timing for source in sources_for(branch, training, dataset) if source.timing]
    return tuple(own or [source.timing for source in training.sources if source.timing])


def longest_seconds(timings: Sequence[Timing]) -> float:
    return max((timing.seconds for timing in timings), default=0.0)


def default_seconds(timings: Sequence[Timing]) -> float | None:
    return min(DEFAULT_SECONDS, longest_seconds(timings)) or None


def check_seconds(seconds: float, longest: float, what_has: str) -> None:
    if not SHORTEST_SECONDS <= seconds <= longest:
        raise ZooError(
            f"Ask for {SHORTEST_SECONDS:g} to {longest:g} seconds, which is all that {what_has}; "
            f"not {seconds:g}."
        )
