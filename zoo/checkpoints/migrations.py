"""From an earlier format's `config.json` to the next one's. Stored files are never rewritten."""

from typing import Any

Document = dict[str, Any]


def training_from_1(old: Document) -> Document:
    """A branch had one dataset, and only the names of those that it was tuned from."""
    old = {key: value for key, value in old.items() if key != "prior_tasks"}
    source: Document = {key: old.pop(key) for key in ("credit", "simulated", "parts") if key in old}
    source |= {"name": old.pop("dataset"), "median_length": old["median_length"]}
    earlier = [text.partition(". ") for text in old.pop("earlier", ())]
    sources = [{"name": name.removesuffix("."), "credit": credit} for name, _, credit in earlier]
    scores, scored_on, stops = old.pop("scores", {}), old.pop("scored_on", ""), old.pop("stops")
    return old | {
        "sources": [*sources, source],
        "scores": {scored_on: scores} if scores else {},
        "outputs": ["stop"] if stops else [],
        "images_known": not any(s["name"].startswith("imported from") for s in [*sources, source]),
    }


def _from_1(old: Document) -> Document:
    """Images were known by their bytes alone, and those for validation only from the partitions."""
    branches = {name: training_from_1(training) for name, training in old["branches"].items()}
    depth = max(len(training["sources"]) for training in branches.values())
    for training in branches.values():
        training["inherited"] = len(training["sources"]) < depth
    parts = [item for training in old["branches"].values() for item in training["parts"].items()]
    return old | {
        "format": 2,
        "branches": branches,
        "trained_images": dict.fromkeys(old["trained_images"], ""),
        "validated_images": {key.split()[0]: "" for key, part in parts if part == "val"},
    }


def migrated(config: Document) -> Document:
    return _from_1(config) if config["format"] == 1 else config
