"""Time the product beside the yardstick, in one run: python benchmarks/bench.py DATA

DATA holds osie/, albayrak/ and interiors/. Every case runs in a process of its own, through the
command line or the Python API, with the defaults and an empty feature cache.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import inputs

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent


@dataclass(frozen=True)
class Ran:
    output: Any
    seconds: float
    gigabytes: float


def python(*words: object) -> Ran:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, words)], stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, words))} failed:\n{errors.read()}")
        text = output.read()
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return Ran(json.loads(text) if text.startswith("{") else text, seconds, peak)


def zoo(*words: object) -> Ran:
    return python("-m", "zoo_cli", *words)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.1f} ms"


def against(work: str, seconds: float, ran: Ran, yardstick: float, target: float) -> str:
    ratio = yardstick / seconds
    verdict = f"{target:g}×" + ("" if ratio >= target else ", missed")
    cells = (duration(yardstick), duration(seconds), f"{ratio:.1f}×", verdict)
    return f"| {work} | {' | '.join(cells)} | {ran.gigabytes:.1f} GB |"


def plain(work: str, ran: Ran, seconds: float | None = None) -> str:
    return f"| {work} | {duration(seconds or ran.seconds)} | {ran.gigabytes:.1f} GB |"


def each_sample(ran: Ran) -> float:
    return ran.output["train_seconds"] / ran.output["samples"]


def calls(kind: str, checkpoint: str, folder: Path, device: str) -> Ran:
    return python(HERE / "calls.py", kind, checkpoint, folder, device)


def on(data: Path, name: str, branch: str) -> list[str]:
    return [
        "--data",
        f"{branch}={data / name}",
        "--partition",
        f"{branch}={ROOT}/partitions/{name}.csv",
    ]


def targets(data: Path, device: str) -> Iterator[str]:
    flags, photos = ("--json", "--device", device), data / "osie" / "stimuli"
    yield "| Work | Yardstick | Zoo | Ratio | Target | Peak memory |\n|---|---|---|---|---|---|"
    # These weights never stop, so every scanpath has its full six fixations.
    python(ROOT / "tests" / "oracle" / "synthesize.py", "search", ".")
    zoo("import", "hat_search.pt", "-o", "searcher")
    hat = python(HERE / "yardstick.py", "hat", "--device", device).output
    ran = calls("greedy", "searcher", photos, device)
    yield against("HAT, one greedy search scanpath", ran.output["first"], ran, hat["single"], 3)
    ran = calls("sampled", "searcher", photos, device)
    work = "HAT, 100 sampled search scanpaths"
    yield against(work, ran.output["first"], ran, 100 * hat["single"], 40)
    short = ("--max-steps", 20, "--set", "train.validation_images=1", *flags)
    ran = zoo("train", "hat", *on(data, "osie", "freeview"), "-o", "free", *short)
    yield against("HAT training, a state", each_sample(ran), ran, hat["train"], 20)
    second = ("train", "hat", *on(data, "interiors", "search"), "--init", "free", *short)
    zoo(*second)  # This fills the cache.
    ran = zoo(*second)
    work = "HAT stage two under `ls`, a state, cache warm"
    yield against(work, each_sample(ran), ran, hat["forward"], 50)
    ran = zoo("eval", "free", "--data", data / "osie", "--metrics", "cig,cnss,cauc", *flags)
    work = "HAT cIG, cNSS and cAUC on OSIE, a state, start-up included"
    yield against(work, ran.seconds / ran.output["samples"]["cig"], ran, hat["forward"], 100)

    tdsal = python(HERE / "yardstick.py", "tdsal", "--device", device).output
    offline = ("--set", "backbone.weights=none", "--epochs", 1, *flags)
    ran = zoo("train", "tdsal", *on(data, "albayrak", "saliency"), "-o", "maps", *offline)
    work = "TDSal training with augmentation, a pair, first epoch"
    yield against(work, each_sample(ran), ran, tdsal["train"], 3)
    ran = calls("map", "maps", data / "albayrak" / "stimuli", device)
    yield against("TDSal, one map", ran.output["first"], ran, tdsal["single"], 2.5)
    for words in (["--help"], ["list"]):
        runs = [zoo(*words) for _ in range(7)]
        seconds = statistics.median(each.seconds for each in runs)
        verdict = "under 0.4 s" + ("" if seconds < 0.4 else ", missed")
        memory = f"{runs[0].gigabytes:.2f} GB"
        yield f"| `zoo {words[0]}` | | {duration(seconds)} | | {verdict} | {memory} |"


def others(data: Path, device: str) -> Iterator[str]:
    """Cases that no setting was tuned on."""
    flags, photos = ("--json", "--device", device), data / "osie" / "stimuli"
    one = min(photos.iterdir())
    yield "\n| Work | Zoo | Peak memory |\n|---|---|---|"
    ran = calls("map", "glance", photos, device)
    yield plain("glance, `model.predict` on a new 800×600 image", ran, ran.output["first"])
    yield plain("glance, a further prompt on it", ran, ran.output["prompt"])
    yield plain("glance, a further branch on it", ran, ran.output["branch"])
    ran = calls("map", "maps", photos, device)
    yield plain("TDSal, one map of an 800×600 image", ran, ran.output["first"])
    short = ("--max-steps", 8, "--set", "train.validation_images=1", *flags)
    ran = zoo("train", "hat", *on(data, "osie", "freeview"), "--set", "input.size=640x480", *short)
    yield plain("HAT training at 640×480, a state", ran, each_sample(ran))
    ran = zoo("train", "tdsal", *on(data, "albayrak", "saliency"), "--backbone", "dinov2", *short)
    yield plain("TDSal training on DINOv2, a pair, cache cold", ran, each_sample(ran))
    many = inputs.folder(photos, 200)
    large = inputs.large(one)
    tenfold = inputs.tenfold(data / "osie")
    on_device = {
        "`zoo predict glance`, one photograph": ("predict glance --task 'count the people'", one),
        "`zoo predict glance`, a new prompt": ("predict glance --task 'who is here'", one),
        "`zoo predict glance`, 200 photographs": ("predict glance", many),
        "`zoo predict glance`, 24 megapixels": ("predict glance", large),
        "`zoo eval glance` on OSIE, with `ss`": (
            "eval glance --branch freeview --data",
            data / "osie",
        ),
        "`zoo eval` of TDSal on Albayrak": ("eval maps --data", data / "albayrak"),
        "`zoo train tdsal`, one step": ("train tdsal --set backbone.weights=none --max-steps", 1),
    }
    for work, (words, last) in on_device.items():
        yield plain(work, zoo(*shlex.split(words), last, *flags))
    yield plain("`zoo data check`, ten times OSIE's fixations", zoo("data", "check", tenfold))
    converted = zoo(
        "data", "convert", "tenfold/fixations.csv", "--images", photos, "-o", "converted"
    )
    yield plain("`zoo data convert`, the same table", converted)
    for words in ("plugins", "build tdsal", "flops hat --split all"):
        yield plain(f"`zoo {words}`", zoo(*words.split()))
    yield plain("`zoo import`", zoo("import", "hat_search.pt", "-o", "imported"))
    yield plain("`zoo publish` of HAT", zoo("publish", "searcher", "-o", "published"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--targets", action="store_true", help="only the rows that have targets")
    options = parser.parse_args()
    data = options.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["ZOO_CACHE"] = str(Path(scratch, "cache"))
        for cases in (targets,) if options.targets else (targets, others):
            for line in cases(data, options.device):
                print(line, flush=True)


if __name__ == "__main__":
    main()
