"""What a saved density's values are, and what made them."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

from zoo.prediction.conditions import NEUTRAL, NOWHERE, Conditions
from zoo.prediction.pages import Page
from zoo.prediction.predictor import Predictor

ARRAY = (
    "float32 [height, width], summing to 1: for each pixel, the probability that {} lands on it."
)
SCREENS = " Each screen was predicted on its own, and weighs the same."
_version = cache(version)


def provenance(model: Predictor, conditions: Conditions) -> dict[str, object]:
    return {
        "model": model.spec.name,
        "weights": model.checkpoint.weights_hash,
        "branch": conditions.branch,
        "task": conditions.task,
        "dataset": conditions.dataset or NEUTRAL,
        "start": NOWHERE if conditions.starts_anywhere else conditions.start or "centre",
        "precision": str(model.compute.dtype).removeprefix("torch."),
        "version": _version("attention-zoo"),
    }


def sidecar(
    model: Predictor, conditions: Conditions, path: Path, page: Page, facts: Mapping[str, object]
) -> dict[str, object]:
    """Of `facts`, those that are not None are added. With `seconds`, it is a whole viewing's."""
    if facts.get("seconds"):
        subject = f"a fixation of the first {facts['seconds']:g} seconds, but for the starting one,"
    elif model.module.branch(conditions.branch).fusion.memory:
        subject = "the first fixation after the start"
    else:
        subject = "a fixation"
    scrolls = len(page.screens) > 1
    document: dict[str, object] = {
        "values": ARRAY.format(subject) + (SCREENS if scrolls else ""),
        "image": path.name,
        "image_hash": page.whole.digest,
        "width": page.size[0],
        "height": page.size[1],
        "screens": [[rows.top, rows.bottom] for rows in page.screens] if scrolls else None,
    }
    document |= provenance(model, conditions) | dict(facts)
    return {key: value for key, value in document.items() if value is not None}
