import json
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphad
from graphad.errors import ModelFileError
from graphad.model.file.archive import FORMAT_VERSION, archive_bytes, read_archive
from helpers import INPUTS, SAMPLES, A, B, failure, planted, run, saved_bytes

CLEAN = INPUTS / "smiles/clean.smi"
ARRAYS = "arrays.safetensors.zst"


def with_header(model, target, change):
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(target, "w") as new:
        header = json.loads(old.read("graphad.json"))
        change(header)
        new.writestr("graphad.json", json.dumps(header))
        new.writestr(ARRAYS, old.read(ARRAYS))
    return target


def test_a_model_is_json_and_safetensors_only(molecule_model):
    assert zipfile.ZipFile(molecule_model).namelist() == ["graphad.json", ARRAYS]


def test_a_truncated_edited_foreign_missing_or_newer_model_gets_one_line(molecule_model, tmp_path):
    (tmp_path / "cut").write_bytes(molecule_model.read_bytes()[:5000])
    torch.save({"weights": torch.ones(3)}, tmp_path / "pickled")
    with_header(
        molecule_model, tmp_path / "newer", lambda h: h.update(format_version=FORMAT_VERSION + 1)
    )
    with_header(
        molecule_model,
        tmp_path / "edited",
        lambda h: h["blueprint"]["head"]["terms"]["embedding"].update(view="comp%ct"),
    )
    for model, cause in {
        tmp_path / "edited": "graphad.json has changed since it was saved",
        tmp_path / "cut": "truncated or damaged",
        tmp_path / "pickled": "not a graphad model",
        CLEAN: "not a graphad model",
        tmp_path / "absent": "No such file",
        tmp_path / "newer": "from a newer graphad",
    }.items():
        message = failure("score", model, CLEAN)
        assert str(model) in message
        assert cause in message


def test_a_failed_save_leaves_the_old_model(molecule_detector, tmp_path, monkeypatch):
    (path := tmp_path / "model").write_text("old")

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)
    with pytest.raises(OSError, match="No space"):
        molecule_detector.save(path)
    assert [found.read_text() for found in tmp_path.iterdir()] == ["old"]


@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(molecule_model, molecule_detector, place, flip):
    content = bytearray(molecule_model.read_bytes())
    content[int(place * len(content))] ^= flip
    (path := molecule_model.with_name("changed")).write_bytes(content)
    try:
        loaded = graphad.load_model(path)
    except ModelFileError:
        return
    scores = [detector.anomaly_score([A, B]) for detector in (loaded, molecule_detector)]
    np.testing.assert_allclose(*scores, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("value", [None, "text", [], {}, -1])
def test_a_header_with_a_wrong_part_is_refused(trained, tmp_path, value):
    header, arrays = read_archive(trained("smiles/normal_257.smi", "--hidden-dim", 8))
    may_be_empty = {
        "parameters": {},
        "settings": {},
        "read_options": {},
        "overview": {},
        "history": [],
    }
    any_label = {"normal_label"} if value in (None, "text") else set()
    for part in header.keys() - {"versions", "description", *any_label}:
        (path := tmp_path / part).write_bytes(archive_bytes(header | {part: value}, arrays))
        if may_be_empty.get(part, ...) != value:
            assert "the model file is" in failure("score", path, SAMPLES / "candidates.csv"), part


def test_saving_over_a_file_keeps_its_mode(molecule_detector, tmp_path):
    (path := tmp_path / "model").touch(0o600)
    molecule_detector.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_failed_second_fit_leaves_the_first_model():
    rows, new, _ = planted("table")
    detector = graphad.TableDetector(epochs=1).fit(rows)
    before = detector.anomaly_score(new)
    with pytest.raises(graphad.GraphadError, match="too few"):
        detector.fit(np.ones((3, 7)))
    assert (detector.anomaly_score(new) == before).all()


def test_without_the_reference_no_id_or_structure_is_saved(tmp_path):
    normal = {f"secret-{number}": smiles for number, smiles in enumerate(planted("molecule")[0])}
    for keep in (True, False):
        graphad.MoleculeDetector(epochs=1, keep_reference=keep).fit(normal).save(tmp_path / "model")
        content = saved_bytes(tmp_path / "model")
        assert (b"secret-" in content) == keep
        assert any(smiles.encode() in content for smiles in normal.values()) == keep
        assert ("holds no training ids" in run("inspect", tmp_path / "model").stdout) != keep
        assert bool(graphad.load_model(tmp_path / "model").explain([A])[0].neighbours) == keep


def test_arrays_that_unpack_past_the_limit_are_refused(tmp_path, monkeypatch):
    (path := tmp_path / "model").write_bytes(archive_bytes({}, {"zeros": np.zeros(100_000)}))
    assert read_archive(path)[1]["zeros"].shape == (100_000,)
    monkeypatch.setattr("graphad.model.file.archive.MAX_IN_MEMORY_BYTES", 100_000)
    assert path.stat().st_size < 10_000
    with pytest.raises(ModelFileError, match="unpacks to more than the limit"):
        read_archive(path)
