"""One branch on several datasets."""

from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import zoo
from helpers import TINY_MAPS, cli, own_dataset, picture, refusal, sets, small
from zoo.checkpoints.locate import open_checkpoint
from zoo.data.sources import open_dataset

TINY = small(backbone="dinov2", fusion="trail") | {"freeview.durations": True}


def viewers(folder, x, milliseconds=None, first_seed=0):
    """Eight pictures, on all of which people look at the column `x` for so long."""
    names = [f"{n}.png" for n in range(8)]
    timed = f",{milliseconds}" if milliseconds else ""
    rows = [
        f"{name},{s},{x + s},{y}{timed}" for name in names for s in range(3) for y in (30, 20, 40)
    ]
    header = "image,subject,x,y" + (",duration" if milliseconds else "")
    data = own_dataset("\n".join([header, *rows]), names, folder)
    for seed, name in enumerate(names, first_seed):
        picture(data / "images" / name, seed=seed)
    return data


def parts(file, test):
    rows = [f"{n}.png,{'test' if n == test else 'val' if n == 7 else 'train'}" for n in range(8)]
    Path(file).write_text("\n".join(["image,part", *rows]))
    return file


def test_a_branch_tells_its_datasets_apart_and_validates_on_each():
    data = [viewers("left", 10, 100), viewers("right", 66, 400, first_seed=8)]
    settings = TINY | {"train.lr": 0.01, "train.select_on": {"left": 3, "right": 1}}
    run = zoo.train("glance", {"freeview": data}, epochs=12, settings=settings).run
    checkpoint = open_checkpoint(run)
    training = checkpoint.branches["freeview"]
    left, right = (source.validation["cig"] for source in training.sources)
    assert checkpoint.model.branch("freeview").spec.datasets == ("left", "right")
    assert training.outputs == ("stop", "duration")
    assert training.validation["cig"] == pytest.approx((3 * left + right) / 4)
    assert {"validation_left", "validation_right"} < set(pd.read_csv(Path(run, "history.csv")))
    assert [source.lengths for source in training.sources] == [{2: 18}, {2: 18}]
    assert training.sources[0].timing.seconds < 1 < training.sources[1].timing.seconds
    for folder in data:
        told, untold = (
            zoo.evaluate(run, folder, metrics=["ll"], neutral=neutral).summary()["model"]["ll"]
            for neutral in (False, True)
        )
        assert told["mean"] > untold["mean"]


def test_one_dataset_needs_no_vector_and_data_with_no_durations_still_trains():
    run = zoo.train("glance", {"freeview": viewers("a", 10)}, max_steps=1, settings=TINY).run
    checkpoint = open_checkpoint(run)
    assert checkpoint.model.branch("freeview").dataset_vectors is None
    assert checkpoint.branches["freeview"].outputs == ("stop",)
    assert checkpoint.branches["freeview"].sources[0].timing is None


def test_an_image_that_any_dataset_holds_out_trains_no_branch():
    first, second = viewers("one/data", 10), viewers("two/data", 60)
    for path in (second / "images").iterdir():
        Image.open(path).resize((160, 120), Image.Resampling.LANCZOS).save(path)
    words = ["--data", first, "--data", second, "--partition", parts("a.csv", 0)]
    words += ["--partition", parts("b.csv", 1), "--max-steps", 1, "-o", "run"]
    cli("train", "tdsal", *sets(TINY_MAPS), *words)
    checkpoint = open_checkpoint("run")
    assert checkpoint.model.branch().spec.datasets == ("data", "data-2")
    for folder in (first, second):
        images = open_dataset(folder).stimuli
        trained = sorted(name for name, image in images.items() if image in checkpoint.trained)
        assert trained == [f"{n}.png" for n in range(2, 7)]
        assert images["7.png"] in checkpoint.validated


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--data a --data b --partition a.csv", "2 --data and 1 --partition"),
        ("--data a --data ./a", "one dataset twice"),
        ("--data freeview=a --partition search=a.csv", "no --data"),
    ],
)
def test_data_and_partitions_that_do_not_pair_are_refused(words, message):
    assert message in refusal("train", "glance", *words.split())
