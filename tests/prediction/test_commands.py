"""What `zoo predict` and `zoo regions` write."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from helpers import cli, document, own_dataset, picture, refusal
from zoo.data.sources import open_dataset
from zoo.render.drawing import scanpath_overlay
from zoo.render.marks import tracks
from zoo.render.png import png_bytes

EXACT = ("--device", "cpu", "--precision", "fp32")
BOXES = "name,x,y,width,height\nleft,0,0,40,60\n=right,40,0,40,60\n"


def test_predict_writes_what_the_api_returns(timed, timed_folder, image):
    words = ("predict", timed_folder, image, "--branch", "search", "--samples", 3, *EXACT)
    [files] = document(*words, "--set", "scanpath.temperature=0.7", "--start", "9,8")["predictions"]
    asked = {"branch": "search", "start": (9, 8)}
    np.testing.assert_array_equal(np.load(files["density"]), timed.predict(image, **asked).density)
    table = pd.read_csv(files["scanpaths"])
    expected = np.concatenate(timed.scanpaths(image, n=3, temperature=0.7, **asked))
    np.testing.assert_allclose(table[["x", "y"]], expected, atol=0.01)
    assert list(table) == ["image", "subject", "task", "fixation", "x", "y"]
    assert {Image.open(files[k]).size for k in ("overlay", "scanpath_picture")} == {(240, 160)}
    sidecar = json.loads(Path(files["sidecar"]).read_text())
    assert "first fixation" in sidecar["values"]
    assert (sidecar["weights"], sidecar["start"]) == (timed.checkpoint.weights_hash, [9, 8])


def test_seconds_give_the_heatmap_and_timed_paths_that_read_back_as_data(timed, timed_folder):
    image = picture("mine/images/a.png")
    words = ("predict", timed_folder, image, "--seconds", 2, "--samples", 4, *EXACT)
    [files] = document(*words)["predictions"]
    np.testing.assert_array_equal(np.load(files["density"]), timed.heatmap(image, 2))
    assert "first 2 seconds" in json.loads(Path(files["sidecar"]).read_text())["values"]
    Path(files["scanpaths"]).rename("mine/fixations.csv")
    [case] = open_dataset("mine").cases
    durations = np.concatenate([path.durations for path in case.scanpaths])
    np.testing.assert_allclose(durations, timed.simulate(image, 4, 2).duration, atol=0.06)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--seconds", 6), "to 5 seconds"),
        (("--set", "train.lr=1"), "only scanpath.KEY"),
        (("--set", "scanpath.temprature=1"), "Did you mean 'temperature'"),
        (("--set", "scanpath.temperature=0"), "greater than 0"),
        (("--start", "1"), "X,Y or none"),
        (("--start", "500,1"), "240x160"),
        (("--viewport", "0x5"), "WIDTHxHEIGHT"),
        (("--format", "gif"), "png, pdf, svg"),
        (("--dataset", "short"), "Valid: neutral"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(timed_folder, image, words, message):
    assert message in refusal("predict", timed_folder, image, *words)
    assert not Path("predictions").exists()


def test_a_folder_is_read_in_full_and_outputs_are_not_inputs(timed_folder):
    photo = Image.open(picture("a.png"))
    Path("in").mkdir()
    photo.save("in/a.jfif", "JPEG"), photo.save("in/b.heic"), photo.convert("L").save("in/c.png")
    photo.convert("L").convert("I").save("in/d.tiff")
    Path("in/notes.txt").touch()
    first = document("predict", timed_folder, "in", "-o", "in")
    assert [Path(each["image"]).stem for each in first["predictions"]] == [*"abcd"]
    assert list(first["skipped"]) == [str(Path("in/notes.txt"))]
    np.testing.assert_array_equal(*(np.load(each["density"]) for each in first["predictions"][2:]))
    again = cli("predict", timed_folder, "in", "--json")
    assert len(json.loads(again.stdout)["predictions"]) == 4
    assert "an earlier output" in again.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_that_is_not_utf8_is_predicted(timed_folder):
    picture(Path("in", os.fsdecode(b"caf\xe9.png")))
    Path("r.csv").write_text(BOXES)
    cli("predict", timed_folder, "in", "--samples", 1, "--format", "svg")
    cli("regions", timed_folder, "in", "--regions", "r.csv", "--samples", 5)
    assert "caf" in next(Path("predictions").glob("*.csv")).read_text()
    assert "caf" in Path("regions/attention.csv").read_text()


def test_a_tall_page_fails_alone(timed_folder):
    picture("in/page.png", (60, 200)), picture("in/photo.png")
    assert "page.png is 60x200" in refusal("predict", timed_folder, "in", "-o", "out")
    assert len(list(Path("out").glob("*.npy"))) == 1
    words = ("predict", timed_folder, "in/page.png", "--viewport", "60x50", "--seconds", 1)
    [files] = document(*words)["predictions"]
    np.testing.assert_allclose(np.load(files["density"]).reshape(4, -1).sum(1), 0.25, atol=1e-3)


def test_figures_are_vector_files_with_a_colour_bar(timed_folder, image):
    words = ("predict", timed_folder, image, "--branch", "freeview", "--format")
    [pdf], [svg] = (document(*words, kind)["predictions"] for kind in ("pdf", "svg"))
    assert {Path(pdf[k]).read_bytes()[:5] for k in ("overlay", "scanpath_picture")} == {b"%PDF-"}
    assert "multiples of uniform" in Path(svg["overlay"]).read_text()


def test_rings_show_durations_and_leave_what_was_fixated_visible():
    path, photo = np.array([[100.0, 100], [400, 300]]), Image.new("RGB", (800, 600), "red")
    [track] = tracks([path], [np.array([150, 600])], photo.size)
    assert track.radii[1] == pytest.approx(2 * track.radii[0])
    drawn = np.array(scanpath_overlay(photo, [path], None, [np.array([150, 600])]))
    assert (drawn[290:310, 390:410] == drawn[0, 0]).all()
    assert drawn[300, 400:, 1].argmax() == pytest.approx(track.radii[1], abs=1.5)


@pytest.mark.parametrize("size", [(1, 1), (37, 23)])
def test_our_png_holds_the_pixels(size):
    pixels = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    Path("a.png").write_bytes(png_bytes(Image.fromarray(pixels)))
    Image.open("a.png").verify()
    np.testing.assert_array_equal(Image.open("a.png"), pixels)


def test_regions_compares_later_images_with_the_first(timed, timed_folder):
    first, second = picture("a/page.png"), picture("b/page.png", seed=1)
    rows = ["left,0,0,40,60,", "logo,0,0,20,20,a/page.png", "logo,30,20,20,20,B/page"]
    Path("r.csv").write_text("\n".join(["name,x,y,width,height,image", *rows]))
    words = ("regions", timed_folder, first, second, "--regions", "r.csv", "--samples", 50, *EXACT)
    found = document(*words, "--seconds", 2)
    table = pd.read_csv(found["csv"]).set_index(["image", "name"])
    before = timed.regions(first, {"logo": (0, 0, 20, 20)}, 2, 50).loc["logo"]
    after = timed.regions(second, {"logo": (30, 20, 20, 20)}, 2, 50).loc["logo"]
    row = table.loc[str(second), "logo"]
    assert (row.seen, row.seen_change) == pytest.approx((after.seen, after.seen - before.seen))
    assert row.share_change_low < row.share_change < row.share_change_high
    assert found["regions"][1]["first_look"] == pytest.approx(before.first_look, abs=0.1)
    assert found["regions"][1]["seen_change"] is None
    assert len({each["picture"] for each in found["images"]}) == 2
    assert Image.open(found["images"][1]["picture"]).size == (80, 60)
    assert f"The change from {first}" in cli(*words).stdout


def test_regions_puts_real_viewers_beside_the_model(timed_folder):
    rows = [
        "1,40,30,0,200",
        "1,10,10,250,200",
        "1,70,10,1500,200",
        "2,40,30,0,300",
        "2,60,9,350,90",
    ]
    header = "image,subject,x,y,onset,duration"
    data = own_dataset("\n".join([header, *(f"a.png,{row}" for row in rows)]))
    Path("r.csv").write_text(BOXES)
    words = ("regions", timed_folder, "--regions", "r.csv", "--samples", 5, "--data", data)
    found = document(*words, data / "images" / "a.png", "--seconds", 1)
    people = [row for row in found["regions"] if row["viewers"] == "people"]
    numbers = [(row["share"], row["seen"], row["first_look"]) for row in people]
    assert numbers == [(0.5, 0.5, 250), (0.5, 0.5, 350)]
    assert ",'=right," in Path(found["csv"]).read_text()
    assert "none of these images" in refusal(*words, picture("other.png", seed=5))


def test_names_of_regions_stay_text(timed_folder):
    rows = ['"two\nlines",0,0,9,9,', "\x1b[2Jlogo,9,9,9,9,cafe\u0301.png"]
    Path("r.csv").write_text("\n".join(["name,x,y,width,height,image", *rows]), "utf-8")
    found = document(
        "regions", timed_folder, picture("café.png"), "--regions", "r.csv", "--samples", 3
    )
    assert [row["name"] for row in found["regions"]] == ["two lines", "\\x1b[2Jlogo"]


def test_regions_writes_nothing_on_a_mistake_and_keeps_its_inputs(timed_folder):
    large, tiny = picture("large.png"), picture("tiny.png", (30, 30))
    Path("attention.csv").write_text(BOXES)
    words = ("regions", timed_folder, "--regions", "attention.csv", large)
    assert "lies off the image" in refusal(*words, tiny)
    assert "replace the input" in refusal(*words, "-o", ".", "--overwrite")
    Path("attention.csv").write_text(BOXES + "third,1,2,,4\n")
    assert "line 4" in refusal(*words)
    assert not Path("regions").exists()
