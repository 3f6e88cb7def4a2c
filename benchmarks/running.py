"""Running one case of the benchmark in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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


def searcher() -> None:
    """A HAT of that name whose weights never stop, so that a scanpath has all six fixations."""
    if not Path("searcher").exists():
        python(ROOT / "tests" / "oracle" / "synthesize.py", "search", ".")
        zoo("import", "hat_search.pt", "-o", "searcher")
