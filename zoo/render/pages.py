"""Filling in the templates, so that users' text stays text."""

import html
import re
from collections.abc import Callable
from typing import Any

import jinja2
from markupsafe import Markup, escape


def markdown_text(value: object) -> str:
    """`value` on one line, with nothing left that Markdown or HTML would act on."""
    if isinstance(value, Markup):
        return value
    text = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", text)


def render(template: str, escaped: Callable[[Any], str] = escape, **values: Any) -> str:
    """Every value that the template prints passes through `escaped`, unless marked `safe`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("zoo.render"),
        finalize=escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values)
