from zoo_cli.command import Reply
from zoo_cli.options import ModelOptions, Out
from zoo_cli.views import Table


def run(model: ModelOptions, out: Out = None) -> Reply:
    """Show a model's parts, shapes and parameters. -o writes its spec."""
    from zoo.model.describe import describe, write_spec

    choice = model.choice()
    document = describe(choice.spec())
    if out:
        write_spec(choice, out)
    views: list[Table | str] = []
    for name, branch in document["branches"].items():
        rows = [
            [p["kind"], p["part"], p["output"], p["params"], p["trainable"]]
            for p in branch["parts"]
        ]
        history = (
            f"sees the last {branch['memory']} fixations"
            if branch["uses_history"]
            else "ignores history"
        )
        stopping = "can stop" if branch["can_stop"] else "cannot stop"
        title = f"{document['model']}, branch {name}: {history}, {stopping}"
        views.append(
            Table(title, [["", "part", "output", "parameters", "trainable"], *rows], numbers=3)
        )
    width, height = document["input"]
    views.append(
        f"Input {width}x{height}, split {document['split']}: {document['params']:,} parameters, "
        f"{document['trainable']:,} of them trainable."
    )
    return Reply(document, [*views, f"Wrote {out}"] if out else views)
