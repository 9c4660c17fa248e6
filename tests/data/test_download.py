"""Downloads, from a server on loopback."""

import gzip
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kernsift.data import download
from kernsift.data.files import DataError
from kernsift.data.real_tables import RealTable

BODY = b"1 1:1 2:2\n" * 1000
CHECKSUM = f"sha256:{hashlib.sha256(BODY).hexdigest()}"

TABLES = {
    "/t.csv": b"Id,kind,price,size\n1,NA,10,1.50\n2,None,20,2\n",
    "/t.tsv.gz": gzip.compress(b"price\tId\tkind\tsize\n10\t1\tNA\t1.50\n20\t2\tNone\t2\n"),
    "/t.arff": b"% note\n@relation t\n@attribute 'Id' real\n@attribute kind {a, None}\n@attribute size real\n"
    b"@attribute price real\n@data\n1,  ?,1.50,10\n2, None,2,20\n",
    "/t.txt": b"NA\t1.50\t10\nNone 2 20\n",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = {"/packed": gzip.compress(BODY), **TABLES}.get(self.path, BODY)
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
        server.address = address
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
        ("/cut", {}, "could not be downloaded"),
        ("/gone", {}, r"set/file could not be downloaded from http://127.0.0.1:\d+/gone.*put it at .*data/set/file"),
    ],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, path, checks, message):
    server.offer(path, **checks)
    with pytest.raises(DataError, match=message):
        download.fetch("set/file")
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]


def test_a_file_of_the_wrong_shape_is_not_downloaded_again(server):
    server.offer("/whole", shape=(1000, 3))
    for _ in range(2):
        with pytest.raises(DataError, match=r"\(1000, 2\), and should be"):
            download.fetch("set/file")
    assert server.requests == 1


@pytest.mark.parametrize("path", TABLES)
def test_a_tables_public_copy_is_converted(server, monkeypatch, path):
    columns = {"names": ("kind", "size")} if path == "/t.txt" else {"label": "price", "dropped": ("Id",)}
    table = RealTable("", (2, 2), server.address + path, **columns)
    server.offer(path, name=table.source_name)
    monkeypatch.setitem(download.CONVERTED, "tables/t.csv.gz", table)
    assert gzip.decompress(download.fetch("tables/t.csv.gz").read_bytes()) == b"kind,size,target\n,1.50,10\nNone,2,20\n"


def test_the_real_tables_have_the_shapes_that_the_catalogue_states(real_data):
    at_hand = [name for name in download.CONVERTED if (real_data / name).exists()]
    assert at_hand and all(download.fetch(name) == real_data / name for name in at_hand)
