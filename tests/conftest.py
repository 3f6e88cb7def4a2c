import os
from pathlib import Path

import pytest
import torch

import zoo
from helpers import TINY_HAT, TINY_MAPS
from zoo_plugins.readers.generated import write_scenes


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["ZOO_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    if "PYTEST_XDIST_WORKER" in os.environ:
        os.environ["OMP_NUM_THREADS"] = "1"
        torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data(request):
    folder = request.config.rootpath / os.environ.get("ZOO_DATA", "../shared/data")
    if not (folder / "osie").is_dir():
        pytest.skip("the real datasets are absent")
    return folder.resolve()


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Twelve generated scenes for each of HAT's branches."""
    root = tmp_path_factory.mktemp("scenes")
    for branch in ("freeview", "search"):
        write_scenes(root / branch, free=branch == "freeview", scenes=12)
    return {branch: root / branch for branch in ("freeview", "search")}


@pytest.fixture(scope="session")
def photo(scenes):
    return scenes["search"] / "images" / "scene000.png"


@pytest.fixture(scope="session")
def hat_run(scenes, tmp_path_factory):
    run = tmp_path_factory.mktemp("hat")
    return Path(
        zoo.train("hat", scenes, out=run, split="es_2_4", max_steps=4, settings=TINY_HAT).run
    )


@pytest.fixture(scope="session")
def map_run(scenes, tmp_path_factory):
    run = tmp_path_factory.mktemp("maps")
    return Path(zoo.train("tdsal", scenes["search"], out=run, epochs=2, settings=TINY_MAPS).run)


@pytest.fixture(scope="session")
def small_clip(tmp_path_factory):
    """A whole CLIP with random weights, saved as the hub's are."""
    from transformers import CLIPConfig, CLIPModel, CLIPTokenizer

    folder = tmp_path_factory.mktemp("models") / "small-clip"
    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    vocabulary = {
        token: n for n, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])
    }
    size = {
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    text = size | {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53, "pad_token_id": 53}
    config = CLIPConfig(
        text_config=text, vision_config=size | {"image_size": 32}, projection_dim=24
    )
    CLIPModel(config).save_pretrained(folder)
    CLIPTokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    return folder
