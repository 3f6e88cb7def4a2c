"""Building registered parts. A part's options are its constructor's keyword-only arguments."""

import functools
import inspect
from typing import Any

from pydantic import create_model

from zoo.config.record import Record, parse
from zoo.config.spec import Part
from zoo.registry import catalog


@functools.cache
def _schema(factory: Any) -> type[Record]:
    fields: dict[str, Any] = {
        name: (
            Any if argument.annotation is argument.empty else argument.annotation,
            ... if argument.default is argument.empty else argument.default,
        )
        for name, argument in inspect.signature(factory, eval_str=True).parameters.items()
        if argument.kind is argument.KEYWORD_ONLY
    }
    return create_model("Options", __base__=Record, **fields)


def option_names(kind: str, name: str) -> set[str]:
    return set(_schema(catalog().get(kind, name).load()).model_fields)


def _validated(kind: str, part: Part) -> tuple[Any, Record]:
    factory = catalog().get(kind, part.part).load()
    return factory, parse(_schema(factory), part.options, f"the {kind} '{part.part}'")


def complete(kind: str, part: Part) -> Part:
    """`part` with every option spelled out, so that later defaults cannot change a checkpoint.

    A class with a `resolve_options` method may also fill in what it reads from elsewhere.
    """
    factory, options = _validated(kind, part)
    values = options.model_dump(mode="json")
    if hasattr(factory, "resolve_options"):
        values = factory.resolve_options(values)
    return Part(part=part.part, **values)


def create(kind: str, part: Part, *shapes: Any) -> Any:
    """The part itself. `shapes` are the widths that flow to it from the parts before."""
    factory, options = _validated(kind, part)
    return factory(*shapes, **dict(options))
