"""`make test-detectron2` runs these where detectron2 is installed."""

import importlib.util
import pickle
from pathlib import Path

import pytest
import torch

import zoo
from helpers import TASK, cli, refusal
from oracle import synthesize
from zoo.config.parts import create
from zoo.config.spec import Part
from zoo.model.network import run_stages
from zoo.testing import check_backbone

INSTALLED = importlib.util.find_spec("detectron2") is not None
needs_detectron2 = pytest.mark.skipif(not INSTALLED, reason="detectron2 is not installed")
RESNET = """
MODEL:
  PIXEL_MEAN: [123.675, 116.28, 103.53]
  PIXEL_STD: [58.395, 57.12, 57.375]
  RESNETS: {DEPTH: 50, STRIDE_IN_1X1: false, OUT_FEATURES: [res2, res3, res4, res5]}
INPUT: {FORMAT: RGB}
"""


@pytest.mark.skipif(INSTALLED, reason="detectron2 is installed")
def test_without_it_the_error_says_how_to_get_it():
    assert "conda-forge" in refusal("build", "tdsal", "--backbone", "detectron2")


@needs_detectron2
def test_its_resnet_and_ours_agree_on_the_same_weights():
    tensors = synthesize.state_dict("search", 0)
    renamed = {
        n.replace("encoder.pixel", "sem_seg_head.pixel").removeprefix("encoder."): x.numpy()
        for n, x in tensors.items()
    }
    Path("weights.pkl").write_bytes(pickle.dumps({"model": renamed}))
    Path("resnet.yaml").write_text(RESNET)
    images, names, maps = torch.rand(1, 3, 160, 256), ["res2", "res3", "res4", "res5"], []
    for part in (
        Part(part="detectron2", config="resnet.yaml", weights="weights.pkl"),
        Part(part="resnet-msdeform", weights="weights.pkl"),
    ):
        backbone = create("backbone", part)
        backbone.load_pretrained()
        maps.append(
            run_stages([stage.eval() for stage in backbone.stages], {"image": images}, names)
        )
    torch.testing.assert_close(*maps, atol=1e-4, rtol=1e-4)


@needs_detectron2
def test_a_feature_pyramid_trains_and_loads_without_its_config(scenes, photo):
    Path("base.yaml").write_text(RESNET)
    Path("fpn.yaml").write_text(
        "_BASE_: base.yaml\nMODEL:\n  BACKBONE: {NAME: build_resnet_fpn_backbone}\n"
        "  FPN: {IN_FEATURES: [res2, res3, res4, res5]}\n"
    )
    check_backbone("detectron2", config="fpn.yaml")
    settings = {"backbone.config": "fpn.yaml", "backbone.weights": "none", "input.size": [128, 128]}
    zoo.train(
        "tdsal",
        scenes["search"],
        out="run",
        backbone="detectron2",
        flags=["no-sbert"],
        max_steps=2,
        settings=settings,
    )
    Path("fpn.yaml").unlink()
    cli("publish", "run", "-o", "published")
    assert zoo.load("published").predict(photo, TASK).density.sum() == pytest.approx(1)
