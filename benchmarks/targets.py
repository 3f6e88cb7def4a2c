"""The cases that have a target against the yardstick."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from running import HERE, Ran, calls, duration, each_sample, on, python, searcher, zoo

PRECISION = "from zoo.runtime.compute import Compute; print(Compute.choose({!r}).dtype)"


def row(share: float, work: str, seconds: float, ran: Ran, yardstick: float, target: float) -> str:
    """`share` of the `target` holds on this device."""
    ratio, target = yardstick / seconds, share * target
    verdict = f"{target:g}×" + ("" if ratio >= target else ", missed")
    cells = (duration(yardstick), duration(seconds), f"{ratio:.3g}×", verdict)
    return f"| {work} | {' | '.join(cells)} | {ran.gigabytes:.1f} GB |"


def targets(data: Path, device: str) -> Iterator[str]:
    flags, photos = ("--json", "--device", device), data / "osie" / "stimuli"
    yield "| Work | Yardstick | Zoo | Ratio | Target | Peak memory |\n|---|---|---|---|---|---|"
    has_bfloat16 = "bfloat16" in python("-c", PRECISION.format(device)).output
    against = partial(row, 1 if has_bfloat16 else 0.5)
    searcher()
    hat = python(HERE / "yardstick.py", "hat", "--device", device).output
    ran = calls("greedy", "searcher", photos, device)
    yield against("HAT, one greedy search scanpath", ran.output["first"], ran, hat["single"], 3)
    ran = calls("sampled", "searcher", photos, device)
    work = "HAT, 100 sampled search scanpaths"
    yield against(work, ran.output["first"], ran, 100 * hat["single"], 45)
    short = ("--max-steps", 20, "--set", "train.validation_images=1", *flags)
    ran = zoo("train", "hat", *on(data, "osie", "freeview"), "-o", "free", *short)
    yield against("HAT training, a state", each_sample(ran), ran, hat["train"], 40)
    second = ("train", "hat", *on(data, "interiors", "search"), "--init", "free", *short)
    zoo(*second)  # This fills the cache.
    ran = zoo(*second)
    work = "HAT stage two under `ls`, a state, cache warm"
    yield against(work, each_sample(ran), ran, hat["forward"], 55)
    ran = zoo("eval", "free", "--data", data / "osie", "--metrics", "cig,cnss,cauc", *flags)
    work = "HAT cIG, cNSS and cAUC on OSIE, a state, start-up included"
    yield against(work, ran.seconds / ran.output["samples"]["cig"], ran, hat["forward"], 130)

    tdsal = python(HERE / "yardstick.py", "tdsal", "--device", device).output
    offline = ("--set", "backbone.weights=none", "--epochs", 1, *flags)
    ran = zoo("train", "tdsal", *on(data, "albayrak", "saliency"), "-o", "maps", *offline)
    work = "TDSal training with augmentation, a pair, first epoch"
    yield against(work, each_sample(ran), ran, tdsal["train"], 4)
    ran = calls("map", "maps", data / "albayrak" / "stimuli", device)
    yield against("TDSal, one map", ran.output["first"], ran, tdsal["single"], 2.5)
    for words in (["--help"], ["list"]):
        runs = [zoo(*words) for _ in range(7)]
        seconds = statistics.median(each.seconds for each in runs)
        verdict = "under 0.4 s" + ("" if seconds < 0.4 else ", missed")
        memory = f"{runs[0].gigabytes:.2f} GB"
        yield f"| `zoo {words[0]}` | | {duration(seconds)} | | {verdict} | {memory} |"
