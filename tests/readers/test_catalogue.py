"""Data sets by name, served from a folder on loopback."""

import shutil
import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import graphad
from helpers import SAMPLES, failure


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    served = tmp_path / "served"
    shutil.make_archive(served / "tu" / "RINGS", "zip", SAMPLES, "RINGS")
    shutil.make_archive(served / "ogb" / "ogbg-molhiv", "zip", SAMPLES, "ogbg_molsample")
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GRAPHAD_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GRAPHAD_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        server.shutdown()


def test_a_set_is_downloaded_once(mirror):
    assert len(graphad.read("tu:RINGS")) == 100
    shutil.rmtree(mirror)
    assert graphad.read("tu:RINGS").label_counts() == {"0": 80, "1": 20}


def test_ogb_names_come_from_its_catalogue(mirror):
    data = graphad.read("ogb:ogbg-molhiv")
    assert (data.kind, len(data), sorted(data.splits)) == (
        "molecule",
        60,
        ["test", "train", "valid"],
    )
    assert "not in OGB's catalogue" in failure("inspect", "ogb:ogbg-nothing")


def test_a_wrong_name_or_a_web_page_is_not_cached(mirror, tmp_path):
    (mirror / "tu" / "PAGE.zip").write_text("<html>Please sign in</html>")
    assert "HTTP 404" in failure("inspect", "tu:MISSING")
    assert "not a zip file" in failure("inspect", "tu:PAGE")
    assert not list((tmp_path / "cache").rglob("*.zip"))


def test_offline_the_message_gives_the_address_and_the_place(mirror, monkeypatch, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("GRAPHAD_MIRROR", address)
        message = failure("inspect", "tu:RINGS")
    place = tmp_path / "cache" / "tu" / "RINGS.zip"
    assert f"fetch {address}/tu/RINGS.zip yourself and save it as {place}" in message
    shutil.copy(mirror / "tu" / "RINGS.zip", place)
    assert len(graphad.read("tu:RINGS")) == 100


def test_no_member_is_unpacked_outside_its_folder(tmp_path):
    escaped = tmp_path / "escaped.txt"
    archive = shutil.make_archive(tmp_path / "RINGS", "zip", SAMPLES, "RINGS")
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr(f"../../../../../..{escaped}", "out")
    assert len(graphad.read(archive)) == 100
    assert not escaped.exists()


def test_a_download_that_was_cut_short_is_not_kept(mirror, tmp_path):
    served, cached = mirror / "tu" / "RINGS.zip", tmp_path / "cache" / "tu" / "RINGS.zip"
    served.write_bytes((whole := served.read_bytes())[:-100])
    assert "cut short" in failure("inspect", "tu:RINGS")
    assert not cached.exists()
    served.write_bytes(whole)
    cached.write_bytes(whole[:-100])
    assert len(graphad.read("tu:RINGS")) == 100


def test_a_zip_is_unpacked_again_only_when_it_changes(tmp_path, monkeypatch):
    unpacked, extract = [], zipfile.ZipFile.extractall
    monkeypatch.setattr(zipfile.ZipFile, "extractall", lambda *a: unpacked.append(extract(*a)))
    for name, size in (("RINGS", 100), ("ogbg_molsample", 60)):
        archive = shutil.make_archive(tmp_path / "data", "zip", SAMPLES, name)
        assert [len(graphad.read(archive)) for _ in range(3)] == [size] * 3
    assert len(unpacked) == 2
