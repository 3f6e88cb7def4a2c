"""Published checkpoints: offline, slim, on the hub, and from earlier releases."""

import base64
import json
import shlex
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import yaml
from safetensors.torch import save_file

import zoo
from helpers import ROOT, TASK, TESTS, TINY_MAPS, cli, python, refusal, serving, small, weights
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


class Hub(BaseHTTPRequestHandler):
    """As much of the hub's protocol as publishing and loading use."""

    files: ClassVar = {}
    commit = "a" * 40

    def answer(self, content, status=200):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (
            ("Content-Length", len(body)),
            ("ETag", f'"{len(body)}"'),
            ("X-Repo-Commit", self.commit),
        ):
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        url = f"http://{self.headers['Host']}/lab/model"
        if "/preupload/" in self.path:
            listed = json.loads(body)["files"]
            return self.answer(
                {"files": [f | {"uploadMode": "regular", "shouldIgnore": False} for f in listed]}
            )
        if "/commit/" in self.path:
            sent = [
                line["value"]
                for line in map(json.loads, body.splitlines())
                if line["key"] == "file"
            ]
            self.files.update({file["path"]: base64.b64decode(file["content"]) for file in sent})
            return self.answer(
                {"commitUrl": f"{url}/commit/{self.commit}", "commitOid": self.commit}
            )
        return self.answer({"url": url}, 409 if self.files and "create" in self.path else 200)

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.answer(self.files.get(name, b""), 200 if name in self.files else 404)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_publishing_to_the_hub_and_loading_from_it(map_run, photo):
    script = """
import sys, numpy, pytest, zoo
name = zoo.publish(sys.argv[1], hub="lab/model")
numpy.save("density.npy", zoo.load(name).predict(*sys.argv[2:]).density)
with pytest.raises(zoo.ZooError, match="--overwrite"):
    zoo.publish(sys.argv[1], hub="lab/model")
"""
    with serving(Hub) as address:
        python(
            "-c",
            script,
            map_run,
            photo,
            TASK,
            HF_ENDPOINT=address,
            HF_HOME="home",
            HF_TOKEN="hf_test",
            HF_HUB_DISABLE_XET="1",
        )
    assert set(Hub.files) == {"README.md", "config.json", "model.safetensors"}
    np.testing.assert_allclose(
        np.load("density.npy"), zoo.load(map_run).predict(photo, TASK).density, rtol=1e-4
    )


@pytest.mark.parametrize(
    "folder", sorted((TESTS / "stored").glob("format-*/*/config.json")), ids=lambda p: p.parent.name
)
def test_checkpoints_of_every_format_still_open(folder):
    """These files are never written again: each release must give the outputs stored with them."""
    model = zoo.load(folder.parent, "cpu", "fp32")
    expected = np.load(folder.with_name("expected.npz"))
    for branch, spec in model.spec.branches.items():
        found = model.predict(expected["image"], spec.tasks[0], branch, [(40, 30), (9, 50)])
        np.testing.assert_allclose(found.logits, expected[branch], atol=1e-3)
    assert model.checkpoint.trained_images and model.checkpoint.priors


def test_glance_is_small_and_was_trained_on_training_parts_only(real_data):
    from zoo.data.partition import partition
    from zoo.data.sources import open_dataset

    allowed = set()
    for name in ("albayrak", "osie", "interiors"):
        dataset = open_dataset(real_data / name)
        parts = partition(dataset, ROOT / "partitions" / f"{name}.csv")
        allowed |= {case.stimulus.digest for case in parts.select(dataset, "train")}
    assert zoo.load("glance").checkpoint.trained_images == allowed
    assert (
        sum(f.stat().st_size for f in (ROOT / "plugins/zoo_plugins/weights/glance").iterdir())
        < 10**7
    )


def test_glance_in_bfloat16_is_within_tolerance(real_data):
    images = sorted((real_data / "osie" / "stimuli").iterdir())[:3]
    models = [zoo.load("glance", "cpu", precision) for precision in ("fp32", "bf16")]
    for image in images:
        for branch in models[0].spec.branches:
            assert (
                np.corrcoef([m.predict(image, branch=branch).density.ravel() for m in models])[0, 1]
                > 0.999
            )
    rows = [
        row for row in (ROOT / "partitions/osie.csv").read_text().split() if row.endswith(",val")
    ]
    Path("few.csv").write_text("\n".join(["image,part", *rows[:3]]))
    options = {
        "branch": "freeview",
        "partition": "few.csv",
        "on": "val",
        "metrics": ["cig"],
        "device": "cpu",
    }
    gains = [
        zoo.evaluate("glance", real_data / "osie", precision=p, **options).summary()["model"][
            "cig"
        ]["mean"]
        for p in ("fp32", "bf16")
    ]
    assert gains[0] > 2 and abs(gains[0] - gains[1]) < 0.02


def test_glance_is_tuned_on_new_prompts_and_keeps_its_other_branches(scenes, photo):
    data = shutil.copytree(
        scenes["search"], Path("mine"), ignore=shutil.ignore_patterns("maps.csv")
    )
    cli(
        *shlex.split("train glance --init glance --data"),
        f"saliency={data}",
        *shlex.split("--max-steps 1 -o run"),
    )
    before, after = zoo.load("glance"), zoo.load("run")
    assert {TASK, "count the people"} <= set(after.spec.branches["saliency"].tasks)
    for branch, same in (("freeview", True), ("saliency", False)):
        assert (
            np.array_equal(*(m.predict(photo, branch=branch).logits for m in (before, after)))
            == same
        )
