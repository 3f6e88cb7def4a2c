"""Copies of a picture, and the partitions that keep them together."""

import hashlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from helpers import ROOT
from zoo.checkpoints.records import Source
from zoo.data.identity import CACHE, ImageSet, twin_groups
from zoo.data.partition import partition
from zoo.data.sources import open_dataset
from zoo.io.files import cache_folder

COPIES = {
    "re-saved": lambda image: image,
    "smaller": lambda image: image.resize((120, 75)),
    "stretched": lambda image: image.resize((700, 700)),
    "grey": lambda image: image.convert("L"),
    "channels swapped": lambda image: Image.merge("RGB", image.split()[::-1]),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.6),
}


def dataset_of(folder, images):
    """A dataset with one scanpath on each of the images, which are given by name."""
    Path(folder, "images").mkdir(parents=True)
    for name, image in images.items():
        image.save(Path(folder, "images", name))
    rows = "".join(f"{name},5,5\n{name},20,20\n" for name in images)
    Path(folder, "fixations.csv").write_text("image,x,y\n" + rows)
    return open_dataset(folder)


def parts_by_name(parts, dataset):
    return {case.stimulus.name: parts.part(case) for case in dataset.cases}


@pytest.fixture
def pictures(scenes):
    files = sorted((scenes["search"] / "images").iterdir())
    return {file.name: Image.open(file).convert("RGB") for file in files}


@pytest.mark.parametrize("change", COPIES.values(), ids=COPIES)
def test_copies_are_recognised_and_other_pictures_are_not(pictures, change):
    known = ImageSet.of(list(dataset_of("first", pictures).stimuli.values())[:6])
    copies = dataset_of("copies", {f"{n}.jpg": change(image) for n, image in pictures.items()})
    assert [image in known for image in copies.stimuli.values()] == [True] * 6 + [False] * 6


def test_plain_pictures_are_known_by_their_bytes():
    ramp = Image.linear_gradient("L")
    images = [Image.new("L", (80, 60), 0), Image.new("L", (80, 60), 99), ramp, ramp.point(np.sqrt)]
    stimuli = dataset_of("plain", {f"{n}.png": i for n, i in enumerate(images)}).stimuli.values()
    assert not twin_groups(stimuli)
    assert all(image in ImageSet.of(stimuli) for image in stimuli)


def test_small_figures_on_one_ground_are_not_taken_for_each_other(pictures):
    framed = {name: ImageOps.expand(image.reduce(4), 200) for name, image in pictures.items()}
    few = dict(list(framed.items())[:6])
    assert not twin_groups(dataset_of("framed", few).stimuli.values())


def search_arrays(count):
    """Bars in fixed places, of which one lies flat."""
    places = np.random.default_rng(0).uniform(20, (380, 280), (40, 2))
    for target in range(count):
        image = Image.new("L", (400, 300), 128)
        for index, (x, y) in enumerate(places):
            dx, dy = (6, 0) if index == target else (0, 6)
            ImageDraw.Draw(image).line([x - dx, y - dy, x + dx, y + dy], 255, 2)
        yield f"{target}.png", image


def test_a_few_versions_are_one_picture_and_many_are_a_template():
    assert len(twin_groups(dataset_of("versions", dict(search_arrays(3))).stimuli.values())) == 1
    arrays = dataset_of("arrays", dict(search_arrays(20)))
    parts = partition(arrays)
    assert Counter(parts.parts.values()) == {"train": 14, "val": 3, "test": 3}
    chosen = ImageSet.of(arrays.stimuli.values()).only(
        case.stimulus for case in parts.select(arrays, "val")
    )
    assert not any(case.stimulus in chosen for case in parts.select(arrays, "test"))


def by_bytes(dataset):
    """The parts that each file draws."""
    order = sorted(
        dataset.stimuli.values(), key=lambda s: hashlib.sha256(s.digest.encode()).digest()
    )
    held = round(0.15 * len(order))
    parts = ["train"] * (len(order) - 2 * held) + ["val"] * held + ["test"] * held
    return {image.name: part for image, part in zip(order, parts, strict=True)}


def test_twins_share_a_part_and_no_other_image_moves(pictures):
    twinned = list(pictures)[:8]
    dataset = dataset_of("set", pictures | {f"{name}.jpg": pictures[name] for name in twinned})
    drawn, parts = by_bytes(dataset), parts_by_name(partition(dataset), dataset)
    assert any(drawn[name] != drawn[f"{name}.jpg"] for name in twinned)
    assert all(parts[name] == parts[f"{name}.jpg"] for name in twinned)
    assert all(parts[name] == drawn[name] for name in list(pictures)[8:])


@pytest.mark.parametrize("index", range(8))
def test_copies_of_one_picture_always_leave_something_to_train_on(pictures, index):
    image = list(pictures.values())[index]
    dataset = dataset_of("set", {f"a.{suffix}": image for suffix in ("png", "jpg", "bmp")})
    assert set(partition(dataset).parts.values()) == {"train"}


def test_a_hash_that_was_cut_off_in_the_cache_is_made_again(pictures):
    stimuli = dataset_of("set", pictures).stimuli.values()
    first = ImageSet.of(stimuli)
    for digest, code in first.hashes.items():
        (cache_folder(CACHE) / digest).write_text(code[:20])
    assert ImageSet.of(stimuli) == first


def test_a_given_partition_keeps_a_copy_out_of_the_later_part(pictures):
    first, second, *_ = pictures.values()
    dataset = dataset_of("set", {"a.png": first, "b.jpg": first.reduce(2), "c.png": second})
    Path("parts.csv").write_text("image,part\na.png,train\nb.jpg,test\nc.png,test\n")
    parts = partition(dataset, Path("parts.csv"))
    assert list(parts_by_name(parts, dataset).values()) == ["train", "train", "test"]
    assert parts.shared == ("a.png", "b.jpg")


def test_a_recorded_partition_finds_resized_copies(pictures):
    dataset = dataset_of("set", dict(list(pictures.items())[:8]))
    parts = partition(dataset)
    hashes = ImageSet.of(dataset.stimuli.values()).hashes
    source = Source(name="set", parts=parts.parts, hashes=hashes)
    small = {name: image.reduce(2) for name, image in pictures.items()}
    copies = dataset_of("copies", small)
    carried = parts_by_name(source.partition_of(copies), copies)
    assert carried == dict.fromkeys(pictures) | parts_by_name(parts, dataset)
    assert source.partition_of(dataset_of("others", dict(list(small.items())[7:]))) is None


def test_the_real_datasets_twins_are_found_and_none_is_in_two_parts(real_data):
    homes = {}
    for name in ("albayrak", "eyecrowd", "interiors", "osie", "scene"):
        dataset = open_dataset(real_data / name)
        rows = (ROOT / "partitions" / f"{name}.csv").read_text().split()
        parts = dict(row.split(",") for row in rows)
        homes |= {image: (name, parts[image.name]) for image in dataset.stimuli.values()}
        if name == "osie":
            moved = parts_by_name(partition(dataset), dataset).items() - by_bytes(dataset).items()
            assert moved == {("1279.jpg", "train")}
    groups = [[homes[image] for image in group] for group in twin_groups(homes)]
    assert Counter(tuple(name for name, _ in group) for group in groups) == {
        ("albayrak", "eyecrowd"): 300,
        ("interiors", "interiors"): 2,
        ("osie", "osie"): 1,
    }
    assert all(len({part for _, part in group}) == 1 for group in groups)
