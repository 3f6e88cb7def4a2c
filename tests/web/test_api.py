"""The server's answers, limits and refusals, with no browser."""

import io
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from helpers import TASK, picture, refusal
from zoo.io.transfers import DownloadDeclined, Transfer, watching
from zoo.io.weights import hub_file
from zoo.runtime.compute import Compute
from zoo_cli.web.api import Api
from zoo_cli.web.cache import Cache
from zoo_cli.web.models import Models
from zoo_cli.web.queries import RegionsQuery

BOX = {"name": "box", "x": 10, "y": 10, "width": 60, "height": 40}


def encoded(image, form="PNG"):
    image.save(buffer := io.BytesIO(), form)
    return buffer.getvalue()


def noise(seed, size=(320, 240)):
    pixels = np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8)
    return encoded(Image.fromarray(pixels), "BMP")


def send(client, content):
    return client.post("/api/pictures", content=content).raise_for_status().json()["id"]


def table_query(key, box=BOX, **asked):
    return {"versions": [{"picture": key, "regions": [box]}], **asked}


def test_eight_clients_at_once_each_get_their_own_answers(client, model):
    images = [picture(f"{n}.png", (80 + 20 * n, 60 + 10 * n), seed=n) for n in range(8)]
    conditions = [{"seconds": 0.5}, {"seconds": 1}, {"branch": "search", "task": TASK}, {}] * 2

    def ask(image, asked):
        query = table_query(send(client, image.read_bytes()), **asked)
        return client.post("/api/table", json=query).json()["regions"][0]

    with ThreadPoolExecutor(8) as clients:
        answers = pd.DataFrame(clients.map(ask, images, conditions))
    expected = pd.concat(
        model.regions(image, {"box": (10, 10, 60, 40)}, **asked)
        for image, asked in zip(images, conditions, strict=True)
    )
    assert not answers.duplicated(["share", "seen"]).any()
    np.testing.assert_allclose(answers.share, expected.share, atol=0.001)
    np.testing.assert_allclose(answers.seen, expected.seen, atol=0.005)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_over_500_uploads_and_none_is_on_disk(client, server):
    def megabytes_after(seeds):
        for seed in seeds:
            key = send(client, noise(seed))
            if seed % 5 == 0:
                query = {"picture": key, "branch": "saliency", "task": TASK}
                client.post("/api/view", json=query).raise_for_status()
        return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    full, end = megabytes_after(range(100)), megabytes_after(range(100, 500))
    assert end - full < 15  # Keeping the last 400 would take 130 MB.
    assert [file for file in server.folder.rglob("*") if file.is_file()] == []


def test_a_moved_region_and_a_shorter_time_do_not_simulate_again(run, monkeypatch):
    api = Api(Models([run], Compute.choose("cpu", "fp32")))
    runner, calls = api.models.first.open().predictor.runner, []
    simulations = runner.simulations
    monkeypatch.setattr(runner, "simulations", lambda *a: calls.append(a) or simulations(*a))
    key = api.uploads.add(noise(0)).id
    queries = table_query(key), table_query(key, BOX | {"x": 200}), table_query(key, seconds=0.5)
    seen = {api.table(RegionsQuery(**query))["regions"][0]["seen"] for query in queries}
    assert len(seen) == 3 and len(calls) == 1


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (lambda: b"", 400, "not an image of a known format"),
        (lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>", 400, "as a PNG or a JPEG"),
        (lambda: encoded(Image.effect_noise((99, 99), 50))[:999], 400, "not a readable image"),
        (lambda: encoded(Image.new("1", (11_000, 10_000))), 400, "limit of 100 megapixels"),
        (lambda: encoded(Image.new("RGB", (8, 8)), "EPS"), 400, "EPS is not read"),
        (lambda: bytes(50_000_001), 413, "limit of 50 MB"),
        (lambda: iter([bytes(1_000_000)] * 51), 413, "limit of 50 MB"),
    ],
    ids=["empty", "svg", "cut", "pixels", "eps", "bytes", "chunks"],
)
def test_a_bad_upload_is_refused_and_the_server_goes_on(client, content, status, words):
    reply = client.post("/api/pictures", content=content())
    assert reply.status_code == status and words in reply.json()["error"]
    query = {"picture": send(client, noise(0)), "branch": "saliency", "task": TASK}
    assert client.post("/api/view", json=query).json()["task"] == TASK


def test_a_hurried_view_has_the_first_viewers_until_all_are_at_hand(client):
    query = {"picture": send(client, noise(1000))}
    first, whole, again = (
        client.post("/api/view", json=query | {"hurry": hurry}).json()
        for hurry in (True, False, True)
    )
    assert (first["viewers"], whole["viewers"]) == (16, 100) and again == whole


def test_the_preview_is_upright_as_the_model_sees_it(client):
    image, turned = Image.open(picture("photo.png", (80, 40))), Image.Exif()
    turned[0x0112] = 6
    image.save("turned.jpg", exif=turned)
    sent = client.post("/api/pictures", content=Path("turned.jpg").read_bytes()).json()
    preview = Image.open(io.BytesIO(client.get(f"/api/pictures/{sent['id']}").content))
    assert preview.size == (sent["width"], sent["height"]) == (40, 80)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seconds": 99}, "Ask for 0.3 to"),
        ({"seconds": 0}, "Ask for 0.3 to"),
        ({"seconds": 1, "branch": "search", "task": TASK}, "has no durations"),
        ({"branch": "freevew"}, "Did you mean 'freeview'"),
        ({"viewport": "wide"}, "WIDTHxHEIGHT"),
        ({"secs": 1}, "Unknown option 'secs'"),
        ({"box": BOX | {"x": 999}}, "lies off the image"),
        ({"box": BOX | {"name": " "}}, "regions.0.name"),
        ({"task": "x" * 2_000_000}, "limit of 1 MB"),
    ],
)
def test_a_bad_query_is_told_why(client, changes, words):
    reply = client.post("/api/table", json=table_query(send(client, noise(0)), **changes))
    assert reply.is_client_error and words in reply.json()["error"]


def test_only_the_pages_own_address_is_answered(client, server):
    assert server.url.startswith("http://127.0.0.1:")
    for headers in (
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert client.get("/", headers=headers).status_code == 403
        assert client.post("/api/pictures", content=noise(0), headers=headers).status_code == 403
    reply = client.get("/", headers={"Host": "localhost:9", "Origin": "http://localhost:9"})
    assert reply.is_success and "default-src 'none'" in reply.headers["Content-Security-Policy"]


def test_no_path_that_a_request_names_is_read(client, server, run, photo):
    assert server.models[0] == run and "glance" in server.models
    assert "Unknown model" in client.post("/api/model", json={"model": f"{run}/last"}).text
    assert client.post("/api/view", json={"picture": str(photo)}).json()["code"] == "gone"
    assert {client.get(path).status_code for path in ("/..%2Fapp.py", "/app.py", "/docs")} == {404}


def test_the_command_refuses_a_busy_port_and_an_unknown_checkpoint():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Name another with --port" in refusal("serve", "--port", taken.getsockname()[1])
    assert "is not a run" in refusal("serve", "nowhere", "--port", 0)


def test_the_cache_forgets_the_least_recently_used():
    cache = Cache(limit=10)
    cache.put("a", 1, 4), cache.put("b", 2, 4), cache.get("a")
    cache.put("c", 3, 4), cache.put("too large", 4, 11)
    assert [cache.get(key) for key in ("a", "b", "c", "too large")] == [1, None, 3, None]


def test_a_download_from_the_hub_can_be_declined(monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("began"))
    with pytest.raises(DownloadDeclined, match="lab/large"), watching(Transfer(allowed=False)):
        hub_file("lab/large")
