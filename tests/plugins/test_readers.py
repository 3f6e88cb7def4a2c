"""Dataset layouts, and tables as people save them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from helpers import ROOT, cli, document, own_dataset, picture, refusal
from zoo.data.records import clean_task
from zoo.data.sources import open_dataset


@pytest.mark.parametrize(
    ("name", "counts", "parts"),
    [
        ("albayrak", (492, 0, 0, 1968, 4), (344, 74, 74)),
        ("osie", (700, 10_500, 98_321, 0, 1), (501, 99, 100)),
        ("interiors", (134, 7313, 43_346, 0, 1), (95, 12, 27)),
        ("eyecrowd", (500, 7997, 126_348, 0, 1), (347, 75, 78)),
        ("scene", (500, 5948, 43_894, 0, 1), (350, 75, 75)),
    ],
)
def test_the_real_datasets_have_their_published_counts(real_data, name, counts, parts):
    found = document(
        "data", "check", real_data / name, "--partition", ROOT / "partitions" / f"{name}.csv"
    )
    found["fixations"] += found["dropped"].get("off the image", 0)
    assert (
        tuple(found[key] for key in ("images", "scanpaths", "fixations", "maps", "tasks")) == counts
    )
    assert tuple(found["parts"].values()) == parts
    assert Path(found["picture"]).is_file()


@pytest.mark.parametrize(
    ("image", "name", "seconds"), [("1001.jpg", "osie", 3), ("001.jpg", "eyecrowd", 5)]
)
def test_osie_and_eyecrowd_are_one_based_and_start_at_the_centre(image, name, seconds):
    picture(f"set/stimuli/{image}"), Path("set/eye").mkdir()
    subjects = [
        {"fix_x": [1.0, 99.0, 80.0], "fix_y": [1.0, 5.0, 60.0], "fix_duration": [100, 150, 200]},
        {"fix_x": 5.0, "fix_y": 7.0, "fix_duration": 300},
    ]
    fixations = np.array([{"img": image, "subjects": np.array(subjects)}])
    savemat("set/eye/fixations.mat", {"fixations": fixations})
    dataset = open_dataset("set")
    first, second = dataset.cases[0].scanpaths
    assert (dataset.name, dataset.seconds, dataset.off_image) == (name, seconds, {"1": 1})
    assert first.points.tolist() == [[40, 30], [0, 0], [79, 59]]
    assert second.points.tolist() == [[40, 30], [4, 6]]
    np.testing.assert_array_equal(first.durations, [np.nan, 100, 200])


def test_scene_has_rows_of_y_and_x_and_seconds():
    picture("set/stimuli/002.jpg", seed=2), picture("set/stimuli/001.jpg"), Path("set/tidy").mkdir()
    grid = np.empty((2, 2), object)
    grid[0] = np.array([[10, 70, 0.25, 0.134]]), np.empty((0, 0))
    grid[1] = np.array([[5, 6, 0.1, 0.2], [7, 8, 0.4, 0.3]]), np.array([[1, 2, 0, 1]])
    savemat("set/tidy/fixations.mat", {"fixations": grid})
    dataset = open_dataset("set")
    [path] = dataset.cases[0].scanpaths
    assert (dataset.name, dataset.seconds) == ("scene", 3)
    assert dataset.dropped == {"scanpath with no fixations": 1}
    assert path.points.tolist() == [[40, 30], [70, 10]]
    assert (path.onsets[1], path.durations[1]) == (250, 134)
    assert [len(path.points) for path in dataset.cases[1].scanpaths] == [3, 2]

    Path("set/stimuli/001.jpg").unlink()
    assert "matched by their order" in refusal("data", "check", "set")
    Path("set/tidy/fixations.mat").write_text("cut off")
    assert "published form" in refusal("data", "check", "set")


def write_visions(**changes):
    picture("set/images/a.jpg"), picture("set/images/b.jpg", seed=1)
    Path("set/human_scanpaths").mkdir()
    Path("set/dataset_info.json").write_text(json.dumps({"dataset_name": "Some Dataset"}), "utf-16")
    record = {
        "subject": "01",
        "image_width": 160,
        "image_height": 120,
        "receptive_width": 8,
        "target_found": False,
        "target_bbox": [2, 4, 22, 44],
        "target_object": "TBD",
        "X": [5, 6],
        "Y": [8, 9],
        "T": [100, 200],
    }
    records = {"a.jpg": record | changes, "b.jpg": record | {"target_object": "Clock"}}
    Path("set/human_scanpaths/subj01_scanpaths.json").write_text(json.dumps(records))


def test_visions_boxes_are_rows_first_and_cut_off_trials_do_not_end():
    write_visions(X=[5, 6, 7], T=[1])
    dataset = open_dataset("set")
    odd, case = dataset.cases
    assert (case.task, case.target, case.scanpaths[0].ended) == ("search", (2, 1, 22, 11), False)
    assert case.on_target(np.array([[24, 13], [24.5, 13]])).tolist() == [True, False]
    assert case.scanpaths[0].durations.tolist() == [100, 200]
    assert odd.scanpaths[0].durations is None
    assert list(dataset.dropped.values()) == [1, 1]


def test_a_set_of_a_folder_is_asked_for_by_name():
    write_visions()
    found = document("data", "check", "set:named")
    assert (found["name"], found["images"], found["task_names"]) == ("some-named", 1, ["clock"])
    assert "Did you mean 'named'" in refusal("data", "check", "set:names")


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ([22, 4, 2, 44], "height must be above 0"),
        ([2, 4, 22, 4], "width must be above 0"),
        ([2, 170, 22, 190], "off its image"),
        ([-30, 4, -10, 44], "off its image"),
    ],
)
def test_a_target_that_cannot_be_found_is_refused_whatever_the_reader(box, message):
    write_visions(target_bbox=box)
    assert all(words in refusal("data", "check", "set") for words in ("a.jpg", message))


def test_interiors_targets_are_found_when_its_owners_say_so(real_data):
    cases = open_dataset(real_data / "interiors").cases
    paths = [(case, path) for case in cases for path in case.scanpaths]
    assert all(case.on_target(path.points[1:]).any() == path.ended for case, path in paths)
    assert len(open_dataset(real_data / "interiors:named").cases) == 46


@pytest.mark.parametrize("name", ["dataset_info.json", "fixations.json", "coco_gaze.json"])
def test_no_built_in_reader_claims_another_formats_json(name):
    Path("other").mkdir()
    Path("other", name).write_text(json.dumps([{"name": "a.jpg", "gaze": [[1, 2]]}]))
    for path in ("other", f"other/{name}"):
        assert "No reader knows" in refusal("data", "check", path)


def test_generated_viewers_have_durations_that_depend_on_what_they_see(scenes):
    paths = [path for case in open_dataset(scenes["search"]).cases for path in case.scanpaths]
    starts = [path.durations[0] for path in paths]
    assert 170 < np.median(starts) < 190 < np.median([path.durations[1] for path in paths]) - 100


def test_a_task_loses_what_a_terminal_would_act_on():
    typed = "\x1b]0;title\x07\x1b[31mCount\x1b[0m\tthe\x00 \u202epeople\x9b\udcff\n"
    assert clean_task(typed) == "count the people"
    assert clean_task("می\u200cخواهم") == "می\u200cخواهم"


CLEAN = (
    "image,subject,task,x,y\ncafé.png,Zoë,find the crème,10.5,20\n"
    "café.png,Zoë,find the crème,30,40.25\n"
)
SAVED = {
    "semicolons and decimal commas": (
        CLEAN.replace(",", ";").replace("10.5", "10,5").replace("0.25", "0,25"),
        "cp1252",
    ),
    "quoted decimal commas": (CLEAN.replace("10.5", '"10,5"'), "utf-8-sig"),
    "tabs in UTF-16": (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
    "a title, and empty rows": (
        "Study 1, all images,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        "utf-8",
    ),
    "a separator line, and old line ends": (
        "sep=;\r" + CLEAN.replace(",", ";").replace("\n", "\r"),
        "utf-8",
    ),
    "case and spaces": (CLEAN.upper().replace(",", " , "), "utf-8"),
    "decomposed accents": (CLEAN.replace("é", "e\u0301").replace("è", "e\u0300"), "utf-8"),
    "trailing commas and a repeated header": (
        CLEAN.replace("\n", ",\n") + "image,subject,task,x,y,\n",
        "utf-8",
    ),
}


@pytest.mark.parametrize(("text", "encoding"), SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(text, encoding):
    dataset = open_dataset(own_dataset(text, ["café.png"], encoding=encoding))
    [case] = dataset.cases
    assert (case.stimulus.name, case.task, dataset.dropped) == ("café.png", "find the crème", {})
    assert [path.points.tolist() for path in case.scanpaths] == [[[10.5, 20], [30, 40.25]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('image,x,y\na.png,5,5\na.png,"1,234",5\n', "line 3: x '1,234' could have a decimal comma"),
        ("image;x;y\na.png;960;5\na.png;1.215;5\n", "line 3: x '1.215' could have a decimal point"),
        ("image,x,y\na.png,5,five\n", "line 2: y 'five' is not a number"),
        ("image,x,y\na.png,5,5,5\n", "line 2: more cells"),
        ("image,x,X,y\na.png,5,6,5\n", "two columns"),
        ("image,across,y\na.png,5,5\n", "Its columns are: image, across, y"),
        ("", "empty"),
        ("image,x,y\n", "no usable fixations"),
    ],
)
def test_an_ambiguous_table_names_the_cause(text, message):
    assert message in refusal("data", "check", own_dataset(text))


def test_a_spec_file_stands_for_its_preset_in_any_encoding():
    built = document("build", "tdsal", "--no-fpm", "-o", "spec.yaml")
    Path("spec.yaml").write_bytes(
        Path("spec.yaml").read_text().replace("\n", "\r\n").encode("utf-16")
    )
    assert document("build", "spec.yaml") == built
    assert "film" in cli("build", "spec.yaml", "--no-transformer").stdout


def test_a_short_table_in_utf_8_is_not_taken_for_windows_1252():
    text = "image\ttask\tx\ty" + "\t" * 9 + "\nIMG_01.JPG\tнайди\t3,5\t25" + "\t" * 9 + "\n"
    assert open_dataset(own_dataset(text, ["IMG_01.JPG"])).cases[0].task == "найди"
