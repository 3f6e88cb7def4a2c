"""COCO-Search18 and COCO-FreeView, on files written here: the real ones may not be passed on."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask

from helpers import document, picture, refusal
from zoo.data.images import load_labels
from zoo.data.sources import open_dataset


def write_coco(points=1.0, boxes=1.0, size=(1680, 1050)):
    def trial(name, task, xs, condition="present", split="train"):
        box = [boxes * value for value in (1000, 500, 200, 100)]
        place = {
            "X": [points * x for x in xs],
            "Y": [points * 525] * len(xs),
            "bbox": box,
            "T": [100 + x for x in xs],
        }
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
    assert path.durations.tolist() == [940, 400, 1200]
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


def write_search(**changes):
    """A list for each condition, with one image each."""
    for number, kind, condition in ((42, "TP", "present"), (43, "TA", "absent")):
        name = f"{number:012}.jpg"
        picture(f"coco/images/cup/{name}", (168, 105), number)
        record = {"name": name, "subject": 1, "task": "cup", "condition": condition}
        record |= {"X": [840, 600, 1100], "Y": [525, 100, 550], "bbox": [1000, 500, 200, 100]}
        file = Path(f"coco/coco_search18_fixations_{kind}_validation.json")
        file.write_text(json.dumps([record | changes]))


def test_present_and_absent_lists_are_joined_only_on_request(caplog):
    write_search()
    default = open_dataset("coco", "search")
    assert (default.name, len(default.cases)) == ("coco-search18", 1)
    assert default.dropped == {"target-absent trial": 1} and "coco:present" in caplog.text
    for word, targets in {"present": [True], "absent": [False], "both": [True, False]}.items():
        assert [bool(case.target) for case in open_dataset(f"coco:{word}").cases] == targets
    Path("coco/coco_search18_fixations_TA_validation.json").unlink()
    assert "no set 'absent'" in refusal("data", "check", "coco:absent")


@pytest.mark.parametrize(
    ("box", "message"), [(None, "four numbers"), ([1200, 600, -200, -100], "width must be above 0")]
)
def test_a_bad_box_is_not_taken_for_a_missed_target(box, message):
    write_search(bbox=box)
    assert message in refusal("data", "check", "coco")


def test_a_list_that_is_cut_off_is_not_passed_over():
    write_search()
    Path("coco/coco_search18_fixations_TP_train.json").write_text('[{"na')
    assert "not valid JSON" in refusal("data", "check", "coco")


def original_labels():
    """Of a square photograph, 100 pixels a side: a table, a cup on it, and a crowd."""
    labels = np.zeros((100, 100), np.uint8)
    labels[40:, 40:], labels[50:60, 60:80], labels[:20, :30] = 67, 47, 1
    return labels


def write_annotations(name, annotations):
    image = {"id": 7, "file_name": "COCO_val2014_000000000042.jpg", "width": 100, "height": 100}
    content = {"images": [image], "annotations": [{"image_id": 7} | a for a in annotations]}
    Path("coco/annotations").mkdir(exist_ok=True)
    Path(f"coco/annotations/{name}.json").write_text(json.dumps(content))


def instances():
    cup = mask.encode(np.asfortranarray(original_labels() == 47, np.uint8))
    crowd = {"size": [100, 100], "counts": [0, *[20, 80] * 29, 20, 7080]}
    outlines = {
        47: cup | {"counts": cup["counts"].decode()},
        67: [[40, 40, 100, 40, 100, 100, 40, 100], [1, 1]],
        1: crowd,
    }
    annotations = [{"category_id": c, "segmentation": s} for c, s in outlines.items()]
    write_annotations("instances_val2014", annotations)


def panoptic():
    segments = [{"id": 256 * category, "category_id": category} for category in (1, 47, 67)]
    write_annotations("panoptic_val", [{"file_name": "42.png", "segments_info": segments}])
    Path("coco/annotations/panoptic_val").mkdir()
    colours = original_labels()[..., None] * np.array([0, 1, 0], np.uint8)
    Image.fromarray(colours).save("coco/annotations/panoptic_val/42.png")


def label_pictures():
    Path("coco/labels").mkdir()
    Image.fromarray(original_labels()).save("coco/labels/000000000042.png")


@pytest.mark.parametrize("write", [instances, panoptic, label_pictures])
def test_labels_are_padded_as_the_images_were(write):
    write_search()
    assert open_dataset("coco").cases[0].stimulus.labels is None
    write()
    labels = load_labels(open_dataset("coco").cases[0].stimulus.labels)
    np.testing.assert_array_equal(labels, np.pad(original_labels(), [(0, 0), (30, 30)]))


def test_semss_is_scored_from_cocos_annotations(hat_run):
    write_search(task="find the red circle")
    instances()
    options = ("--branch", "search", "--on", "all")
    scores = document("eval", hat_run, "--data", "coco", *options)["scores"]
    assert 0 <= scores["model"]["semss"]["mean"] <= 1
