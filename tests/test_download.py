import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from neurophone.corpora import download
from neurophone.errors import ConfigError, DataError

SOUND = np.random.default_rng(0).bytes(3_000_000)


@pytest.fixture
def server(monkeypatch):
    """Serves one archive on the loopback, and hangs up halfway through its first answer."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in {
            "LibriSpeech/dev-clean/1/2/1-2-0000.flac": SOUND,
            "LibriSpeech/LICENSE.TXT": b"CC",
        }.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    monkeypatch.setitem(download.CHECKSUMS, "dev-clean", hashlib.md5(packed.getvalue()).hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers["Range"][6:-1]) * served.resumes
            self.send_response(206 if served.resumes else 200)
            self.send_header("Content-Length", str(len(body := packed.getvalue()[start:])))
            self.end_headers()
            served.starts.append(start)
            self.wfile.write(body if len(served.starts) > 1 else body[:1_500_000])

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.starts, served.resumes, served.url = [], True, f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_goes_on(server, tmp_path, resumes):
    server.resumes = resumes
    with pytest.raises(DataError, match="goes on from where it stopped"):
        download.download("dev-clean", tmp_path, server.url)
    assert not (tmp_path / "LibriSpeech").exists()
    for _ in range(2):
        folder = download.download("dev-clean", tmp_path, server.url)
    assert server.starts == [0, 1_500_000 * resumes]
    assert (folder / "1/2/1-2-0000.flac").read_bytes() == SOUND
    assert (folder.parent / "LICENSE.TXT").exists()


def test_a_wrong_checksum_unpacks_nothing(server, tmp_path):
    server.starts.append(0)
    with pytest.raises(DataError, match="wrong checksum"):
        download.download("dev-other", tmp_path, server.url)
    assert not [path for path in tmp_path.rglob("*.*") if path.is_file() and path.suffix != ".lock"]


def test_licensed_corpora_say_where_to_go(tmp_path):
    with pytest.raises(ConfigError, match="LDC93S1"):
        download.download("TIMIT", tmp_path)
