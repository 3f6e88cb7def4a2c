"""Eye trackers' exports, and downloading datasets."""

import shlex
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

from helpers import TESTS, cli, document, picture, refusal, serving
from zoo.data.fetch import describe

TRACKERS = TESTS / "trackers"
IMAGES = ("--images", TRACKERS / "images", "-o", "out")
SCREEN = ("--screen", "1920x1080", "--placement", "center")


@pytest.mark.parametrize(
    "words",
    [
        "eyelink.xls --column image=picture",
        "eyelink.xls",
        "tobii.tsv",
        "tobii_units.tsv",
        "p01_all_gaze.csv",
        "pupil_surface.csv",
    ],
)
def test_each_vendors_export_gives_the_recording(words):
    name, *options = words.split()
    result = document("data", "convert", TRACKERS / name, *IMAGES, *SCREEN, *options)
    found, expected = pd.read_csv("out/fixations.csv"), pd.read_csv(TRACKERS / "expected.csv")
    assert found.image.tolist() == expected.image.tolist()
    np.testing.assert_allclose(
        found[["x", "y", "duration"]], expected[["x", "y", "duration"]], atol=0.05
    )
    assert result["dropped"] == {"off the image": 1}
    assert set(found.subject) == {"tobii" if name == "tobii.tsv" else "p01"}
    assert document("data", "check", "out")["scanpaths"] == 1


def test_several_files_each_get_a_task():
    files = [TRACKERS / "tobii.tsv", TRACKERS / "p01_all_gaze.csv"]
    cli("data", "convert", *files, *IMAGES, *SCREEN, "--task", "Look", "--task", "=count")
    assert document("data", "check", "out")["task_names"] == ["=count", "look"]


def test_any_table_converts_with_its_columns_named():
    Path("t.csv").write_text("who;pic;gx;gy\nA;SCENE;0,5;0,25\nA;scene;;\nB;scene;0,25;0,5\n")
    columns = (*shlex.split("--column x=gx --column y=gy --column subject=who --column image=pic"),)
    assert "who, pic, gx, gy" in refusal("data", "convert", "t.csv", *IMAGES)
    assert "fractions" in refusal("data", "convert", "t.csv", *IMAGES, *columns)
    result = document("data", "convert", "t.csv", *IMAGES, *columns, "--fractions")
    assert result["dropped"] == {"missing coordinates": 1}
    assert pd.read_csv("out/fixations.csv")[["subject", "x", "y"]].to_numpy().tolist() == [
        ["A", 400, 150],
        ["B", 200, 300],
    ]


def test_a_tobii_session_has_other_screens_and_repeated_images():
    rows = [
        ("Eyetracker Calibration", 1),
        ("scene", 2),
        ("", 2),
        ("scene", 2),
        ("scene", 3),
        ("", 4),
        ("scene", 5),
    ]
    header = (
        "Presented Stimulus name\tEye movement type\tEye movement type index\t"
        "Fixation point X (MCSnorm)\tFixation point Y (MCSnorm)\n"
    )
    Path("t.tsv").write_text(
        header + "".join(f"{name}\tFixation\t{n}\t0,{n}\t0,5\n" for name, n in rows)
    )
    assert document("data", "convert", "t.tsv", *IMAGES)["dropped"] == {"no image shown": 2}
    assert pd.read_csv("out/fixations.csv")[["trial", "x"]].to_numpy().tolist() == [
        [1, 160],
        [1, 240],
        [2, 400],
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "--screen WxH"),
        (SCREEN[:2], "--placement"),
        (("--screen", "640x480", *SCREEN[2:]), "coordinate frame"),
    ],
)
def test_the_screen_is_never_guessed(options, message):
    assert message in refusal("data", "convert", TRACKERS / "tobii.tsv", *IMAGES, *options)
    assert not Path("out").exists()


def test_an_unmapped_pupil_export_cannot_be_placed():
    Path("fixations.csv").write_text(
        "recording id,fixation id,fixation x [px],fixation y [px]\nr,1,5,5\n"
    )
    assert "scene camera" in refusal("data", "convert", "fixations.csv", *IMAGES, *SCREEN)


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


@pytest.mark.parametrize("name", [*ARCHIVES, "osie"])
def test_a_dataset_downloads_with_its_terms_and_citation(name):
    from scipy.io import savemat

    savemat("f.mat", {"fixations": {"img": "1.jpg", "subjects": {"fix_x": 5.0, "fix_y": 7.0}}})
    osie = [{"r/data/stimuli/1.jpg": None, "r/data/eye/fixations.mat": Path("f.mat").read_bytes()}]
    mirror(name, *ARCHIVES.get(name, osie))
    with serving(Path("site")) as address:
        result = cli("data", "get", name, "--mirror", address)
    assert describe(name).terms in result.stderr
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
