"""HAT against the outputs of its authors' code, and reading other projects' files."""

import os
import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch

import zoo
from helpers import TESTS, cli, refusal, serving
from oracle import synthesize
from zoo.config.parts import create
from zoo.config.spec import Part
from zoo.io.weights import under
from zoo.registry import catalog


@pytest.fixture(scope="module", params=["search", "freeview"])
def imported(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("oracle")
    tensors = synthesize.state_dict(kind, 0)
    if kind == "freeview":  # The other names that the published files use.
        tensors = {
            "module." + n.replace("backbone.res", "backbone.stages.res"): x
            for n, x in tensors.items()
        }
    torch.save({"model": tensors, "step": np.int64(0)}, folder / "authors.pt")
    cli("import", folder / "authors.pt", "-o", folder / "imported")
    return folder, np.load(TESTS / "oracle" / f"expected_{kind}.npz"), synthesize.image(0)


def test_outputs_match_the_authors(imported):
    folder, expected, image = imported
    exact, rounded = (zoo.load(folder / "imported", "cpu", p) for p in ("fp32", "bf16"))
    columns = (expected[name] for name in ("task", "history", "logits", "stop_logit"))
    for task, history, logits, stop in zip(*columns, strict=True):
        state = {"task": str(task) or None, "history": history[~np.isnan(history[:, 0])]}
        ours = exact.predict(image, **state)
        np.testing.assert_allclose(ours.logits, logits, atol=1e-3, rtol=0)
        assert np.log(ours.stop / (1 - ours.stop)) == pytest.approx(stop, abs=1e-3)
    assert (
        np.corrcoef(ours.density.ravel(), rounded.predict(image, **state).density.ravel())[0, 1]
        > 0.999
    )
    [path] = exact.scanpaths(image, str(expected["greedy_task"]) or None, greedy=True)
    assert path.shape == expected["greedy_path"].shape
    # The authors' twentieth free-viewing step meets their accident at cell (0, 0).
    np.testing.assert_array_equal(path[:20], expected["greedy_path"][:20])


def test_a_registered_name_downloads_and_imports(imported, monkeypatch):
    folder, _, _ = imported
    with serving(folder) as address:
        monkeypatch.setitem(
            catalog().get("weights", "hat-tp").target, "url", f"{address}/authors.pt"
        )
        assert zoo.load("hat-tp").spec == zoo.load(folder / "imported").spec


@pytest.mark.parametrize("fault", ["cut off", "not a checkpoint"])
def test_a_bad_download_leaves_nothing_in_the_cache(fault, monkeypatch, photo):
    monkeypatch.setenv("ZOO_CACHE", "cache")
    Path("HAT.pt").write_bytes(bytes(5000))
    if fault == "cut off":
        Path("HAT.pt.cut").touch()
    with serving(Path()) as address:
        monkeypatch.setitem(catalog().get("weights", "hat-fv").target, "url", f"{address}/HAT.pt")
        assert ("Could not download" if fault == "cut off" else "refused") in refusal(
            "predict", "hat-fv", photo
        )
    assert not list(Path("cache/downloads").iterdir())


def test_mask2formers_pickle_fills_the_whole_backbone():
    tensors = {
        n.removeprefix("encoder."): x
        for n, x in synthesize.state_dict("search", 0).items()
        if n.startswith("encoder.")
    }
    arrays = {
        n.replace("pixel_decoder", "sem_seg_head.pixel_decoder")
        .replace("lateral_convs.", "")
        .replace("output_convs.", ""): x.numpy()
        for n, x in tensors.items()
    }
    arrays["sem_seg_head.predictor.query_embed.weight"] = np.zeros((100, 256))
    Path("model_final.pkl").write_bytes(pickle.dumps({"model": arrays, "__author__": "test"}, 2))
    shared = zoo.build("hat", settings={"backbone.weights": "model_final.pkl"}).shared
    assert shared.resnet.module.network.layer4[2].conv3.weight.equal(
        tensors["backbone.res5.2.conv3.weight"]
    )
    assert shared.fine.module.smooth[0].weight.equal(
        tensors["pixel_decoder.output_convs.layer_1.weight"]
    )


@pytest.mark.parametrize("zipped", [True, False])
def test_the_authors_two_torch_files_fill_the_whole_backbone(zipped):
    tensors = synthesize.state_dict("search", 0)
    for part, file in [("backbone", ""), ("pixel_decoder", "_MSDeformAttnPixelDecoder")]:
        own = under(tensors, f"encoder.{part}.")
        own = {re.sub(r"^(lateral|output)_convs\.", "", name): x for name, x in own.items()}
        torch.save(own, f"M2F_R50{file}.pkl", _use_new_zipfile_serialization=zipped)
    backbone = create("backbone", Part(part="resnet-msdeform", weights="M2F_R50.pkl"))
    backbone.load_pretrained()
    assert backbone.resnet.network.conv1.weight.equal(tensors["encoder.backbone.stem.conv1.weight"])
    assert backbone.decoder.fine.last.bias.equal(
        tensors["encoder.pixel_decoder.mask_features.bias"]
    )


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    "words",
    [
        ("import", "trap.pt", "-o", "out"),
        (
            *shlex.split(
                "train hat --set backbone.resnet=test_resnet --set backbone.weights=trap.pkl"
            ),
        ),
        ("train", "tdsal", "--set", "backbone.weights=trap.pt"),
    ],
)
def test_a_pickle_that_asks_for_more_is_refused_and_never_run(words):
    torch.save({"model": Trap()}, "trap.pt")
    Path("trap.pkl").write_bytes(pickle.dumps({"model": Trap()}))
    assert "refused" in refusal(*words)
    assert not Path("ran").exists()
    assert not Path("out").exists()
