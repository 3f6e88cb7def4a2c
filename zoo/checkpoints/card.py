"""The model card, with the hub's front matter."""

import yaml
from markupsafe import Markup

from zoo.checkpoints.records import NEUTRAL_ROW, Config
from zoo.errors import printable
from zoo.model.network import Model
from zoo.registry import catalog
from zoo.render.pages import markdown_text, render


def model_card(config: Config, model: Model) -> str:
    spec = config.spec
    entries = {(kind, part.part): catalog().get(kind, part.part) for kind, part in spec.parts()}
    licences = {
        name: e.facts["licence"] for (_, name), e in entries.items() if "licence" in e.facts
    }
    copyleft = any("AGPL" in licence for licence in licences.values())
    front = {
        "library_name": "attention-zoo",
        "license": "agpl-3.0" if copyleft else "other",
        "tags": ["saliency", "scanpath", "eye-tracking", "visual-attention"],
    }
    citations = [spec.citation, *(entry.facts.get("citation") for entry in entries.values())]
    return render(
        "card.md.jinja",
        _text,
        front=yaml.safe_dump(front),
        config=config,
        sources=[source for each in config.branches.values() for source in each.sources],
        neutral_row=NEUTRAL_ROW,
        spec=spec,
        licences=licences,
        citations=list(dict.fromkeys(filter(None, citations))),
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        tails={name: model.branch(name) for name in spec.branches},
    )


def _text(value: object) -> str:
    """A card is read in terminals too."""
    return value if isinstance(value, Markup) else markdown_text(printable(value))
