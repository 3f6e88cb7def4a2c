"""The registered metrics, and those that plugins put forward for a job."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from zoo.errors import ZooError
from zoo.registry import Entry, catalog

LEVELS = ("map", "fixation", "scanpath")


@dataclass(frozen=True)
class Metric:
    function: Callable[..., Any]
    on: str
    lower_is_better: bool
    batched: bool


def metrics_named(names: Iterable[str] | None) -> dict[str, Metric]:
    """The metrics of these names, or all that are registered."""
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    names = catalog().usable("metric") if names is None else names
    return {name: _metric(catalog().get("metric", name)) for name in names}


def headline_metrics(data: str) -> list[str]:
    """The few metrics that sum up a model of `data`: "maps" or "scanpaths", as `Loss.takes`."""
    return _with_fact("headline", data)


def selection_metric(data: str) -> str:
    """The metric that chooses among checkpoints, unless the recipe names another."""
    names = _with_fact("selects", data)
    if not names:
        raise ZooError(f"No metric selects models of {data}. Name one: --set train.select=NAME.")
    return names[0]


def _with_fact(fact: str, value: str) -> list[str]:
    return [entry.name for entry in catalog().entries("metric") if entry.facts.get(fact) == value]


def _metric(entry: Entry) -> Metric:
    if entry.facts.get("on") not in LEVELS:
        raise ZooError(f"{entry.owner} must register '{entry.name}' with on= one of {LEVELS}.")
    lower, batched = (entry.facts.get(fact, False) for fact in ("lower_is_better", "batched"))
    return Metric(entry.load(), entry.facts["on"], lower, batched)
