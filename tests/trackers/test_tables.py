"""Plain tables: their rows, viewers, frames, containers and limits."""

import gzip
import io
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from helpers import document, own_dataset, picture, refusal
from zoo.data.sources import open_dataset
from zoo.data.tables import read_table
from zoo.io.csv_text import frame_to_csv

A = ("--image", "a.png")
TWO = [("a.png", 500, 400, 200), ("a.png", 200, 160, 300)]
PLAIN = "x,y,duration\n500,400,200\n200,160,300\n"
FORMS = {
    "other events": "type,x,y,dur\nFIX,500,400,200\nblink,9,9,80\nSacc,7,7,9\nFIX,200,160,300\n",
    "a condition": "type,x,y,dur\nantisaccade,500,400,200\nantisaccade,200,160,300\n",
    "a row for each sample": "x,y,duration\n" + "500,400,200\n" * 3 + "200,160,300\n" * 4,
    "starts and ends in seconds": "x,y,start,end\n500,400,71.0,71.2\n200,160,71.25,71.55\n",
    "microseconds": "FixX,FixY,FixDur\n500,400,200000\n200,160,300000\n",
    "out of order by number": "fix_index,x,y,duration\n10,200,160,300\n9,500,400,200\n",
    "out of order by onset": "onset,x,y,duration\n250,200,160,300\n0,500,400,200\n",
    "numbered samples, 0 between": "t,fixation_id,x,y\n0,0,9,9\n"
    + "".join(f"{t},1,{490 + t % 40},400\n" for t in range(20, 220, 20))
    + "220,0,350,300\n"
    + "".join(f"{t},2,200,160\n" for t in range(240, 540, 20)),
    "R's default": '"x" "y" "duration"\n"4" 500 400 200\n"9" 200 160 300\n',
    "R's row numbers, read back": "X,x,y,duration\n1,500,400,200\n2,200,160,300\n",
    "numpy's header, and a comment": "# x y duration\n500 400 200\n# later\n200 160 300\n",
    "a time of day": "time,x,y,duration\n10:00:02,500,400,200\n10:00:01,200,160,300\n",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_tables_rows_become_its_fixations(text, convert):
    assert convert(text, *A) == TWO


def test_a_named_fixation_column_orders_rows_across_images(convert):
    text = "image,n,x,y\na,2,200,9\nb,2,400,9\na,1,100,9\nb,1,300,9\na,3,250,9\n"
    rows = convert(text, "--column", "fixation=n", show="trial x")
    assert rows == [(1, 100), (1, 200), (1, 250), (2, 300), (2, 400)]


def test_numbers_that_start_again_begin_another_trial(convert):
    text = "fixation,x,y\n" + "1,100,9\n2,300,9\n3,500,9\n" + "1,200,9\n2,400,9\n3,600,9\n"
    assert convert(text, *A, show="trial") == [(1,)] * 3 + [(2,)] * 3


def walk(count, seed=0):
    return np.random.default_rng(seed).uniform(100, 700, (count, 2)).round()


def rows_of(points, prefix=""):
    return "".join(f"{prefix}{x},{y}\n" for x, y in points)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n" + rows_of(400 + walk(30) / 200), "gaze samples"),
        ("x,y,t\n" + "".join(f"{x},{y},{33 * n}\n" for n, (x, y) in enumerate(walk(30))), "33 ms"),
        (
            "x,y,onset,dur\n" + "".join(f"{x},9,{x},99\n{x},20,{x + 2},99\n" for x in (100, 400)),
            "eye=",
        ),
        ("who,x,y\n" + rows_of(walk(4), "ann,") + rows_of(walk(4, 1), "bo,"), "subject=who"),
        ("fixation_id,x,y\n1,100,9\n1,700,9\n2,200,9\n2,600,9\n", "lie far apart"),
        ("subject,x,y\nann,5,5\n,6,6\n", "line 3: subject '' is empty"),
        ("subject,x,y\nann,5,5\nTotal,5,5\n", "row of totals"),
        ('note,x,y\n"so,5,5\nno,6,6\nyes",7,7\n', "line 2: a quotation mark is not closed"),
        ("x,y\n1200,900\n1500,700\n900,500\n", "coordinate frame"),
        ("x,y\n" + rows_of(walk(30) + np.array([460, 140])), "--screen"),
        ("x,y\n0.1,-0.2\n-0.3,0.1\n", "--units height"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(text, cause, convert):
    assert cause in convert.refusal(text, *A)


def test_two_columns_of_images_need_a_choice(convert):
    text = "left,right,x,y\na.png,b.png,5,5\n"
    assert "several columns: left, right" in convert.refusal(text)
    assert convert(text, "--column", "image=right", show="image") == [("b.png",)]


@pytest.mark.parametrize(
    ("options", "point"),
    [
        ("--fractions --origin bottom-left", "0.2,0.8"),
        ("--origin bottom-left", "200,640"),
        ("--units height --screen 2000x1600 --placement center", "-0.1875,0.15"),
        ("--units norm --screen 2000x1600 --placement fit", "-0.6,0.6"),
    ],
)
def test_other_frames_give_the_same_pixel(options, point, convert):
    assert convert(f"x,y\n{point}\n", *A, *options.split(), show="x y") == [(200, 160)]


def test_most_gaze_may_miss_a_small_image(convert):
    picture("images/small.png", (200, 100))
    text = "x,y\n960,540\n700,400\n1200,700\n900,500\n600,800\n"
    options = ("--image", "small", "--screen", "1920x1080", "--placement", "center")
    assert convert(text, *options, show="x y") == [(100, 50), (40, 10)]
    assert document("data", "check", "out")["viewers"]["v1"]["off_image"] == 0.6


@pytest.mark.parametrize(
    ("paths", "options", "viewers"),
    [
        ("ann/eye/fix.csv bo/eye/fix.csv", A, "ann bo"),
        ("ann/a.csv ann/b.csv bo/a.csv", (), "ann ann bo"),
        ("a/ann.csv a/bo.csv b/ann.csv", (), "ann bo ann"),
        ("1/ann.csv 1/bo.csv 2/ann.csv", (*A, "--subject-from", "file"), "ann bo ann"),
        ("x.csv y.csv", (*A, "--subject", "ann"), "ann ann"),
    ],
)
def test_viewers_are_named_by_their_files_or_folders(paths, options, viewers, convert):
    rows = convert(dict.fromkeys(paths.split(), "x,y\n5,5\n"), *options, show="subject")
    assert rows == [(viewer,) for viewer in viewers.split()]
    assert convert.result["scanpaths"] == len(rows)


@pytest.mark.parametrize(
    ("paths", "cause"),
    [("1/ann.csv 1/bo.csv 2/ann.csv", "--subject-from"), ("ann.csv ann.txt", "count twice")],
)
def test_files_that_do_not_tell_their_viewers_are_refused(paths, cause, convert):
    assert cause in convert.refusal(dict.fromkeys(paths.split(), PLAIN), *A)


def test_kept_columns_reach_the_scanpaths_as_text(convert):
    text = "Subject,Trial,Group,x,y,onset_s\nP1,7,007,5,5,90.5\np1\u00a0,7.0,=A,600,6,90.75\n"
    convert(text, *A, "--keep", "group", "--keep", "trial")
    [path] = open_dataset("out").cases[0].scanpaths
    assert (path.subject, path.trial, path.onsets.tolist()) == ("P1", "1", [0, 250])
    assert {name: texts.tolist() for name, texts in path.columns.items()} == {
        "Group": ["007", "=A"],
        "source_Trial": ["7", "7.0"],
    }


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def test_a_workbooks_table_is_found_on_any_sheet(convert):
    table = [["Study 1"], [], ["subject", "x", "y", "dur"], [7, 500.5, "400", 200]]
    content = workbook(notes=[["about", "this", "study", "of", "ours"]], data=table)
    assert convert({"s.xlsx": content}, *A, show="subject x y") == [("7", 500.5, 400)]


def test_a_workbook_with_a_table_on_each_sheet_is_not_half_read(convert):
    table = [["x", "y"], [5, 5]]
    assert "ann, bo" in convert.refusal({"s.xlsx": workbook(ann=table, bo=table)}, *A)


@pytest.mark.parametrize("content", [workbook(a=[["x"]])[:-99], gzip.compress(PLAIN.encode())[:-9]])
def test_a_damaged_container_is_named(content, convert):
    assert "damaged" in convert.refusal({"s.bin": content}, *A)


def test_what_unpacks_past_the_limit_is_refused_quickly(convert):
    large = io.BytesIO(workbook(a=[["x"]]))
    with zipfile.ZipFile(large, "a") as archive:
        archive.writestr("xl/worksheets/sheet9.xml", "")
        archive.filelist[-1].file_size = 1_500_000_000
    far, book = io.BytesIO(), openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    book.save(far)
    began = time.process_time()
    assert "1,000 MB" in convert.refusal({"a.gz": gzip.compress(bytes(10**7)) * 5000}, *A)
    assert "1,000 MB" in convert.refusal({"a.xlsx": large.getvalue()}, *A)
    assert "100,000,000 cells" in convert.refusal({"a.xlsx": far.getvalue()}, *A)
    assert time.process_time() - began < 20


def test_a_frame_is_written_with_its_digits_and_read_back():
    frame = pd.DataFrame({"name": ["-a", "007", None], "ll": [1234567.891, -2.0, np.nan]})
    text = frame_to_csv(frame.assign(single=np.float32([0.1, 3, 4])))
    assert text == "name,ll,single\n'-a,1234567.891,0.1\n007,-2,3\n,,4\n"
    Path("t.csv").write_text(text)
    assert read_table("t.csv", ["Name", "ll"]).text("name").tolist() == ["-a", "007", ""]


def test_the_own_layout_orders_by_fixation_and_reads_its_facts():
    folder = own_dataset("image,fixation,x,y,duration\na.png,1,9,9,0.3\na.png,0,5,5,0.2\n")
    (folder / "dataset.yaml").write_text("seconds: 3\nrecorded_start: false\n")
    dataset = open_dataset(folder)
    [path] = dataset.cases[0].scanpaths
    assert (dataset.seconds, path.points[:, 0].tolist(), path.columns) == (3, [40, 5, 9], {})
    np.testing.assert_allclose(path.durations, [np.nan, 200, 300])
    (folder / "dataset.yaml").write_text("second: 3\n")
    assert "Did you mean 'seconds'" in refusal("data", "check", folder)


@pytest.mark.parametrize(
    ("points", "objection"),
    [
        (walk(30), None),
        (walk(300), "merged"),
        (walk(15).repeat(2, 0), "repeat the one before"),
        (400 + walk(30) / 200, "hardly move"),
        (np.vstack([walk(30), [[0, 0]]]), "lost gaze"),
        (walk(30) / 4, "toward a corner"),
    ],
)
def test_check_objects_to_what_no_recording_looks_like(points, objection):
    text = "image,subject,x,y\n" + rows_of(walk(30, 1), "a,ann,") + rows_of(points, "a,bo,")
    folder = own_dataset(text)
    picture(folder / "images" / "a.png", (1000, 800))
    found = document("data", "check", folder)["objections"]
    assert [objection in said and "bo" in said.split(":")[1] for said in found] == (
        [True] if objection else []
    )


def test_check_shows_twins():
    folder = own_dataset("image,x,y\na.png,5,5\nb.png,5,5\nc.jpg,5,5\n", ["a.png", "b.png"])
    picture(folder / "images" / "c.jpg", (160, 120))
    assert document("data", "check", folder)["twins"] == [["a.png", "c.jpg"]]
