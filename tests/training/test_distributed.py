"""Two CPU processes under torchrun."""

import json
import shlex
from pathlib import Path

import pytest

from helpers import TESTS, TINY_HAT, document, python
from zoo_plugins.readers.generated import write_scenes


def torchrun(*words):
    local = (
        *shlex.split("--rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"),
    )
    return python(
        *shlex.split("-m torch.distributed.run"),
        *local,
        *shlex.split("--nproc-per-node 2"),
        *words,
        GLOO_SOCKET_IFNAME="lo",
    )


def test_two_processes_train_as_one(scenes):
    torchrun(
        TESTS / "training" / "torchrun_worker.py",
        json.dumps(TINY_HAT),
        scenes["freeview"],
        scenes["search"],
    )
    first, second = (json.loads(Path(f"report{rank}.json").read_text()) for rank in range(2))
    assert first["size"] == 2
    assert len(set(first["weights"])) == 2
    assert first["weights"] == second["weights"]
    assert second["stop_states"] > 0
    assert max(first["gradient_error"], second["gradient_error"]) < 1e-5
    assert first["writes"] > 0 == second["writes"]
    assert not [name for name in first["threads"] + second["threads"] if "gloo" in name]


def test_two_processes_count_each_sample_once(hat_run):
    write_scenes(Path("more"), free=False, scenes=15)
    Path("three.csv").write_text(
        "image,part\n" + "".join(f"scene{n:03}.png,test\n" for n in (12, 13, 14))
    )
    words = [
        "eval",
        hat_run,
        "--data",
        "more",
        *shlex.split("--partition three.csv --device cpu --precision fp32"),
    ]
    together = json.loads(torchrun("-m", "zoo_cli", *words, "--json").stdout)
    alone = document(*words)
    assert together["images"] == 3
    assert together["samples"] == alone["samples"]
    for row, metrics in alone["scores"].items():
        for metric, interval in metrics.items():
            assert together["scores"][row][metric] == pytest.approx(interval, abs=1e-4)
