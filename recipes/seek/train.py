"""Trains seek's eye movements, fits its guidance, and writes the checkpoint OUT/fitted.

    python recipes/seek/train.py DATA OUT

DATA holds osie/ and interiors/. Only their training parts teach, and their validation parts choose.
"""

import dataclasses
import logging
import sys
from pathlib import Path

import torch
import yaml
from fit import fit_guidance
from targets import PARTITIONS

import zoo
from zoo.checkpoints.locate import open_checkpoint
from zoo.checkpoints.records import Checkpoint, Source
from zoo.checkpoints.store import save
from zoo.config.presets import Choice
from zoo.io.files import new_folder
from zoo.model.network import Branch
from zoo_plugins.layers.guidance import Guidance

DATASETS = {"freeview": "osie", "search": "interiors"}
FREE_VIEWING = {"lr": 2e-3, "epochs": 2, "schedule": "cosine", "average": None, "flip": False}


def train_eyes(data: Path, out: Path) -> Checkpoint:
    """On free viewing, and from there on search. No task names a target, so nothing is guided."""
    spec = Choice("seek").spec().model_dump(mode="json")
    search = spec["branches"]["search"]
    spec["branches"] = {
        "freeview": search | {"train": search["train"] | FREE_VIEWING},
        "search": search | {"train": search["train"] | {"start_from": "freeview"}},
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "eyes.yaml").write_text(yaml.safe_dump(spec, sort_keys=False), "utf-8")
    result = zoo.train(
        str(out / "eyes.yaml"),
        {branch: data / name for branch, name in DATASETS.items()},
        {branch: PARTITIONS / f"{name}.csv" for branch, name in DATASETS.items()},
        out / "eyes",
        resume=True,
    )
    return open_checkpoint(result.run)


def search_alone(eyes: Checkpoint) -> Checkpoint:
    """The preset's one branch, which owes its start to the other's data."""
    model, search = eyes.model.only(["search"]), eyes.branches["search"]
    model.spec = Choice("seek").spec()
    [rooms] = search.sources
    # Guidance is fitted on the rooms with named targets, in the same parts.
    named = Source(name="interiors-named", parts=rooms.parts)
    sources = (*eyes.branches["freeview"].sources, named, rooms)
    training = search.model_copy(update={"sources": sources, "validation": {}})
    return dataclasses.replace(eyes, model=model, branches={"search": training})


@torch.no_grad()
def ignore_names(branch: Branch) -> None:
    """The weights that read the task's vector have seen only zeros, so they are still random."""
    branch.fusion.context.weight.zero_()
    first = branch.fusion.shape.query + branch.fusion.shape.channels
    branch.durations.read.weight[:, first : first + branch.fusion.task_dim] = 0


def in_words(guidance: Guidance) -> str:
    """The fitted numbers, for the card."""
    notice = "{:.2f} {:+.2f} prominence {:+.2f} size".format(*guidance.notice.tolist())
    follow = "{:.2f}, {:.2f} and {:.2f}".format(*guidance.follow.sigmoid().tolist())
    accept, presence = (
        "{:.2f} {:+.2f} s".format(*terms.tolist()) for terms in (guidance.accept, guidance.presence)
    )
    return (
        "As shipped, seven numbers are fitted to those figures, at the least cost in likelihood on "
        f"Interiors' training part. A candidate is noticed with the log odds {notice}. It then "
        f"draws the first, second and later saccades with the chances {follow}. An absent target "
        f"adds {guidance.impatience.item():.2f} to the log odds of giving up. Four more are fitted "
        "to model-labelled boxes on OSIE's training part, with s the detector's logit. A fixated "
        f"candidate is taken for the target with the log odds {accept}, and the target is present "
        f"with the log odds {presence} of the best candidate."
    )


def main(data: Path, out: Path) -> None:
    checkpoint = search_alone(train_eyes(data, out))
    ignore_names(checkpoint.model.branch())
    model, guidance = checkpoint.model, fit_guidance(checkpoint, data)
    model.spec = model.spec.model_copy(
        update={"notes": f"{model.spec.notes}\n\n{in_words(guidance)}"}
    )
    with new_folder(out / "fitted", replace=True) as draft:
        save(checkpoint, draft, slim=True)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("zoo").setLevel(logging.INFO)
    main(*map(Path, sys.argv[1:]))
