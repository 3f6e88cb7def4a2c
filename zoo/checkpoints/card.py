"""The model card, with the hub's front matter."""

import yaml

from zoo.checkpoints.records import Config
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
        markdown_text,
        front=yaml.safe_dump(front),
        config=config,
        spec=spec,
        licences=licences,
        citations=list(dict.fromkeys(filter(None, citations))),
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        tails={name: model.branch(name) for name in spec.branches},
    )
