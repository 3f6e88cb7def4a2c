"""Dataset layouts, and tables as people save them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from helpers import ROOT, cli, document, own_dataset, picture, refusal
from zoo.data.sources import open_dataset


@pytest.mark.parametrize(
    ("name", "counts", "parts"),
    [
        ("albayrak", (492, 0, 0, 1968, 4), (344, 74, 74)),
        ("osie", (700, 10_500, 98_321, 0, 1), (501, 99, 100)),
        ("interiors", (134, 7313, 43_346, 0, 1), (94, 13, 27)),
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


def test_osie_is_one_based_and_starts_at_the_centre():
    picture("osie/stimuli/1.jpg"), Path("osie/eye").mkdir()
    subjects = np.array(
        [{"fix_x": [1.0, 80.0], "fix_y": [1.0, 60.0]}, {"fix_x": 5.0, "fix_y": 7.0}]
    )
    savemat(
        "osie/eye/fixations.mat", {"fixations": np.array([{"img": "1.jpg", "subjects": subjects}])}
    )
    [case] = open_dataset("osie").cases
    assert [path.points.tolist() for path in case.scanpaths] == [
        [[40, 30], [0, 0], [79, 59]],
        [[40, 30], [4, 6]],
    ]


def test_visions_boxes_are_rows_first_and_cut_off_trials_do_not_end():
    picture("set/images/a.jpg"), Path("set/human_scanpaths").mkdir()
    Path("set/dataset_info.json").write_text(json.dumps({"dataset_name": "Some Dataset"}), "utf-16")
    record = {
        "subject": "01",
        "image_width": 80,
        "image_height": 60,
        "target_found": False,
        "target_bbox": [1, 2, 11, 22],
        "X": [5, 6, 7],
        "Y": [8, 9],
        "T": [1],
    }
    Path("set/human_scanpaths/subj01_scanpaths.json").write_text(json.dumps({"a.jpg": record}))
    [case] = open_dataset("set").cases
    assert (case.task, case.target, case.scanpaths[0].ended) == ("search", (2, 1, 22, 11), False)
    assert document("data", "check", "set")["dropped"] == {"x and y of unequal length": 1}


def write_coco(points=1.0, boxes=1.0, size=(1680, 1050)):
    def trial(name, task, xs, condition="present", split="train"):
        box = [boxes * value for value in (1000, 500, 200, 100)]
        place = {"X": [points * x for x in xs], "Y": [points * 525] * len(xs), "bbox": box}
        return {
            "name": name,
            "subject": 1,
            "task": task,
            "condition": condition,
            "split": split,
            **place,
        }

    for seed, name in ((0, "stop_sign/a.jpg"), (0, "cup/a.jpg"), (1, "cup/b.jpg")):
        picture(f"coco/images/{name}", size, seed)
    lists = {
        "coco_search18_fixations_TP_train_split1": [
            trial("a.jpg", "stop sign", [840, 300, 1100, 200]),
            trial("a.jpg", "stop sign", [840, 100]),
        ],
        "coco_search18_fixations_TP_validation_split1": [
            trial("a.jpg", "cup", [840, 1050], split="valid"),
            trial("b.jpg", "cup", [840, 20], "absent", "valid"),
        ],
        "coco_search18_fixations_TP_train_split2": [trial("a.jpg", "stop sign", [840, 1100])],
        "COCOFreeView_fixations_trainval": [trial("b.jpg", "cup", [840, 10, 1100, 20], "freeview")],
    }
    for name, records in lists.items():
        Path(f"coco/{name}.json").write_text(json.dumps(records))


@pytest.mark.parametrize(
    ("points", "boxes", "size"),
    [(1, 1, (1680, 1050)), (512 / 1680, 1, (512, 320)), (512 / 1680, 512 / 1680, (1680, 1050))],
)
def test_coco_as_published_and_as_rescaled(points, boxes, size):
    write_coco(points, boxes, size)
    dataset, scale = open_dataset("coco", "search"), size[0] / 1680
    cases = {(case.stimulus.name, case.task): case for case in dataset.cases}
    [path] = cases["stop_sign/a.jpg", "stop sign"].scanpaths
    np.testing.assert_allclose(path.points[:, 0], scale * np.array([840, 300, 1100]))
    np.testing.assert_allclose(
        cases["cup/a.jpg", "cup"].target, scale * np.array([1000, 500, 1200, 600])
    )
    assert cases["cup/b.jpg", "cup"].target is None
    assert dataset.dropped == {"trial that never reached its target": 1}
    [free] = open_dataset("coco", "freeview").cases
    assert (free.task, len(free.scanpaths[0].points)) == ("free viewing", 4)


def test_coco_with_an_unknown_condition_is_refused():
    write_coco()
    file = Path("coco/coco_search18_fixations_TP_train_split1.json")
    file.write_text(file.read_text().replace("present", "presnt"))
    assert "'presnt'" in refusal("data", "check", "coco")


def test_an_image_in_two_parts_is_reported_and_kept_out_of_the_later():
    write_coco()
    found = document("data", "check", "coco")
    assert found["shared_between_parts"] == ["cup/a.jpg", "stop_sign/a.jpg"]
    assert found["parts"] == {"train": 2, "val": 1, "test": 0}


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
