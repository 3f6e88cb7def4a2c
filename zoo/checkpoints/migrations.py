"""From an earlier format's `config.json` to the next one's. Stored files are never rewritten."""

import re
from typing import Any

from zoo.data.records import clean_task

Document = dict[str, Any]
SCORED_BY_1 = (
    "These are an earlier release's scores. Its cig is over the prior of the training data, and "
    "its map metrics of a branch with history score the density of the first fixation."
)


def training_from_1(old: Document) -> Document:
    """A branch had one dataset, and only the names and credits of those that it was tuned from."""
    old = {key: value for key, value in old.items() if key != "prior_tasks"}
    own: Document = {key: old.pop(key) for key in ("credit", "simulated", "parts") if key in old}
    own |= {"name": old.pop("dataset"), "median_length": old["median_length"]}
    sources = [*map(_earlier_source, old.pop("earlier", ())), own]
    rows, scored_on, stops = old.pop("scores", {}), old.pop("scored_on", ""), old.pop("stops")
    return old | {
        "sources": sources,
        "scores": {scored_on: {"rows": rows, "notes": [SCORED_BY_1]}} if rows else {},
        "outputs": ["stop"] if stops else [],
        "images_known": not any(source["name"].startswith("imported from") for source in sources),
    }


def _earlier_source(text: str) -> Document:
    """From "NAME. CREDIT", or "NAME." where there was no credit."""
    name, credit, *_ = [*re.split(r"\.(?: (?=[A-Z])|$)", text, maxsplit=1), ""]
    return {"name": name, "credit": credit, "simulated": "simulated viewers" in credit}


def _from_1(old: Document) -> Document:
    """Images were known by their bytes alone, and those for validation only from the partitions."""
    branches = {name: training_from_1(training) for name, training in old["branches"].items()}
    depth = max(len(training["sources"]) for training in branches.values())
    for training in branches.values():
        training["inherited"] = len(training["sources"]) < depth
    parts = [item for each in old["branches"].values() for item in each.get("parts", {}).items()]
    specs = {
        name: branch | {"tasks": list(map(clean_task, branch["tasks"]))}
        for name, branch in old["spec"]["branches"].items()
    }
    return old | {
        "format": 2,
        "spec": old["spec"] | {"branches": specs},
        "branches": branches,
        "trained_images": dict.fromkeys(old["trained_images"], ""),
        "validated_images": {key.split()[0]: "" for key, part in parts if part == "val"},
    }


def migrated(config: Document) -> Document:
    return _from_1(config) if config["format"] == 1 else config
