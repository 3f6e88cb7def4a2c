"""Published checkpoints: offline, slim, and their cards."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image, ImageOps
from safetensors.torch import save_file

import zoo
from helpers import TASK, TINY_MAPS, cli, python, refusal, small, weights
from zoo.checkpoints.locate import open_checkpoint
from zoo.publishing import publish as publishing


def test_a_published_folder_needs_no_cache_and_no_network(scenes, photo):
    settings = small(backbone="timm") | {"backbone.name": "resnet18", "backbone.weights": "default"}
    zoo.train("tdsal", scenes["search"], out="run", max_steps=2, settings=settings)
    cli("publish", "run", "-o", "published")
    script = """
import os, sys, numpy, zoo
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(3))
numpy.save("density.npy", zoo.load("published").predict(*sys.argv[1:]).density)
"""
    python("-c", script, photo, TASK, ZOO_CACHE="empty", HF_HOME="empty", HF_HUB_CACHE="empty")
    np.testing.assert_allclose(
        np.load("density.npy"), zoo.load("run").predict(photo, TASK).density, rtol=1e-4
    )

    cli("publish", "run", "-o", "slim", "--slim")
    assert not any(name.startswith("shared.") for name in weights("slim"))
    config = Path("slim/config.json")
    config.write_text(config.read_text().replace('"xxh3_128": "', '"xxh3_128": "0'))
    assert "other weights" in refusal("predict", "slim", photo)


def test_nothing_published_gives_away_a_local_path(scenes, small_clip, tmp_path, tmp_path_factory):
    file = tmp_path / "mine.safetensors"
    save_file(zoo.build("tdsal", settings=TINY_MAPS).shared.timm.module.network.state_dict(), file)
    local = {
        "backbone.weights": str(file),
        "task_encoder": "clip",
        "task_encoder.model": str(small_clip),
    }
    zoo.train("tdsal", scenes["search"], out="run", max_steps=1, settings=TINY_MAPS | local)
    assert "--slim" in refusal("publish", "run", "-o", "published", "--slim")
    cli("publish", "run", "-o", "published", "--data", scenes["search"])
    for published in Path("published").iterdir():
        assert tmp_path_factory.getbasetemp().name.encode() not in published.read_bytes()
        assert published.stat().st_mode & 0o044
    _, front, card = Path("published/README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(front)["library_name"] == "attention-zoo"
    assert all(
        text in card
        for text in ("| cc |", "protocol sound", "GMACs", "Radford", "MIT for", "zoo.load(")
    )


def test_a_yolo_models_card_names_the_agpl(scenes):
    zoo.train(
        "tdsal",
        scenes["search"],
        out="run",
        max_steps=1,
        settings=small(backbone="yolo", task_encoder="learned"),
    )
    assert "license: agpl-3.0" in Path("run/best/README.md").read_text()


def test_a_checkpoint_that_reloads_differently_is_not_published(map_run, monkeypatch):
    def forgetful(folder, load=publishing.load):
        checkpoint = load(folder)
        checkpoint.model.branch().decoder.first.bias.data += 1
        return checkpoint

    monkeypatch.setattr(publishing, "load", forgetful)
    assert "predicts differently" in refusal("publish", map_run, "-o", "published")
    assert not list(Path().iterdir())


def test_the_card_has_each_datasets_credit_and_both_its_settings(two_datasets):
    run, folders = two_datasets
    data = [word for folder in folders for word in ("--data", f"freeview={folder}")]
    cli("publish", run, "-o", "published", *data)
    scores = open_checkpoint("published").branches["freeview"].scores
    assert {name: each.setting for name, each in scores.items()} == {"lab": "lab", "web": "web"}
    neutral = zoo.evaluate(run, folders[1], neutral=True).summary()["model"]["ll"]
    assert scores["web"].rows["model, neutral"]["ll"] == pytest.approx(neutral)
    assert scores["web"].rows["model"]["ll"]["mean"] != neutral["mean"]
    card = Path("published/README.md").read_text()
    assert f"| {neutral['mean']:.3f} |" in card  # Two images have no interval.
    assert all(f"- **{name}**, viewings of" in card for name in scores)
    assert "| Predicts durations | yes |" in card and "| duration_gain |" in card


@pytest.fixture
def two_datasets(scenes):
    folders = [shutil.copytree(scenes["freeview"], Path(name)) for name in ("lab", "web")]
    for file in Path("web/images").iterdir():
        ImageOps.mirror(Image.open(file)).save(file)
    parts = small(backbone="timm", task_encoder="learned", fusion="trail", decoder="saccade")
    settings = parts | {"durations": True, "train.lr": 0.01}
    data = [f"freeview={folder}" for folder in folders]
    zoo.train("hat", data, out="run", split="none", max_steps=4, settings=settings)
    return "run", folders


def test_text_in_a_card_stays_text(map_run):
    checkpoint = open_checkpoint(map_run)
    notes = "First \x1b[2J<script>.\n\nSecond [link](x)."
    checkpoint.model.spec = checkpoint.model.spec.model_copy(update={"notes": notes})
    zoo.publish(checkpoint, "published")
    card = Path("published/README.md").read_text()
    assert "\x1b" not in card and "<script>" not in card
    assert "\n\nSecond \\[link\\](x).\n" in card
