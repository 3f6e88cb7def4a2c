"""Which images, prior, branch and setting are scored."""

import dataclasses
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import zoo
from helpers import TINY_HAT, TINY_MAPS, document, refusal
from zoo.checkpoints.locate import open_checkpoint
from zoo.data.sources import open_dataset

NAMES = [f"scene{number:03}.png" for number in range(12)]


def write_parts(file, test, val=()):
    parts = dict.fromkeys(NAMES, "train")
    parts |= {NAMES[n]: "test" for n in test} | {NAMES[n]: "val" for n in val}
    pd.DataFrame(parts.items(), columns=["image", "part"]).to_csv(file, index=False)


def scored(*arguments, **options):
    return sorted(set(zoo.evaluate(*arguments, metrics=["cc"], **options).images.image))


@pytest.mark.parametrize("on", ["test", "all"])
def test_the_prior_is_the_same_for_every_model(hat_run, map_run, scenes, on):
    zeros = []
    for model in (hat_run, map_run, "spectral-residual"):
        result = zoo.evaluate(model, scenes["search"], on=on, metrics=["ll", "cig"])
        table = result.fixations[result.fixations.image == NAMES[0]]
        zeros.append(list(table.ll - table.cig))
        assert ("other images" if on == "all" else "training part") in result.conditions.prior
    assert zeros[1] == pytest.approx(zeros[0], abs=1e-4) == zeros[2]


def test_images_that_trained_or_chose_the_model_are_left_out_as_any_copy(map_run, copy_of):
    data = copy_of("search", "maps*", "labels")
    original = data / "images" / NAMES[2]
    Image.open(original).save(data / "images" / "other.jpg")
    original.unlink()
    for table in data.glob("*.csv"):
        table.write_text(table.read_text().replace(NAMES[2], "other.jpg"))
    found = document("eval", map_run, "--data", data, "--on", "all", "--metrics", "cc")
    assert (found["images"], found["left_out"]) == (2, 10)
    assert any("2 images that chose" in note for note in found["notes"])
    assert scored(map_run, data, on="val") == [NAMES[1], NAMES[7]]


def test_the_datasets_own_partition_comes_before_the_checkpoints(map_run, copy_of):
    data = copy_of("search")
    write_parts(data / "partition.csv", test=[6])
    assert scored(map_run, data) == [NAMES[6]]
    write_parts("mine.csv", test=[0, 3])
    assert scored(map_run, data, partition="mine.csv") == [NAMES[0]]
    (data / "partition.csv").unlink()
    assert scored(map_run, data) == [NAMES[0], NAMES[6]]
    write_parts("seen.csv", test=[3])
    assert "--protocol paper" in refusal("eval", map_run, "--data", data, "--partition", "seen.csv")


def test_an_image_that_any_model_saw_is_left_out_for_all(map_run, scenes):
    write_parts("other.csv", test=[0, 3], val=[1])
    other = zoo.train("tdsal", scenes["search"], "other.csv", max_steps=1, settings=TINY_MAPS).run
    result = zoo.evaluate([map_run, other, "spectral-residual"], scenes["search"], metrics=["cc"])
    assert list(result.images.image.unique()) == [NAMES[0]] and len(result.images) == 3 * 3


def test_a_checkpoint_that_cannot_know_what_it_saw_says_so(map_run, scenes):
    known = open_checkpoint(map_run)
    blind = {n: t.model_copy(update={"images_known": False}) for n, t in known.branches.items()}
    for checkpoint, says in ((known, False), (dataclasses.replace(known, branches=blind), True)):
        notes = zoo.evaluate(checkpoint, scenes["search"], metrics=["cc"]).notes
        assert any("does not know which images" in note for note in notes) == says


def test_the_branch_is_one_that_was_trained_and_suits_the_data(hat_run, scenes):
    def branches(models, data, **options):
        result = zoo.evaluate(models, data, metrics=["ll"], baselines=False, **options)
        return [each.branch for each in result.scored]

    assert branches(hat_run, scenes["freeview"]) == ["freeview"]
    assert branches(hat_run, scenes["search"]) == ["search"]
    tuned = zoo.train("hat", {"freeview": scenes["freeview"]}, init=hat_run, max_steps=1).run
    assert branches(tuned, scenes["search"]) == ["freeview"]
    assert branches(tuned, scenes["search"], branch="search") == ["search"]
    assert branches([hat_run, tuned], "generated", on="test") == ["freeview"] * 2
    assert "Unknown branch" in refusal("eval", tuned, "--data", "generated", "--branch", "free")


def test_a_known_dataset_gets_its_setting_unless_neutral_is_asked_for(copy_of):
    first, second = (copy_of("freeview", name=name) for name in ("first", "second"))
    data, settings = {"freeview": [first, second]}, TINY_HAT | {"train.lr": 0.05}
    run = zoo.train("hat", data, max_steps=4, settings=settings).run

    def outcome(data, **options):
        result = zoo.evaluate(run, data, metrics=["ll"], precision="fp32", **options)
        said = any("knows this dataset" in note for note in result.notes)
        return result.scored[0].setting, said, result.fixations.ll.mean()

    known, neutral = outcome(second), outcome(second, neutral=True)
    assert known[:2] == ("second", True) and neutral[:2] == (None, False) and known[2] != neutral[2]
    assert outcome(dataclasses.replace(open_dataset(second), name="another lab")) == neutral


def test_each_image_is_scored_by_the_fold_that_held_it_out(copy_of):
    data = copy_of("search", "partition.csv")
    zoo.train("tdsal", data, out="run", folds=2, max_steps=2, settings=TINY_MAPS)
    result = zoo.evaluate(["spectral-residual", "run"], data, metrics=["cc"])
    assert sorted(set(result.images.image)) == NAMES and result.conditions.left_out == 0
    together = result.images[result.images.model == "run"]
    alone = pd.concat(
        zoo.evaluate(fold, data, metrics=["cc"]).images for fold in Path("run").glob("fold-*")
    )
    assert list(together.cc) == pytest.approx(list(alone.sort_values("image", kind="stable").cc))
    Path("run", "fold-2").rename("elsewhere")
    assert "--resume" in refusal("eval", "run", "--data", data)
