"""What a checkpoint records, and those that earlier releases wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zoo
from helpers import TESTS, document, refusal
from zoo.checkpoints.locate import open_checkpoint
from zoo.data.sources import open_dataset
from zoo.registry import catalog

STORED = TESTS / "stored"


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("format-*/*")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_checkpoints_of_every_format_still_open(folder):
    """These files are never written again: each release must give the outputs stored with them."""
    model, expected = zoo.load(folder, "cpu", "fp32"), np.load(folder / "expected.npz")
    for branch, spec in model.spec.branches.items():
        found = model.predict(expected["image"], spec.tasks[0], branch, [(40, 30), (9, 50)])
        np.testing.assert_allclose(found.logits, expected[branch], atol=1e-3)
    zoo.publish(folder, "again")
    before, after = model.checkpoint, open_checkpoint("again")
    assert before.trained and before.validated
    assert (before.trained, before.validated) == (after.trained, after.validated)
    assert before.weights_hash == after.weights_hash
    assert all(after.branches[n].sources == each.sources for n, each in before.branches.items())


def duration_gain(checkpoint, image):
    """On three viewers of one image."""
    Path("one/images").mkdir(parents=True)
    Image.fromarray(image).save("one/images/a.png")
    rows = [f"a.png,{n % 3},{5 + 7 * n},{60 - 4 * n},{150 + 30 * n}\n" for n in range(12)]
    Path("one/fixations.csv").write_text("image,subject,x,y,duration\n" + "".join(rows))
    machine = {"device": "cpu", "precision": "fp32"}
    result = zoo.evaluate(checkpoint, "one", on="all", metrics=["duration_gain"], **machine)
    return result.summary()["model"]["duration_gain"]["mean"]


def test_format_2_keeps_its_datasets_and_durations():
    folder = STORED / "format-2/viewings"
    model, expected = zoo.load(folder, "cpu", "fp32"), np.load(folder / "expected.npz")
    image, training = expected["image"], model.checkpoint.branches["freeview"]
    for name in ("lab", "web"):
        found = model.predict(image, history=[(40, 30), (9, 50)], dataset=name)
        np.testing.assert_allclose(found.logits, expected[name], atol=1e-3)
    assert not np.allclose(expected["lab"], expected["web"], atol=1e-2)
    assert duration_gain(folder, image) == pytest.approx(expected["duration_gain"], abs=1e-3)
    assert [(s.name, s.timing.seconds, len(s.hashes)) for s in training.sources] == [
        ("lab", 2.5, 12),
        ("web", 3, 12),
    ]
    assert "model, neutral" in training.scores["web"].rows
    assert model.simulate(image, n=2).duration.max() > 0


def test_format_2_recognises_a_copy_by_the_hashes_that_it_stored(scenes):
    """The way that hashes are made is part of the format."""
    copies = shutil.copytree(scenes["freeview"], Path("copies"))
    for file in (copies / "images").iterdir():
        Image.open(file).resize((400, 250)).save(file)
    checkpoint, dataset = open_checkpoint(STORED / "format-2/viewings"), open_dataset(copies)
    assert sum(map(checkpoint.saw, dataset.stimuli.values())) == 10


def format_1(**changes):
    """A stored checkpoint with these changes to the record of its branch `freeview`."""
    file = shutil.copytree(STORED / "format-1/hat", Path("old")) / "config.json"
    config = json.loads(file.read_text())
    config["branches"]["freeview"] |= changes
    file.write_text(json.dumps(config))
    return config


def test_format_1_keeps_its_history_partition_and_scores():
    rows = {"model": {"cig": {"mean": 1.25, "low": 1.0, "high": 1.5}}}
    earlier = ["study v. 2.", "osie. Xu et al., 2014"]
    old = format_1(earlier=earlier, scores=rows, scored_on="mine")
    zoo.publish("old", "new")
    checkpoint = open_checkpoint("new")
    training, record = checkpoint.branches["freeview"], old["branches"]["freeview"]
    *before, own = training.sources
    assert [(s.name, s.credit) for s in before] == [("study v. 2", ""), ("osie", "Xu et al., 2014")]
    assert (own.name, own.parts, own.credit) == tuple(
        record[k] for k in ("dataset", "parts", "credit")
    )
    assert all(getattr(training, k) == record[k] for k in ("steps", "seed", "validation", "stops"))
    assert set(checkpoint.trained.hashes) == set(old["trained_images"])
    assert not training.inherited and checkpoint.branches["search"].inherited
    card = Path("new/README.md").read_text()
    assert "1.250 (1.000 to 1.500)" in card and "an earlier release's scores" in card


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "by their bytes alone"),
        ({"dataset": "imported from a.pt"}, "does not know which images"),
    ],
)
def test_a_blind_spot_is_said_and_outlives_tuning(changes, words, scenes):
    format_1(**changes)
    mine = shutil.copytree(scenes["freeview"], Path("mine"))
    for file in (mine / "images").iterdir():
        Image.open(file).rotate(180).save(file)
    zoo.train("hat", {"freeview": mine}, init="old", out="tuned", max_steps=1)
    assert words in open_checkpoint("old").blind_spot()
    notes = document("eval", "tuned", "--data", mine, "--metrics", "ll")["notes"]
    assert any(words in note for note in notes)


def test_a_checkpoint_knows_copies_of_the_images_that_it_saw(map_run, scenes):
    small = shutil.copytree(scenes["search"], Path("small"))
    for file in (small / "images").iterdir():
        Image.open(file).convert("L").resize((300, 190)).save(file)
    checkpoint, dataset = open_checkpoint(map_run), open_dataset(small)
    assert checkpoint.blind_spot() is None
    parts = checkpoint.branches["saliency"].sources[0].partition_of(dataset)
    given = dict(dataset.parts)
    assert all(parts.part(case) == given[case.stimulus.name] for case in dataset.cases)
    assert all(checkpoint.saw(s) == (given[name] != "test") for name, s in dataset.stimuli.items())
    text = (map_run / "best/config.json").read_text()
    assert all(text.count(code) == 1 for code in checkpoint.trained.hashes.values())


@pytest.mark.parametrize(
    "damage",
    [
        lambda config: config["branches"]["search"].pop("dataset"),
        lambda config: config.update(branches=[]),
        lambda config: config["spec"].update(default_branch="other"),
    ],
)
def test_a_damaged_config_is_refused(damage, photo):
    damage(config := format_1())
    Path("old/config.json").write_text(json.dumps(config))
    assert "damaged" in refusal("predict", "old", photo)


def test_a_cross_validation_is_not_one_checkpoint(photo):
    Path("run").mkdir()
    Path("run/folds.json").write_text('{"folds": 3}')
    assert "fold-1" in refusal("predict", "run", photo)


def test_a_plugins_importer_gets_the_files_that_are_its_own():
    def importer(file):
        return open_checkpoint(STORED / "format-1/hat") if file.suffix == ".lab" else None

    class Plugin:
        @zoo.hookimpl
        def zoo_register(self, registry):
            registry.add("importer", "lab", importer)

    Path("model.lab").write_text("no tensors")
    catalog().install("lab", Plugin())
    try:
        assert "search" in document("import", "model.lab", "-o", "out")["branches"]
    finally:
        catalog.cache_clear()
