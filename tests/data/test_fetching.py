"""Downloading the public datasets, from a server on this machine."""

import io
import re
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from scipy.io import savemat

from helpers import cli, document, picture, refusal, serving
from zoo.data.fetch import describe
from zoo.io.downloads import downloaded
from zoo.io.transfers import DownloadDeclined, Transfer, watching

INFO = '{"dataset_name": "Interiors Dataset"}'
VIEWER = (
    '{"grayscale_1.jpg": {"subject": 1, "image_width": 80, "image_height": 60, '
    '"target_found": true, "target_bbox": [0, 0, 9, 9], "X": [5, 6], "Y": [8, 9]}}'
)
TRIAL = (
    '[{"name": "a.jpg", "subject": 1, "task": "cup", "condition": "%s", "split": "train", '
    '"bbox": [0, 0, 900, 900], "X": [840, 800], "Y": [525, 500]}]'
)


def mirror(name, *contents):
    """The dataset's files under the paths that its owners use. None stands for a picture."""
    paths = [Path("site" + urlsplit(source.url).path) for source in describe(name).files]
    for path, content in zip(paths, contents, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
            continue
        with zipfile.ZipFile(path, "w") as archive:
            for member, text in content.items():
                archive.writestr(member, text or picture("scratch.jpg").read_bytes())
    return paths


ARCHIVES = {
    "albayrak": [{"repo-main/stimuli/1.jpg": None, "repo-main/task1/fdm/1.png": None}],
    "interiors": [
        {
            "r/Datasets/Interiors/dataset_info.json": INFO,
            "r/Datasets/Interiors/human_scanpaths/s.json": VIEWER,
        },
        {"sibs-master/MatlabCode/images/grayscale_1.jpg": None},
    ],
    "coco-search18": [
        {"images/cup/a.jpg": None},
        {"coco_search18_fixations_TP_train_split1.json": TRIAL % "present"},
    ],
    "coco-freeview": [{"images/cup/b.jpg": None}, {"ta/cup/a.jpg": None}, TRIAL % "freeview"],
}


def matlab(fixations):
    savemat(file := io.BytesIO(), {"fixations": fixations})
    return file.getvalue()


def in_osies_layout(image):
    viewing = matlab({"img": image, "subjects": {"fix_x": 5.0, "fix_y": 7.0}})
    return [{f"r/data/stimuli/{image}": None, "r/data/eye/fixations.mat": viewing}]


GRID = np.empty((1, 1), object)
GRID[0, 0] = np.array([[5, 7, 0.1, 0.2]])
ARCHIVES |= {
    "osie": in_osies_layout("1001.jpg"),
    "eyecrowd": in_osies_layout("001.jpg"),
    "scene": [{"r/data/stimuli/001.jpg": None, "r/data/tidy/fixations.mat": matlab(GRID)}],
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_dataset_downloads_with_its_terms_and_citation(name):
    mirror(name, *ARCHIVES[name])
    with serving(Path("site")) as address:
        result = cli("data", "get", name, "--mirror", address)
    assert describe(name).terms in result.stderr
    assert ("were published" in result.stderr) == ("coco" not in name)
    assert describe(name).citation in result.stdout
    assert document("data", "check", f"data/{name}")["name"] == name


@pytest.mark.parametrize("fault", ["broken off", "truncated", "../escaped", "/escaped"])
def test_a_bad_archive_leaves_nothing_behind(fault, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", "cache")
    [path] = mirror("albayrak", ARCHIVES["albayrak"][0] | ({fault: "x"} if "/" in fault else {}))
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:-40])
    elif fault == "broken off":
        Path(f"{path}.cut").touch()
    with serving(Path("site")) as address:
        message = refusal("data", "get", "albayrak", "--mirror", address)
    assert {"broken off": "Could not download", "truncated": "cut off"}.get(
        fault, "outside its folder"
    ) in message
    assert not [
        *Path("data").iterdir(),
        *Path("cache/downloads").iterdir(),
        *Path().rglob("escaped"),
    ]


@pytest.mark.parametrize("name", ARCHIVES)
def test_every_archive_of_a_repository_is_of_one_commit(name):
    for remote in describe(name).files:
        assert remote.url.startswith("https://")
        assert "github" not in remote.url or re.search(r"/archive/[0-9a-f]{40}\.zip$", remote.url)


def test_a_download_can_be_followed_or_declined(monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", "cache")
    size = picture("site/a.png").stat().st_size

    def fetch(transfer):
        with watching(transfer), downloaded(f"{address}/a.png") as file:
            return file.stat().st_size

    with serving(Path("site")) as address:
        with pytest.raises(DownloadDeclined):
            fetch(Transfer(allowed=False))
        assert not list(Path("cache/downloads").iterdir())
        assert fetch(followed := Transfer()) == size == followed.total <= followed.done
        assert fetch(Transfer(allowed=False)) == size
