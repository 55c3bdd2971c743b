"""Downloads, from a loopback stand-in for the hub and once from the hub itself."""

import hashlib
import json
import os
import random
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from safetensors import safe_open
from support.files import read_all
from support.program import FOVEA

CONTENT = random.Random(0).randbytes(200_060)
DIGEST = hashlib.sha256(CONTENT).hexdigest()
COMMIT = "c0" * 20


class Handler(BaseHTTPRequestHandler):
    """The model's name says how the server misbehaves."""

    def log_message(self, *arguments):
        pass

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def refusal(self, model):
        if not self.server.storage:
            return 403 if model == "expired" else None
        if model == "metered" and self.command == "GET":
            return 403
        return 401 if model == "gated" else None

    def do_HEAD(self):
        model = urlsplit(self.path).path.split("/")[2]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((self.command, model, start, self.headers["Authorization"]))
        is_stranger = self.headers["Authorization"] != "Bearer made-up"
        if is_stranger and (status := self.refusal(model)):
            self.reply(status, {})
        elif model == "renamed":
            self.reply(307, {"Location": self.path.replace("renamed", "plain")})
        elif model in ("moved", "abroad"):
            server = self.server.storage if model == "abroad" else self.server
            self.reply(301, {"Location": server.url + self.path.replace(model, "gated")})
        elif model == "circular":
            self.reply(302, {"Location": self.path})
        elif model == "closed":
            self.reply(429, {"Retry-After": 7200})
        elif model == "limited" and self.is_too_early():
            self.reply(429, {"Retry-After": 1})
        elif model == "dropped" and len(tokens(self.server, model)) == 1:
            self.close_connection = True
        elif model == "absent":
            self.reply(404, {})
        elif self.server.storage:
            etag = "../../escape" if model == "odd" else f'"{DIGEST}"'
            about = {"X-Repo-Commit": COMMIT, "X-Linked-Etag": etag, "X-Linked-Size": len(CONTENT)}
            self.reply(302, {"Location": self.server.storage.url + self.path, **about})
        else:
            self.send_content(model, start)

    do_GET = do_HEAD

    def is_too_early(self):
        self.server.opens_at = self.server.opens_at or time.monotonic() + 0.9
        return time.monotonic() < self.server.opens_at

    def send_content(self, model, start):
        first = sum(request[1] == model for request in self.server.requests) == 1
        start = 0 if model in ("rangeless", "shared") else start
        body = CONTENT[start:][::-1] if model == "corrupt" else CONTENT[start:]
        if model == "shared":
            self.reply(200, {"Content-Length": len(body)}, body[:70_000])
            self.server.halfway.wait(30)
            self.wfile.write(body[70_000:])
        elif model == "busy" and first:
            self.reply(503, {}, b"try later")
        elif model == "flaky" or (model == "rangeless" and first):
            self.reply(206 if start else 200, {"Content-Length": len(body)}, body[:70_000])
        else:
            self.reply(206 if start else 200, {}, body)


def start_server(storage=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.storage = [], storage
    server.opens_at, server.halfway = None, threading.Barrier(2)
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return server


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = start_server(storage=start_server())
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_ENDPOINT", server.url + "/")
    yield server
    for each in (server, server.storage):
        each.shutdown()
        each.server_close()


def starts(hub, model):
    return [start for _, name, start, _ in hub.storage.requests if name == model]


def test_the_usual_cache_is_filled_and_then_serves_offline(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    (answer,) = read_all("hub", "lab/plain")
    folder = tmp_path / "hub/models--lab--plain"
    path = folder / "snapshots" / COMMIT / "model.safetensors"
    assert answer == {"path": str(path)} and path.read_bytes() == CONTENT
    assert path.readlink() == Path("../../blobs") / DIGEST
    assert (folder / "refs/main").read_text() == COMMIT
    assert {request[3] for request in hub.requests + hub.storage.requests} == {None}

    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    again, other = read_all("hub", "lab/plain", "lab/other")
    assert again == answer and not hub.requests
    assert f"{hub.url}/lab/other/resolve/main/model.safetensors" in other["error"]
    assert "--init model.safetensors" in other["error"]


def tokens(server, model):
    return [token for _, name, _, token in server.requests if name == model]


def test_the_token_goes_only_to_a_hub_that_asks(hub, tmp_path):
    (refused,) = read_all("hub", "lab/gated")
    assert "401 (check HF_TOKEN)" in refused["error"] and tokens(hub, "gated") == [None]

    hub.requests.clear()
    (tmp_path / "token").write_text("made-up\n")
    gated, metered, expired = read_all("hub", "lab/gated", "lab/metered", "lab/expired")
    assert Path(gated["path"]).read_bytes() == Path(metered["path"]).read_bytes() == CONTENT
    assert tokens(hub, "gated") == [None, "Bearer made-up"] * 2
    assert tokens(hub, "metered") == [None, None, "Bearer made-up"]
    assert "403" in expired["error"] and set(tokens(hub, "expired")) == {None}
    assert {request[3] for request in hub.storage.requests} == {None}


def test_no_proxy_sees_the_token(hub, monkeypatch):
    proxy = start_server(storage=hub.storage)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("HF_TOKEN", "made-up")
    (answer,) = read_all("hub", "lab/gated")
    proxy.shutdown()
    proxy.server_close()
    assert Path(answer["path"]).read_bytes() == CONTENT
    assert set(tokens(proxy, "gated")) == {None}
    assert set(tokens(hub, "gated")) == {"Bearer made-up"}


def test_broken_downloads_are_continued(hub, tmp_path):
    for model, left in {"killed": CONTENT[:1234], "spoilt": bytes(1234)}.items():
        blobs = tmp_path / f"hub/models--lab--{model}/blobs"
        blobs.mkdir(parents=True)
        (blobs / f"{DIGEST}.incomplete").write_bytes(left)
    models = ["flaky", "rangeless", "busy", "renamed", "killed", "spoilt"]
    for answer in read_all("hub", *(f"lab/{model}" for model in models)):
        assert Path(answer["path"]).read_bytes() == CONTENT
    assert starts(hub, "flaky") == [0, 70_000, 140_000]
    assert starts(hub, "killed") == [1234]
    assert starts(hub, "spoilt") == [1234, 0]


def test_a_redirect_is_followed_only_on_the_hubs_own_host(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    moved, abroad, circular = read_all("hub", "lab/moved", "lab/abroad", "lab/circular")
    assert Path(moved["path"]).read_bytes() == CONTENT
    assert "not the hub's" in abroad["error"] and "without end" in circular["error"]
    assert {request[3] for request in hub.storage.requests} == {None}


def test_an_expired_token_does_not_block_public_weights(hub, tmp_path):
    (tmp_path / "token").write_text("expired")
    plain, gated = read_all("hub", "lab/plain", "lab/gated")
    assert Path(plain["path"]).read_bytes() == CONTENT and set(tokens(hub, "plain")) == {None}
    assert "401" in gated["error"]


def test_older_variables_count_too(hub, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("expired")
    monkeypatch.setenv("HUGGING_FACE_HUB_TOKEN", "made-up")
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    assert "HF_HUB_DISABLE_IMPLICIT_TOKEN" in read_all("hub", "lab/gated")[0]["error"]
    monkeypatch.delenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")
    monkeypatch.setenv("TRANSFORMERS_OFFLINE", "yes")
    assert "TRANSFORMERS_OFFLINE is set" in read_all("hub", "lab/gated")[0]["error"]
    assert tokens(hub, "gated") == [None]
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    assert Path(read_all("hub", "lab/gated")[0]["path"]).read_bytes() == CONTENT


def download(*models):
    line = [FOVEA.resolve().with_name("files_probe"), "hub", *models]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_busy_hub_is_waited_for_as_long_as_it_asks(hub):
    output, errors = download("lab/limited", "lab/dropped", "lab/flaky", "lab/closed").communicate()
    *answers, closed = map(json.loads, output.splitlines())
    assert [Path(answer["path"]).read_bytes() for answer in answers] == [CONTENT] * 3
    assert starts(hub, "limited") == [0, 0] and len(tokens(hub, "limited")) == 4
    assert "429; trying again in 1" in errors and "140000 of 200060 bytes are kept" in errors
    assert "asks to wait 2 h" in closed["error"]


def test_two_jobs_share_a_cache_without_locks(hub, tmp_path):
    # A folder cannot be opened as a lock. The storage holds both jobs until each has a part.
    (tmp_path / f"hub/.locks/models--lab--shared/{DIGEST}.lock").mkdir(parents=True)
    for job in [download("lab/shared"), download("lab/shared")]:
        output, errors = job.communicate(timeout=60)
        assert job.returncode == 0, errors
        assert Path(json.loads(output)["path"]).read_bytes() == CONTENT
    assert len(starts(hub, "shared")) == 2 and not list(tmp_path.rglob("*.incomplete"))


def test_wrong_answers_leave_nothing_in_the_cache(hub, tmp_path):
    corrupt, absent, odd = read_all("hub", "lab/corrupt", "lab/absent", "lab/odd")
    assert "size and hash" in corrupt["error"]
    assert "404" in absent["error"] and "--init" in absent["error"]
    assert "not the hub's" in odd["error"]
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".lock"}


def test_resnet18_comes_from_the_real_hub(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "30")
    (answer,) = read_all("hub", "timm/resnet18.a1_in1k")
    if "error" in answer and "hash" not in answer["error"]:
        pytest.skip(f"the hub cannot be reached: {answer['error']}")
    path = Path(answer["path"])
    assert hashlib.sha256(path.read_bytes()).hexdigest() == path.resolve().name
    with safe_open(path, "numpy") as file:
        assert file.get_tensor("fc.weight").shape == (1000, 512)
