"""Downloading, against a conda channel on loopback that serves two tiny packages."""

import hashlib
import io
import json
import os
import signal
import socket
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.db.embedded import conda, download
from pgrecall.db.embedded.server import EmbeddedServer
from pgrecall.errors import DownloadFailed


def package(name, version, path):
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    content = version.encode()
    entry = {"_path": path, "path_type": "hardlink", "size_in_bytes": len(content)}
    members = {
        "info/index.json": json.dumps(index).encode(),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": [entry]}).encode(),
        path: content,
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for member, data in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    data = buffer.getvalue()
    return f"{name}-{version}-0.tar.bz2", data, index | {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


class Channel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        packages = [
            package("postgresql", "18.1", "bin/postgres"),
            package("postgresql", "17.5", "bin/postgres"),
            package("pgvector", "0.8.1", "lib/vector.so"),
        ]
        self.files = {f"/noarch/{name}": data for name, data, _ in packages}
        index = {"info": {"subdir": "noarch"}, "packages": {name: record for name, _, record in packages}}
        self.files["/noarch/repodata.json"] = json.dumps(index).encode()
        self.fetched = []
        self.on_package = lambda: None


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200 if self.path in self.server.files else 404)
        self.send_header("Content-Length", str(len(self.server.files.get(self.path, b""))))
        self.end_headers()

    def do_GET(self):
        if self.path.endswith(".tar.bz2"):
            self.server.fetched.append(self.path)
            self.server.on_package()
        self.do_HEAD()
        self.wfile.write(self.server.files.get(self.path, b""))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def channel(monkeypatch):
    with Channel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "CHANNEL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(conda, "RETRIES", 0)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


class Recorder(Progress):
    total, done = None, 0

    def stage(self, label, total=None, unit=""):
        if unit == "bytes":
            self.total = total

    def advance(self, amount=1):
        self.done += amount


def failure(tmp_path):
    with pytest.raises(DownloadFailed) as caught:
        EmbeddedServer(Settings(tmp_path / "data", tmp_path / "cache")).start()
    message = str(caught.value)
    assert "\n" not in message
    assert "PGRECALL_POSTGRES_BIN" in message
    assert "PGRECALL_DATABASE_URL" in message
    return message


def test_progress_counts_every_byte(channel, tmp_path):
    progress = Recorder()
    download.ensure(tmp_path, 18, progress)
    assert progress.done == progress.total == sum(len(channel.files[path]) for path in channel.fetched) > 0


def test_racing_callers_download_once(channel, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: download.ensure(tmp_path, 18, SILENT), range(4)))
    assert (folder / "postgres").read_text() == "18.1"
    assert len(channel.fetched) == 2


def test_nothing_is_written_outside_the_cache_and_no_download_is_kept(channel, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    download.ensure(tmp_path / "cache", 18, SILENT)
    assert os.listdir(tmp_path) == ["cache"]
    assert [path.name for path in (tmp_path / "cache").iterdir() if path.is_dir()] == ["postgres-18"]


def test_older_data_gets_its_own_major_version(channel, tmp_path):
    (tmp_path / "data" / "postgres").mkdir(parents=True)
    (tmp_path / "data" / "postgres" / "PG_VERSION").write_text("17\n")
    del channel.files["/noarch/postgresql-17.5-0.tar.bz2"]
    assert "Can't download Postgres 17" in failure(tmp_path)
    assert "/noarch/postgresql-17.5-0.tar.bz2" in channel.fetched


def test_a_refused_connection_is_explained(channel, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "CHANNEL", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        message = failure(tmp_path)
    assert "refused" in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("repodata.json", b"<html>Sign in to the wifi</html>", "Can't download"),
        ("repodata.json", b'{"packages": {}}', "No candidates"),
        ("pgvector-0.8.1-0.tar.bz2", None, "404"),
        ("pgvector-0.8.1-0.tar.bz2", package("pgvector", "0.8.1", "lib/other.so")[1], "hash mismatch"),
    ],
    ids=["captive portal", "no such package", "missing file", "altered file"],
)
def test_a_bad_answer_is_explained_and_a_later_try_works(channel, tmp_path, path, content, cause):
    good = channel.files.pop(f"/noarch/{path}")
    if content:
        channel.files[f"/noarch/{path}"] = content
    message = failure(tmp_path)
    assert cause in message
    channel.files[f"/noarch/{path}"] = good
    assert (download.ensure(tmp_path / "cache", 18, SILENT).parent / "lib" / "vector.so").exists()


def test_a_killed_download_is_finished_by_the_next(channel, tmp_path):
    code = (
        "import sys, pathlib; from pgrecall.db.embedded import download; from pgrecall.base.progress import SILENT;"
        "download.CHANNEL = sys.argv[1]; download.ensure(pathlib.Path(sys.argv[2]), 18, SILENT)"
    )
    channel.on_package = lambda: process.kill()
    process = subprocess.Popen([sys.executable, "-c", code, download.CHANNEL, tmp_path])
    assert process.wait() == -signal.SIGKILL
    half_written = tmp_path / "postgres-18" / "bin" / "postgres"
    half_written.parent.mkdir(parents=True, exist_ok=True)
    half_written.write_text("1")
    assert (download.ensure(tmp_path, 18, SILENT) / "postgres").read_text() == "18.1"


def test_an_unusable_cache_folder_is_named(channel, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DownloadFailed, match="Set PGRECALL_CACHE_DIR"):
        download.ensure(tmp_path / "file" / "cache", 18, SILENT)
