"""What bad input gets, through the command line. Pickles and downloads are in test_oracle.py."""

import json
import shlex
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import TASK, TINY_MAPS, cli, document, own_dataset, picture, python, refusal, sets


def test_fixations_off_the_image_or_missing_are_dropped_and_counted():
    found = document(
        "data", "check", own_dataset("image,x,y\na.png,5,5\na.png,80,5\na.png,.,5\na.png,6,6\n")
    )
    assert (found["fixations"], found["dropped"]) == (
        2,
        {"missing coordinates": 1, "off the image": 1},
    )


def test_mostly_off_suggests_a_wrong_frame():
    assert "coordinate frame" in refusal(
        "data", "check", own_dataset("image,x,y\na.png,5,5\na.png,900,5\na.png,950,5\n")
    )


def test_empty_images_and_constant_maps_are_counted_and_never_scored(map_run, scenes):
    data = shutil.copytree(scenes["search"], Path("data"))
    Image.new("L", (8, 8), 0).save(data / "maps" / "0000.png")
    Image.new("L", (8, 8), 90).save(data / "maps" / "0001.png")
    picture(data / "images" / "empty.png")
    (data / "fixations.csv").write_text(f"image,task,x,y\nempty.png,{TASK},,\n")
    dropped = document("data", "check", data)["dropped"]
    assert (dropped["empty or constant map"], dropped["image with no data"]) == (2, 1)
    assert "NaN" not in cli("eval", map_run, "--data", data, "--json").stdout


@pytest.mark.parametrize("fault", ["missing", "cut off"])
def test_bad_images_are_named_before_training(fault, scenes):
    data = shutil.copytree(scenes["search"], Path("data"))
    for image in (data / "images" / f"scene00{n}.png" for n in (2, 3)):
        image.unlink() if fault == "missing" else image.write_bytes(image.read_bytes()[:500])
    message = refusal("train", "tdsal", *sets(TINY_MAPS), "--data", data)
    assert "scene002.png" in message and "scene003.png" in message
    assert not Path("runs").exists()


def test_one_unreadable_image_does_not_stop_the_others(map_run):
    picture("in/a.png"), picture("in/c.jpg"), Path("in/b.png").write_text("not an image")
    assert "b.png" in refusal("predict", map_run, "in", "--task", TASK, "-o", "out")
    assert len(list(Path("out").glob("*.npy"))) == 2


def test_every_kind_of_image_gives_results_in_the_pixels_that_are_seen(map_run):
    grey = Image.open(picture("plain.png")).convert("L")
    exif = Image.Exif()
    exif[0x0112] = 6
    Path("in").mkdir()
    for mode, suffix in (("L", "png"), ("RGBA", "png"), ("P", "png"), ("CMYK", "tif")):
        grey.convert(mode).save(f"in/{mode}.{suffix}")
    Image.fromarray(np.array(grey).astype(np.uint16) * 257).save("in/deep.png")
    for suffix in ("png", "tif", "webp"):
        grey.transpose(Image.Transpose.ROTATE_90).save(
            f"in/turned-{suffix}.{suffix}", exif=exif, lossless=True
        )
    grey.transpose(Image.Transpose.ROTATE_90).save("turned.jpg", exif=exif)
    sizes = {"portrait.png": (70, 200), "tiny.png": (1, 2), "large.jpg": (6000, 4000)}
    others = [picture(name, size) for name, size in sizes.items()]
    found = document("predict", map_run, "in", "turned.jpg", *others, "--task", TASK)["predictions"]
    maps = [np.load(each["density"]) for each in found]
    assert [m.shape[::-1] for m in maps] == [(80, 60)] * 9 + list(sizes.values())
    assert [m.sum(dtype=float) for m in maps] == pytest.approx([1] * 12, abs=1e-4)
    assert all(np.array_equal(maps[0], other) for other in maps[1:8])


def test_input_past_the_limits_is_refused_under_a_memory_cap(map_run):
    header = b"IHDR" + struct.pack(">IIBBBBB", 12_000, 9_000, 8, 2, 0, 0, 0)
    content = picture("huge.png").read_bytes()
    Path("huge.png").write_bytes(
        content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    )
    with (own_dataset("") / "fixations.csv").open("wb") as sparse:
        sparse.truncate(3 * 10**9)
    own_dataset("image,x,y\n" + "a.png,5,5\n" * 1001, folder="long")
    Path("big.yaml").write_text("#" * 1_100_000)
    predict = ["predict", str(map_run), "huge.png", "--device", "cpu", "--task"]
    commands = {
        "100 megapixels": [*predict, TASK],
        "1,000 characters": [*predict, "a" * 1001],
        "10000": [*predict, TASK, "--samples", "10001"],
        "1,000 MB": ["data", "check", "mine"],
        "1,000 fixations": ["data", "check", "long"],
        "1 MB": ["build", "big.yaml"],
        "2048": ["build", "tdsal", "--set", "input.size=9000x9000"],
    }
    script = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from typer.testing import CliRunner
from zoo_cli.app import app
results = [CliRunner().invoke(app, words) for words in json.loads(sys.argv[1])]
print(json.dumps([(result.exit_code, result.stderr) for result in results]))
"""
    results = json.loads(python("-c", script, json.dumps(list(commands.values()))).stdout)
    for limit, (code, message) in zip(commands, results, strict=True):
        assert code == 2 and limit in message


def test_a_task_that_a_table_has_not_seen_lists_the_known_ones(map_run, photo):
    assert "find the blue square" in refusal("predict", map_run, photo, "--task", "find a cup")
    assert "needs a task" in refusal("predict", map_run, photo)


def test_a_text_encoder_takes_a_new_task_and_shows_the_nearest(photo):
    assert (
        "nearest prompt is 'count the people'"
        in cli("predict", "glance", photo, "--task", "count the people here").stderr
    )


@pytest.mark.parametrize("fault", ["cut off", "other weights", "bad config", "newer"])
def test_a_damaged_checkpoint_gets_a_short_error(fault, map_run, hat_run, photo):
    folder = shutil.copytree(map_run / "best", Path("copy"))
    file, config = folder / "model.safetensors", folder / "config.json"
    if fault == "cut off":
        file.write_bytes(file.read_bytes()[:-100])
    elif fault == "other weights":
        shutil.copyfile(hat_run / "best" / file.name, file)
    else:
        text = config.read_text()
        config.write_text(
            text[:200] if fault == "bad config" else text.replace('"format": 2', '"format": 99')
        )
    message = refusal("predict", folder, photo, "--task", TASK)
    assert "copy" in message and len(message) < 400
    assert not Path("predictions").exists()


def test_nothing_is_overwritten_unasked(map_run):
    words = (
        "predict",
        map_run,
        picture("a/x.png"),
        picture("b/x.png", seed=1),
        picture("b/X.jpg"),
        "--task",
        TASK,
        *shlex.split("-o out"),
    )
    assert len({each["density"].lower() for each in document(*words)["predictions"]}) == 3
    assert "--overwrite" in refusal(*words)
    cli(*words, "--overwrite")
    assert "already exists" in refusal("publish", map_run, "-o", "out")
    assert "already exists" in refusal("data", "convert", "a.csv", "--images", "a", "-o", "out")


def test_users_text_stays_text():
    task, names = "=1+[/b]<script>|../../[x](y)", [f"@<img src=x>[red]{n}.png" for n in range(8)]
    rows = "".join(f"{name},{task},{x},{x}\n" for name in names for x in (40, 10, 20))
    data = own_dataset("image,task,x,y\n" + rows, names, folder="<i>[bold]")
    cli("train", "tdsal", *sets(TINY_MAPS), "--data", data, "--max-steps", 1, "-o", "run")
    assert task in cli("data", "check", data).stdout
    assert "<i>[bold]" in cli("eval", "run", "--data", data, "--report", "page.html").stdout
    for text in (Path(name).read_text() for name in ("page.html", "run/best/README.md")):
        assert "&lt;script&gt;" in text
        assert not any(tag in text for tag in ("<script>", "<img src=x>", "<i>"))
    assert r"\|../../\[x\](y)" in text
    [files] = document("predict", "run", data / "images" / names[0], "--samples", 1, "-o", "out")[
        "predictions"
    ]
    assert Path(files["scanpaths"]).parent == Path("out")
    assert (
        Path(files["scanpaths"]).read_text().splitlines()[1].startswith(f"'{names[0]},1,'{task},")
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("build tdsl", "Did you mean 'tdsal'"),
        ("build tdsal --no-transfomer", "Did you mean '--no-transformer'"),
        ("build tdsal --set fusion.widht=8", "Did you mean 'width'"),
        ("build tdsal --set train.lr=fast", "train.lr"),
        ("build tdsal --split es_2_4", "Valid splits: none, ls"),
        ("build tdsal --backbone timm --set backbone.name=resnet5o", "Did you mean 'resnet5"),
        ("train tdsal --epoch 3", "Unknown option '--epoch'"),
        ("train tdsal --data nowhere", "no dataset at nowhere"),
        ("train hat --data serch=generated", "Did you mean 'search'"),
        ("predict nothing a.png", "glance"),
        ("predict glance a.png --device abacus", "--device cpu"),
    ],
)
def test_a_mistake_gets_its_fix(words, message):
    assert message in refusal(*words.split())


def test_a_task_that_the_terminal_cannot_show_is_escaped():
    data = own_dataset("image,task,x,y\na.png,café,5,5\na.png,café,9,9\n")
    done = python("-m", "zoo_cli", "data", "check", data, PYTHONIOENCODING="ascii")
    assert "caf\\xe9" in done.stdout
