"""Median seconds of the page's jobs, over HTTP, on new 1920x1080 screenshots: serving.py [CKPT]

`screenshot` runs from the upload to the picture and its heatmap, and `task` is the change to
another task, in each branch. As on the page, a simulated heatmap is first of a few viewers, and
`all viewers` is the further wait for the rest. Drawing in the browser is not counted.
"""

import io
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import httpx
import numpy as np
from PIL import Image

WARM_UP, RUNS = 2, 9


def screenshot(seed: int) -> bytes:
    """The example page, with grain in place of its drawing, as costly to decode as a photograph."""
    with (files("zoo_cli.web") / "static" / "example-a.png").open("rb") as file:
        page = Image.open(file).resize((1920, 1080))
    grain = np.random.default_rng(seed).integers(0, 256, (100, 100, 3), np.uint8)
    page.paste(Image.fromarray(grain).resize((800, 800)), (1010, 165))
    page.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


@contextmanager
def served(checkpoint: str) -> Iterator[httpx.Client]:
    command = [sys.executable, "-m", "zoo_cli", "serve", checkpoint, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            lines = []
            for line in process.stdout:
                lines.append(line)
                if line.rstrip() == "}":
                    break
            url = json.loads("".join(lines))["url"]
            with httpx.Client(base_url=f"{url}api/", timeout=300, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


def session(client: httpx.Client, model: dict[str, Any], content: bytes) -> Iterator[str]:
    """Does each job on one picture, and yields its name when it is done."""

    def post(path: str, **query: Any) -> Any:
        return client.post(path, json=query).raise_for_status().json()

    def viewed(job: str, **query: Any) -> Iterator[str]:
        simulated = post("view", **query, hurry=True)["viewers"]
        yield job
        if simulated:
            post("view", **query)
            yield f"{job}, all viewers"

    key = client.post("pictures", content=content).raise_for_status().json()["id"]
    client.get(f"pictures/{key}").raise_for_status()
    first = next(each for each in model["branches"] if each["name"] == model["first_branch"])
    usual = {"branch": first["name"], "task": first["tasks"][0]}
    yield from viewed("screenshot", picture=key, **usual)
    for branch in model["branches"]:
        for task in branch["tasks"][1:2] if branch is first else branch["tasks"][:1]:
            name = branch["name"]
            yield from viewed(f"task, {name}", picture=key, branch=name, task=task)
    for job, x in (("first region", 100), ("moved region", 140)):
        box = {"name": "headline", "x": x, "y": 280, "width": 780, "height": 250}
        post("table", versions=[{"picture": key, "regions": [box]}], **usual)
        yield job
    if first["seconds"]:
        post("view", picture=key, seconds=first["seconds"] / 2, **usual)
        yield "shorter time"


def main(checkpoint: str = "glance") -> None:
    times = defaultdict(list)
    with served(checkpoint) as client:
        model = client.post("model", json={"model": checkpoint}).raise_for_status().json()
        for content in map(screenshot, range(WARM_UP + RUNS)):
            began = time.perf_counter()
            for job in session(client, model, content):
                times[job].append(time.perf_counter() - began)
                began = time.perf_counter()
    print(json.dumps({job: statistics.median(each[WARM_UP:]) for job, each in times.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
