"""Pretraining an encoder, and choosing the weights that a detector starts from."""

import random

import pytest
import torch
from rdkit import Chem
from torch.nn.functional import normalize

import graphad
from graphad.jobs.pretrain import job
from graphad.jobs.pretrain.corpus import Corpus
from graphad.jobs.pretrain.steps import Trainer
from graphad.jobs.pretrain.targets import edited
from graphad.nn.weights import Weights
from graphad.support.parallel import Workers
from helpers import SAMPLES, assert_identical, failure, planted, run, score

LIBRARY = [line.split()[0] for line in (SAMPLES / "library.smi").read_text().splitlines()][:300]
SMALL = {"steps": 40, "hidden_dim": 16, "batch_size": 32, "device": "cpu"}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "own.safetensors"
    graphad.pretrain(LIBRARY, path, **SMALL)
    return path


def test_an_edit_is_valid_and_keeps_the_atoms():
    rng, molecule = random.Random(0), Chem.MolFromSmiles("CC(=O)Nc1ccc(C#N)cc1")
    copies = {edited(molecule, rng) for _ in range(60)} - {None}
    assert len(copies) > 20
    assert {Chem.MolFromSmiles(copy).GetNumAtoms() for copy in copies} == {12}


def test_an_excluded_molecule_is_not_seen_in_any_spelling_or_as_an_edit():
    library = graphad.read(LIBRARY).block
    whole = Corpus.of("library", library, None, 0, Workers(), False)
    chains = [f"{'C' * a}{atom}{'C' * b}" for a in range(12) for b in range(12) for atom in "NOS"]
    salts = [Chem.MolToSmiles(Chem.MolFromSmiles(s), rootedAtAtom=3) + ".Cl" for s in LIBRARY[:50]]
    assert Corpus.of("", library, graphad.read(salts).block, 0, Workers(), False).n_molecules == 250
    assert whole.n_molecules == 300
    with pytest.warns(graphad.GraphadWarning, match="1 of the molecules to exclude.* record 2"):
        few = Corpus.of("", library, graphad.read([LIBRARY[0], "C1CC"]).block, 0, Workers(), False)
    assert few.n_molecules == 299
    amines, others = (graphad.read(part).block for part in (chains[::3] + LIBRARY, chains[1::3]))
    ethers = set(graphad.MoleculeDetector().fit(chains[1::3]).model_.memory.index.content_hashes)
    assert ethers & set(Corpus.of("", amines, None, 0, Workers(), False).packed.content_hashes())
    assert not ethers & set(
        Corpus.of("", amines, others, 0, Workers(), False).packed.content_hashes()
    )


def test_a_stopped_run_resumes_to_the_same_weights(weights, tmp_path, monkeypatch):
    output, loss = tmp_path / "again", Trainer._loss

    def stop_midway(trainer):
        if trainer.step == 3:
            raise KeyboardInterrupt
        return loss(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(job, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(Trainer, "_loss", stop_midway)
        graphad.pretrain(LIBRARY, output, **SMALL)
    assert Weights.load(f"{output}.partial").tensors["step"] == 3
    with pytest.raises(graphad.GraphadError, match="use --resume"):
        graphad.pretrain(LIBRARY, output, **SMALL)
    with pytest.raises(graphad.GraphadError, match="have changed"):
        graphad.pretrain(LIBRARY[1:], output, resume=True, **SMALL)
    graphad.pretrain(LIBRARY, output, resume=True, **SMALL)
    assert list(tmp_path.iterdir()) == [output]
    found, expected = (dict(Weights.load(path).tensors) for path in (output, weights))
    # Directions with hardly any variance are thousands long, and magnify rounding as much.
    directions = [normalize(tensors.pop("directions"), dim=0) for tensors in (found, expected)]
    torch.testing.assert_close(*directions, atol=1e-3, rtol=0)
    torch.testing.assert_close(found, expected)


def test_damaged_weights_and_a_wrong_checkpoint_are_refused(weights, tmp_path):
    content, checkpoint = weights.read_bytes(), tmp_path / "again.partial"
    checkpoint.write_bytes(content[:-5000] + bytes(4000) + content[-1000:])
    assert "damaged" in failure(
        "train", SAMPLES / "candidates.csv", "--pretrained", checkpoint, "-o", tmp_path / "model"
    )
    with pytest.raises(graphad.GraphadError, match="damaged; delete it"):
        graphad.pretrain(LIBRARY, tmp_path / "again", resume=True, **SMALL)
    checkpoint.write_bytes(content)
    with pytest.raises(graphad.GraphadError, match="finished weights"):
        graphad.pretrain(LIBRARY, tmp_path / "again", resume=True, **SMALL)


@pytest.mark.parametrize(
    ("library", "width", "cause"), [(LIBRARY[:1], 8, "100 distinct"), (LIBRARY, 2, "at least 4")]
)
def test_too_little_to_pretrain_is_refused(library, width, cause, tmp_path):
    with pytest.raises(graphad.GraphadError, match=cause):
        graphad.pretrain(library, tmp_path / "weights", steps=1, hidden_dim=width)


def test_a_model_holds_its_encoder_and_needs_the_weights_no_more(weights, tmp_path):
    own, model, data = tmp_path / "own", tmp_path / "model", SAMPLES / "candidates.csv"
    own.write_bytes(weights.read_bytes())
    assert f"pretrained, from {own}" in run("train", data, "-o", model, "--pretrained", own).stderr
    expected = graphad.MoleculeDetector(pretrained=own).fit(data)
    expected.save(tmp_path / "from_python")
    own.unlink()
    assert_identical(score(model, data), expected.anomaly_score(data))
    assert expected.embed(data, projected=False).shape[1] == 12 * 16
    assert expected.updated(LIBRARY).training_["fitted"] == expected.training_["fitted"] + 300


def test_the_command_says_what_it_trained_on(tmp_path):
    flags = "--steps", 2, "--hidden-dim", 4, "--layers", 5, "-o", tmp_path / "weights"
    assert "1,000 distinct molecules" in run("pretrain", SAMPLES / "library.smi", *flags).stderr
    assert len(Weights.load(tmp_path / "weights").shape["units"]) == 5
    assert "at least 100 distinct" in failure("pretrain", SAMPLES / "ogbg_molsample", *flags)


@pytest.mark.parametrize("flags", [["--no-pretrained"], ["--hidden-dim", 16]])
def test_without_pretraining_the_encoder_learns_from_the_library(flags, tmp_path):
    normal, new, odd = planted("molecule")
    (tmp_path / "normal.smi").write_text("\n".join(normal))
    said = run("train", tmp_path / "normal.smi", "-o", tmp_path / "m", "--epochs", 2, *flags).stderr
    assert "encoder: not pretrained, and trained for" in said
    assert graphad.load_model(tmp_path / "m").anomaly_score(new + odd).argmax() >= len(new)


def test_weights_that_cannot_be_used_are_refused(weights, tmp_path):
    train = "train", SAMPLES / "candidates.csv", "-o", tmp_path / "model"
    assert "no such file" in failure(*train, "--pretrained", tmp_path / "absent")
    assert "not pretrained weights" in failure(*train, "--pretrained", SAMPLES / "parts.csv")
    assert "not both" in failure(*train, "--pretrained", weights, "--no-pretrained", status=2)
    assert "layers has no" in failure(*train, "--pretrained", weights, "--layers", 2, status=2)
    train = "train", SAMPLES / "candidates.csv", "-o", weights, "--pretrained", weights
    assert "one of the inputs" in failure(*train)
