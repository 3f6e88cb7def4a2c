"""Small models, and ways to call the product, for all the tests."""

import functools
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.torch import load_file
from typer.testing import CliRunner

from zoo.checkpoints.records import Checkpoint, Training
from zoo_cli.app import app

TESTS = Path(__file__).parent
ROOT = TESTS.parent
TASK = "find the red circle"

SMALL = {
    "backbone": {
        "yolo": {"weights": "none"},
        "resnet-msdeform": {
            "weights": "none",
            "resnet": "test_resnet",
            "width": 32,
            "feedforward": 32,
        },
        "timm": {"weights": "none", "name": "test_resnet"},
        "dinov2": {"weights": "none", "width": 64, "layers": [1, 2]},
    },
    "task_encoder": {"sbert": {}, "learned": {}, "none": {}},
    "fusion": {
        "transformer": {"width": 16, "feedforward": 32},
        "film": {"width": 16},
        "foveated": {"width": 16, "feedforward": 16, "memory_layers": 2, "query_layers": 2},
        "trail": {"width": 16, "channels": 8, "blocks": 1},
    },
    "decoder": {"conv": {"width": 32}, "blend": {}, "dot": {}, "saccade": {}},
}


def small(**parts):
    """Settings for these parts at small sizes."""
    options = {
        f"{k}.{o}": v for k, name in parts.items() for o, v in SMALL[k].get(name, {}).items()
    }
    return {**parts, **options, "input.size": [96, 64]}


TINY_HAT = small(backbone="resnet-msdeform", fusion="foveated") | {"train.lr": 1e-3}
TINY_MAPS = small(backbone="timm", task_encoder="learned", fusion="transformer")


def sets(settings):
    return [w for k, v in settings.items() for w in ("--set", f"{k}={v}")]


def cli(*words, code=0):
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def document(*words):
    return json.loads(cli(*words, "--json").stdout)


def refusal(*words):
    """The message of a command that must fail as a user's mistake."""
    return cli(*words, code=2).stderr


def python(*words, code=0, **environment):
    """A new process."""
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, timeout=280
    )
    assert done.returncode == code, done.stderr[-3000:]
    return done


def weights(folder):
    return load_file(Path(folder) / "model.safetensors")


def same_weights(first, second):
    first, second = weights(first), weights(second)
    return first.keys() == second.keys() and all(first[k].equal(second[k]) for k in first)


def untrained(model):
    record = Training(sources=[{"name": "none"}], link="sigmoid", outputs=["stop"], median_length=3)
    return Checkpoint(model.eval(), dict.fromkeys(model.spec.branches, record))


def picture(path, size=(80, 60), seed=0):
    """Smooth noise, saved at `path`."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(noise).resize(size).save(path)
    return Path(path)


def own_dataset(text, images=("a.png",), folder="mine", encoding="utf-8"):
    for seed, name in enumerate(images):
        picture(Path(folder, "images", name), seed=seed)
    Path(folder, "fixations.csv").write_bytes(text.encode(encoding))
    return Path(folder)


class Files(SimpleHTTPRequestHandler):
    """Serves a folder. A file that has a twin called NAME.cut breaks off half way."""

    def copyfile(self, source, destination):
        content = source.read()
        cut = Path(f"{source.name}.cut").exists()
        destination.write(content[: len(content) // 2] if cut else content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    """The address of a server on this machine, for a handler class or a folder."""
    if isinstance(handler, Path):
        handler = functools.partial(Files, directory=handler.resolve())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
