"""Cross-validation by image."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from PIL import Image

from helpers import TINY_MAPS, cli, document, refusal, same_weights, sets
from zoo.checkpoints.locate import open_checkpoint
from zoo.data.sources import open_dataset
from zoo.training import loop


@pytest.fixture(scope="module")
def words(scenes, tmp_path_factory):
    """Twelve scenes, and a larger copy of the first."""
    data = shutil.copytree(scenes["search"], tmp_path_factory.mktemp("folds") / "data")
    Image.open(data / "images/scene000.png").resize((480, 300)).save(data / "images/twin.png")
    table = data / "fixations.csv"
    rows = [row for row in table.read_text().splitlines(True) if row.startswith("scene000")]
    table.write_text(table.read_text() + "".join(rows).replace("scene000", "twin"))
    return ["train", "tdsal", *sets(TINY_MAPS), "--max-steps", 2, "--data", data]


@pytest.fixture(scope="module")
def run(words, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert len(document(*words, "--folds", 3, "-o", folder)["folds"]) == 3
    return folder


def test_each_image_is_held_out_of_exactly_one_fold(run, words):
    assert json.loads((run / "folds.json").read_text()) == {"folds": 3}
    images, held = open_dataset(words[-1]).stimuli, []
    for number in (1, 2, 3):
        checkpoint = open_checkpoint(run / f"fold-{number}")
        parts = checkpoint.branches["saliency"].sources[-1].parts
        held.append({name for name, image in images.items() if parts[image.digest] == "test"})
        assert held[-1] == {name for name, image in images.items() if not checkpoint.saw(image)}
        assert len(checkpoint.validated) >= 2
    assert sorted(name for names in held for name in names) == sorted(images)
    assert sorted(map(len, held)) == [4, 4, 5]
    assert any({"scene000.png", "twin.png"} <= names for names in held)
    assert document("eval", run, "--data", words[-1], "--metrics", "cc")["images"] == 13


def test_stopped_folds_resume(run, words, monkeypatch):
    steps, backward = iter(range(1, 7)), loop.backward

    def stopping(*arguments):
        if next(steps) == 3:
            signal.raise_signal(signal.SIGINT)
        return backward(*arguments)

    monkeypatch.setattr(loop, "backward", stopping)
    cli(*words, "--folds", 3, code=130)
    result = document(*words, "--folds", 3, "--resume")
    assert (result["resumed_from_step"], result["steps"]) == (3, 6)
    for fold in ("fold-2", "fold-3"):
        assert same_weights(Path(result["run"], fold, "best"), run / fold / "best")


def test_folds_that_cannot_be_made_or_would_replace_others_are_refused(run, words):
    assert "too few" in refusal(*words, "--folds", 13)
    assert "--partition" in refusal(*words, "--folds", 3, "--partition", "parts.csv")
    assert not Path("runs").exists()
    assert "--resume" in refusal(*words, "--folds", 3, "-o", run)
    assert "other --folds" in refusal(*words, "--folds", 4, "-o", run, "--resume")
    assert "not a run" in refusal(*words, "-o", run, "--resume")
    assert "not a run" in refusal(*words, "--folds", 3, "-o", run / "fold-1", "--resume")
