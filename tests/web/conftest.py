"""One `zoo serve` process and one browser for all the page's tests."""

import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import httpx
import pytest

import zoo
from helpers import serving, small

# A registered model that must be downloaded. Its file stands for the run that the plugin names.
PLUGIN = """
import zoo

def pointer(file):
    from zoo.checkpoints.locate import open_checkpoint
    return open_checkpoint({run!r})

@zoo.hookimpl
def zoo_register(registry):
    entry = dict(url={url!r}, summary="A far model.", answers="To find a thing", download_mb=4)
    registry.add("weights", "faraway", entry)
    registry.add("importer", "pointer", pointer)
"""
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@dataclass
class Remote:
    """Sends half of 4 MB, and the rest once `finish` is set."""

    url: str = ""
    requests: int = 0
    finish: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Running:
    url: str
    pid: int
    models: list[str]
    folder: Path  # Its working folder, and where it would put temporary files.


@pytest.fixture(scope="session")
def run(scenes, tmp_path_factory):
    """`freeview` has durations, `search` has history alone, and `saliency` reads text."""
    settings = small(backbone="dinov2", fusion="trail") | {
        "freeview.durations": True,
        "search.durations": False,
        "freeview.train.lr": 0.01,
    }
    data = {**scenes, "saliency": scenes["search"]}
    out = tmp_path_factory.mktemp("served")
    return str(zoo.train("glance", data, out=out, max_steps=12, settings=settings).run)


@pytest.fixture(scope="session")
def model(run):
    return zoo.load(run, "cpu", "fp32")


@pytest.fixture(scope="session")
def remote():
    remote, half = Remote(), bytes(2_000_000)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            remote.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(2 * len(half)))
            self.end_headers()
            self.wfile.write(half)
            remote.finish.wait(120)
            self.wfile.write(half)

        def log_message(self, *_):
            pass

    with serving(Handler) as address:
        remote.url = f"{address}/faraway.bin"
        yield remote
        remote.finish.set()


def install_plugin(site, run, url):
    (site / "faraway.py").write_text(PLUGIN.format(run=run, url=url))
    (info := site / "faraway-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: faraway\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[zoo]\nfaraway = faraway\n")


@pytest.fixture(scope="session")
def server(run, map_run, remote, tmp_path_factory):
    site, folder = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("serving")
    install_plugin(site, run, remote.url)
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "TMPDIR": str(folder)}
    words = ["serve", run, map_run, "--port", "0", "--device", "cpu", "--precision", "fp32"]
    command = [sys.executable, "-m", "zoo_cli", *words, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder, env=environment) as process:
        try:
            lines = []
            for line in process.stdout:
                lines.append(line)
                if line.rstrip() == b"}":
                    break
            said = json.loads(b"".join(lines))
            yield Running(said["url"], process.pid, said["models"], folder)
        finally:
            process.kill()


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=60_000)
        yield driver.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser, server):
    """The page as it opens. No script may fail, break the policy, or reach another address."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []

    def check_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def check_request(request):
        if not request.url.startswith((server.url, "data:", "blob:")):
            faults.append(request.url)

    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("console", check_console)
    page.on("request", check_request)
    page.goto(server.url)
    page.wait_for_selector("main[data-state=idle]")
    yield page
    page.close()
    assert faults == []
