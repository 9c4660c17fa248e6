"""Downloads, from a server on loopback."""

import gzip
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kernsift.data import download
from kernsift.data.files import DataError

BODY = b"1 1:1 2:2\n" * 1000
CHECKSUM = f"sha256:{hashlib.sha256(BODY).hexdigest()}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = gzip.compress(BODY) if self.path == "/packed" else BODY
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if self.path == "/cut" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNSIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KERNSIFT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.requests = 0
        address = f"http://127.0.0.1:{server.server_port}"
        server.offer = lambda path, *checks, name="set/file", **more: monkeypatch.setitem(
            download.REMOTES, name, download.Remote(address + path, *checks, **more)
        )
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server):
    server.offer("/whole", CHECKSUM)
    assert [download.fetch("set/file").read_bytes() for _ in range(2)] == [BODY, BODY]
    assert server.requests == 1


def test_runs_that_share_a_cache(server):
    server.offer("/whole", CHECKSUM)
    with ThreadPoolExecutor(4) as pool:
        assert {path.read_bytes() for path in pool.map(download.fetch, ["set/file"] * 4)} == {BODY}


def test_a_local_copy_comes_first_and_is_checked(server, tmp_path):
    server.offer("/whole", CHECKSUM)
    (copy := tmp_path / "data/set/file").parent.mkdir(parents=True)
    copy.write_bytes(BODY)
    assert (download.fetch("set/file"), server.requests) == (copy, 0)
    copy.write_bytes(BODY[1:])
    with pytest.raises(DataError, match="wrong checksum"):
        download.fetch("set/file")


def test_a_checksum_of_the_contents(server):
    server.offer("/packed", CHECKSUM, True, name="set/file.gz")
    assert gzip.decompress(download.fetch("set/file.gz").read_bytes()) == BODY


@pytest.mark.parametrize(
    ("path", "checks", "message"),
    [
        ("/whole", {"checksum": "sha256:00"}, "wrong checksum"),
        ("/whole", {"shape": (1000, 3)}, r"\(1000, 2\), and should be"),
        ("/cut", {}, "could not be downloaded"),
        ("/gone", {}, r"set/file could not be downloaded from http://127.0.0.1:\d+/gone.*put it at .*data/set/file"),
    ],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, path, checks, message):
    server.offer(path, **checks)
    with pytest.raises(DataError, match=message):
        download.fetch("set/file")
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
