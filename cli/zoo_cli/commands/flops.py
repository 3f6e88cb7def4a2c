from dataclasses import replace
from typing import TYPE_CHECKING

from zoo.registry import catalog
from zoo_cli.command import Reply
from zoo_cli.options import Branch, ModelOptions
from zoo_cli.views import Table

if TYPE_CHECKING:
    from zoo.model.costs import Costs


def run(model: ModelOptions, branch: Branch = None) -> Reply:
    """Count parameters, GMACs and GFLOPs, of every preset if none is named.

    --split all compares the splits.
    """
    import zoo

    every_split = (model.split or "").lower() == "all"
    model = replace(model, split=None) if every_split else model
    if model.models:
        costs = zoo.flops(model.choice(), branch)
        return Reply(costs.as_dict(), _views(costs, every_split))
    document, views = dict[str, object](), list[Table | str]()
    for name in catalog().names("preset"):
        try:
            costs = zoo.flops(model.choice(name), branch)
        except zoo.ZooError as error:
            document[name] = {"error": str(error)}
            views.append(f"{name}: {error}\n")
        else:
            document[name] = costs.as_dict()
            views += [*_views(costs, every_split), ""]
    return Reply(document, views)


def _views(costs: "Costs", every_split: bool) -> list[Table | str]:
    modules = [
        [name, cost.params, cost.trainable, f"{cost.gmacs:.3f}", f"{2 * cost.gmacs:.3f}"]
        for name, cost in (costs.modules | {"total": costs.total}).items()
    ]
    splits = [
        [name, f"{s.params_pct:.2f}%", f"{s.macs_pct:.2f}%", s.trainable]
        + [f"{gmacs:.3f}" for gmacs in (s.shared_gmacs, s.branch_gmacs, s.fixation_gmacs)]
        for name, s in costs.splits.items()
        if every_split or name == costs.spec.split
    ]
    header = [
        "split",
        "parameters saved",
        "MACs saved",
        "left to train",
        "shared GMACs",
        "per branch",
        "per fixation",
    ]
    return [
        Table(
            f"{costs.spec.name}, branch {costs.branch}: one image, one task, one fixation",
            [["module", "parameters", "trainable", "GMACs", "GFLOPs"], *modules],
            numbers=1,
        ),
        Table(
            "Sharing: what a second branch saves of its trainable work",
            [header, *splits],
            numbers=1,
        ),
        f"Not counted: {', '.join([*costs.uncounted, 'elementwise operations'])}.",
    ]
