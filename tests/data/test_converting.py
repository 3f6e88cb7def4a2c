"""Converting exports: the small recordings and hard cases of tests/trackers, and the options."""

import shlex
import shutil
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import zoo
from helpers import TESTS, cli, document, refusal
from zoo.data.exports import Export, Units
from zoo.data.sources import open_dataset
from zoo.registry import catalog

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


CASES = TRACKERS / "cases"
REFUSED = {
    "bids-physio-gz": ("gaze samples with no header", "sidecar (.json)"),
    "gazepoint-default-media-name": ("'NewMedia0'", "--image NAME"),
    "origin-at-centre": ("both sides of 0", "--origin centre"),
    "pupil-core-scene-camera": ("scene camera", "fixations_on_surface_*.csv"),
    "raw-samples-as-fixations": ("24 rows are gaze samples 17 ms apart", "--detect"),
    "tobii-glasses-scene-camera": ("glasses recording", "map it to a snapshot"),
}


def case(name):
    """Lays the case out in the working folder, and gives the words of its command."""
    shutil.copytree(CASES / name, ".", dirs_exist_ok=True)
    Path("images").mkdir()
    for line in Path("images.txt").read_text().splitlines():
        file, size = line.split()
        Image.new("1", tuple(map(int, size.split("x")))).save(Path("images", file))
    command = Path("command.txt")
    return ["data", "convert", *shlex.split(command.read_text())] if command.exists() else None


@pytest.mark.parametrize("name", sorted(p.parent.name for p in CASES.glob("*/expected.csv")))
def test_a_hard_case_converts_to_its_fixations(name):
    result = document(*case(name))
    found, expected = pd.read_csv("out/fixations.csv"), pd.read_csv("expected.csv")
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=0.5)
    assert result["viewers"] == result["scanpaths"] == expected.subject.nunique()


@pytest.mark.parametrize("name", REFUSED)
def test_a_hard_case_is_refused_with_its_cause(name):
    message = refusal(*case(name))
    assert all(cause in message for cause in REFUSED[name]), message
    assert "--skip-missing" not in message and not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "advice", "first"),
    [
        ("gazepoint-default-media-name", "--image harbour", [[500, 400], [200, 160], [750, 600]]),
        ("raw-samples-as-fixations", "--detect", [[501, 400], [201, 160], [751, 600]]),
        ("origin-at-centre", "--origin centre", [[503, 398], [620, 310], [760, 190]]),
        ("origin-at-centre", "--origin center-down", [[503, 402], [620, 490], [760, 610]]),
    ],
)
def test_the_advice_of_a_refusal_works(name, advice, first):
    cli(*case(name), *advice.split())
    np.testing.assert_allclose(pd.read_csv("out/fixations.csv")[["x", "y"]][:3], first, atol=0.6)


def test_what_the_file_records_wins_over_a_wrong_answer():
    words = case("tobii-own-geometry-no-screen")
    wrong = ("--screen", "1280x1024", "--placement", "stretch")
    columns = ("--column", "x=Fixation point X", "--column", "y=Fixation point Y")
    assert "are not used" in cli(*words, *wrong, *columns).stderr
    assert pd.read_csv("out/fixations.csv").x.tolist() == [500, 200, 750]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("harbour.png,700,550,-100,100", "width must be above 0"),
        ("harbour.png,700,550,100,0", "height must be above 0"),
        ("harbour.png,1700,550,100,100", "off its image"),
        ("harbour.png,700,,100,100", "four numbers"),
        ("quay.png,700,550,100,100", "no image 'quay.png'"),
    ],
)
def test_an_impossible_target_names_its_line(row, message):
    case("impossible-target-box")
    Path("targets.csv").write_text(f"image,x,y,width,height\n{row}\n")
    said = refusal("data", "check", ".")
    assert "targets.csv, line 2" in said and message in said


def test_a_targets_corners_given_as_its_size_are_doubted():
    case("impossible-target-box")
    Path("targets.csv").write_text("image,x,y,width,height\nharbour.png,700,550,800,650\n")
    assert "far corner" in cli("data", "check", ".").stderr


def test_a_target_with_no_task_is_for_the_images_only_one():
    case("target-box-without-task")
    [found] = open_dataset(".").cases
    assert (found.task, found.target) == ("find the boat", (700, 550, 800, 650))
    with Path("fixations.csv").open("a") as file:
        file.write("harbour.png,count,5,5\n")
    assert "the box needs a task" in refusal("data", "check", ".")
    Path("targets.csv").write_text("image,task,x,y,width,height\nharbour.png,cuont,1,1,5,5\n")
    assert "no task 'cuont'" in refusal("data", "check", ".")


class Acme(Export):
    """Uses only the first release's interface, and a column that Gazepoint's export has too."""

    signature = ("FPOGX",)
    columns: ClassVar = {"x": ["FPOGX"], "y": ["FPOGY"], "duration": ["Length"], "ok": ["Good"]}
    milliseconds = 10.0

    def units(self, table, x):
        return Units("image", fractions=True)

    def fixations(self, table, dropped):
        dropped["bad"] += int((~table.flags("Good")).sum())
        return table.where(table.flags("Good"))

    def subject(self, table):
        return table.path.stem.upper()


@pytest.mark.parametrize("name", ["acme", "smi"])
def test_a_plugins_export_wins_over_a_built_in_one(name, request):
    class Plugin:
        @zoo.hookimpl
        def zoo_register(self, registry):
            registry.add("export", name, Acme)

    request.addfinalizer(catalog.cache_clear)
    catalog().install("acme", Plugin())
    Path("p7.csv").write_text("FPOGX,FPOGY,Length,Good\n0.5,0.5,21,yes\n0.1,0.1,5,no\n")
    result = document("data", "convert", "p7.csv", *IMAGES)
    assert (result["formats"], result["dropped"]) == ({"p7.csv": name}, {"bad": 1})
    [row] = pd.read_csv("out/fixations.csv")[["subject", "x", "y", "duration"]].to_numpy().tolist()
    assert row == ["P7", 400, 300, 210]


def test_convert_says_what_it_took_and_found():
    said = cli("data", "convert", TRACKERS / "eyelink.xls", *IMAGES, *SCREEN).stdout
    assert "read as eyelink, in pixels of the screen of 1920x1080" in said
    assert "onset     from 'CURRENT_FIX_START'" in said and "image     from 'picture'" in said
    assert "1 viewer, 1 trial, 5 fixations, 1 image" in said
    assert pd.read_csv("out/fixations.csv").onset.tolist() == [0, 240, 610, 975, 1427]
    assert document("data", "check", "out")["viewers"] == {
        "p01": {
            "trials": 1,
            "fixations": 5,
            "fixations_per_trial": 5,
            "median_duration": 260,
            "off_image": 0.167,
        }
    }
