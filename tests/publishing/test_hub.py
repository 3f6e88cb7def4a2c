"""Publishing to the hub and loading from it, against a stand-in on this machine."""

import base64
import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

import zoo
from helpers import TASK, cli, refusal, serving

COMMIT = "a" * 40


@dataclass
class Repository:
    """The one repository, lab/model."""

    private: bool | None = None  # None while it does not exist.
    private_by_default: bool = False
    obeys: bool = True  # Whether its settings can be changed.
    full: bool = False
    files: dict = field(default_factory=dict)
    was_public_with_files: bool = False


class Hub(BaseHTTPRequestHandler):
    """As much of the hub's protocol as publishing and loading use."""

    repository = Repository()

    def answer(self, content, status=200):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", f'"{len(body)}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def asked_privacy(self, default):
        request = json.loads(self.body())
        if "visibility" in request:
            return request["visibility"] == "private"
        return request.get("private", default)

    def do_POST(self):
        repository, url = self.repository, f"http://{self.headers['Host']}/lab/model"
        if "create" in self.path:
            private = self.asked_privacy(repository.private_by_default)
            if repository.private is not None:
                return self.answer({"url": url}, 409)
            repository.private = private
            return self.answer({"url": url})
        body = self.body()
        if "/preupload/" in self.path:
            regular = {"uploadMode": "regular", "shouldIgnore": False}
            return self.answer({"files": [file | regular for file in json.loads(body)["files"]]})
        if "/commit/" not in self.path:
            return self.answer({})
        if repository.full:
            return self.answer({"error": "over the quota"}, 403)
        sent = [
            line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"
        ]
        repository.files |= {file["path"]: base64.b64decode(file["content"]) for file in sent}
        repository.was_public_with_files |= not repository.private
        return self.answer({"commitUrl": f"{url}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_PUT(self):
        private = self.asked_privacy(self.repository.private)
        if self.repository.obeys:
            self.repository.private = private
        self.answer({})

    def do_DELETE(self):
        self.body()
        self.repository.private = None
        self.answer({})

    def do_GET(self):
        if self.path.startswith("/api/models/"):
            return self.answer({"id": "lab/model", "private": self.repository.private})
        name, files = self.path.rpartition("/")[2], self.repository.files
        return self.answer(files.get(name, b""), 200 if name in files else 404)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def repository(monkeypatch):
    monkeypatch.setattr(Hub, "repository", Repository())
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    with serving(Hub) as address:
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(Path("hub").resolve()),
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        assert huggingface_hub.HfApi().endpoint == address
        assert huggingface_hub.hf_hub_url("lab/model", "x").startswith(address)
        yield Hub.repository


def test_publishing_to_the_hub_and_loading_from_it(repository, map_run, photo):
    name = zoo.publish(map_run, hub="lab/model")
    assert set(repository.files) == {"README.md", "config.json", "model.safetensors"}
    densities = [zoo.load(each).predict(photo, TASK).density for each in (name, map_run)]
    np.testing.assert_allclose(*densities, rtol=1e-4)
    assert "--overwrite" in refusal("publish", map_run, "--hub", "lab/model")
    assert repository.private is False


@pytest.mark.parametrize(
    ("before", "default", "options"),
    [
        (None, False, ["--private"]),
        (None, True, []),
        (False, False, ["--private", "--overwrite"]),
        (True, False, ["--overwrite"]),
    ],
)
def test_what_should_be_private_is_never_public(repository, map_run, before, default, options):
    repository.private, repository.private_by_default = before, default
    cli("publish", map_run, "--hub", "lab/model", *options)
    assert repository.files and repository.private and not repository.was_public_with_files


def test_nothing_goes_to_a_repository_that_stays_public(repository, map_run):
    repository.private, repository.obeys = False, False
    message = refusal("publish", map_run, "--hub", "lab/model", "--private", "--overwrite")
    assert "is public" in message and not repository.files


@pytest.mark.parametrize(("name", "message"), [("model", "OWNER/NAME"), ("lab/model", "403")])
def test_a_failure_leaves_no_empty_repository(repository, map_run, name, message):
    repository.full = True
    assert message in refusal("publish", map_run, "--hub", name)
    assert repository.private is None


def test_a_failed_upload_deletes_no_repository_that_was_there(repository, map_run):
    repository.private, repository.full = True, True
    refusal("publish", map_run, "--hub", "lab/model", "--overwrite")
    assert repository.private
