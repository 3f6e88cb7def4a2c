"""Run by test_distributed.py in two processes: SETTINGS_JSON FREEVIEW SEARCH."""

import atexit
import dataclasses
import json
import sys
from pathlib import Path

import torch

import zoo
from zoo.data.sources import open_dataset
from zoo.io.tensors import fingerprint
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes, join
from zoo.training import running
from zoo.training.batches import Batches
from zoo.training.optimizer import add_up_gradients
from zoo.training.step import backward, load_batches

settings, data = json.loads(sys.argv[1]), {"freeview": sys.argv[2], "search": sys.argv[3]}


@atexit.register  # Before `join`, so that it runs after the group is closed.
def write_report():
    report["threads"] = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    Path(f"report{processes.rank}.json").write_text(json.dumps(report))


processes, compute = join("cpu", "fp32")
report = {"size": processes.size, "weights": [], "writes": 0}

torch.manual_seed(0)
model = zoo.build("hat", settings=settings).only(["freeview"])
batches = Batches(model, "freeview", {"scenes": open_dataset(data["freeview"]).cases}, [0])
first, second = batches.groups(0)
groups = [
    first,
    dataclasses.replace(second, samples=[s for s in second.samples if s.target is None]),
]
parameters, gradients = [p for p in model.parameters() if p.requires_grad], []
for each in (processes, Processes()):
    model.zero_grad()
    source = FeatureSource(model, "freeview", compute)
    backward(source, load_batches(source, groups, batches.output_weights, each))
    add_up_gradients(parameters, each)
    gradients.append(torch.cat([p.grad.flatten() for p in parameters]))
report["stop_states"] = len(groups[1].samples)
report["gradient_error"] = float((gradients[0] - gradients[1]).norm() / gradients[1].norm())


def count_writes(event, arguments):
    report["writes"] += (
        event == "os.rename" and Path("run").resolve() in Path(arguments[1]).resolve().parents
    )


class Watched(running.Trainer):
    def train(self, job, restored):
        training = super().train(job, restored)
        report["weights"].append(fingerprint(self.model.state_dict()))
        return training


sys.addaudithook(count_writes)
running.Trainer = Watched
zoo.train(
    "hat",
    data,
    out="run",
    split="es_2_4",
    max_steps=3,
    settings=settings,
    device="cpu",
    precision="fp32",
)
