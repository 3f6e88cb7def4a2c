"""Whom a public dataset is credited to."""

from zoo.registry import catalog


def credit(dataset: str) -> str:
    """The citation that `zoo data get` has for it, if any."""
    known = dataset in catalog().names("dataset")
    return str(catalog().get("dataset", dataset).load()["citation"]) if known else ""
