"""Nearest neighbours, picking compounds, and comparing libraries."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem, DataStructs, RDConfig
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from rdkit.Chem.FilterCatalog import FilterCatalog

import graphad
from freeze import FROZEN
from graphad.jobs.pick import job as picking
from graphad.kinds.molecule.alerts import CATALOGUES, Alerts
from graphad.kinds.molecule.groups import GROUPS
from graphad.model.model import Model
from graphad.model.stages import reference
from helpers import DETECTORS, INPUTS, SAMPLES, failure, planted, results, run, score

LIBRARY = [line.split()[0] for line in (SAMPLES / "library.smi").read_text().splitlines()]
NO_FILTERS = dict.fromkeys(("weight_range", "logp_range", "elements", "alerts"))


def prints(smiles):
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles]


def tanimoto(queries, others):
    others = prints(others)
    return np.array([DataStructs.BulkTanimotoSimilarity(q, others) for q in prints(queries)])


def closest_pair(smiles):
    return max(DataStructs.TanimotoSimilarity(*pair) for pair in combinations(prints(smiles), 2))


def test_the_nearest_is_rdkits_over_all_the_training_molecules(monkeypatch, tmp_path):
    monkeypatch.setattr(reference, "MAX_REFERENCE", 100)
    training, new = (
        [*LIBRARY[:500], "Cc1cnc[nH]1"],
        [*LIBRARY[450:600], "CCc1c[nH]cn1", "CCc1cnc[nH]1"],
    )
    graphad.MoleculeDetector(epochs=0).fit(training).save(tmp_path / "model")
    (tmp_path / "new.smi").write_text("\n".join([*new, "C1CC", "Cc1c[nH]cn1.Cl"]))
    table, expected = (
        score(tmp_path / "model", tmp_path / "new.smi", "--nearest"),
        tanimoto(new, training),
    )
    positions = table.nearest_id[:-2].astype(int) - 1
    np.testing.assert_allclose(table.nearest_similarity[:-2].astype(float), expected.max(1))
    np.testing.assert_allclose(expected[range(len(new)), positions], expected.max(1))
    assert table.nearest_smiles[:-2].tolist() == [training[at] for at in positions]
    assert table[["nearest_id", "nearest_similarity"]][-2:].to_numpy().tolist() == [
        ["", ""],
        ["501", "1"],
    ]
    for number, found in enumerate(
        graphad.load_model(tmp_path / "model").explain(training[:30]), 1
    ):
        assert found.context[0].startswith(f"it is in the training data, as {number}")


def test_each_molfile_keeps_its_own_smiles_past_bad_records_and_copies(monkeypatch, tmp_path):
    monkeypatch.setattr("graphad.model.adapter.CHUNK_RECORDS", 16)
    smiles = [Chem.CanonSmiles(text) for text in [*LIBRARY[:20], LIBRARY[0], *LIBRARY[20:40]]]
    molfiles = [Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(text))) for text in smiles]
    for at in (3, 19):
        molfiles[at], smiles[at] = molfiles[at].replace(" H ", " Xx", 1), ""
    pile, model = tmp_path / "pile.sdf", tmp_path / "model"
    pile.write_text("".join(f"{molfile}$$$$\n" for molfile in molfiles))
    run("train", pile, "-o", model, "--epochs", 0)
    table = score(model, pile, "--nearest").fillna({"smiles": "", "nearest_smiles": ""})
    assert table.smiles.tolist() == table.nearest_smiles.tolist() == smiles


def test_in_a_scan_the_nearest_is_another_record():
    pile = [*LIBRARY[:60], LIBRARY[0]]
    table, expected = graphad.scan(pile, nearest=True, epochs=0), tanimoto(pile, pile) - np.eye(61)
    np.testing.assert_allclose(table.nearest_similarity, expected.max(1))
    assert table.nearest_id[[0, 60]].tolist() == ["61", "1"]


@pytest.mark.parametrize("kind", DETECTORS)
def test_every_kind_finds_its_own_training_records(kind, fitted):
    train, _, odd = planted(kind)
    table = fitted(kind).score_table(train + odd, nearest=True)
    assert table.nearest_similarity[:150].tolist() == [1] * 150
    assert table.nearest_similarity[150:].max() < 0.6
    assert kind == "graph" or table.nearest_id[:150].tolist() == table.id[:150].tolist()


@pytest.mark.parametrize("flags", [("--per", "node"), ("--window", "1h")])
def test_nodes_and_windows_have_a_nearest_other(flags):
    table = results(
        run("scan", SAMPLES / "new_transfers.csv", *flags, "--nearest", "--epochs", 1).stdout
    )
    assert set(table.nearest_id) <= set(table.id)
    assert (table.nearest_id != table.id).all()


def test_a_model_without_its_training_records_says_so(trained):
    for model, cause in (
        (trained("smiles/normal_257.smi", "--no-reference"), "--no-reference"),
        (FROZEN / "format-1" / "molecule-dohsc.graphad", "earlier release"),
    ):
        assert cause in failure("score", model, INPUTS / "smiles/clean.smi", "--nearest")


@pytest.fixture(scope="module")
def detector():
    return graphad.MoleculeDetector(epochs=2).fit(LIBRARY[:60])


def test_picks_are_those_of_maxmin_started_from_the_owned(detector):
    vendor = LIBRARY[60:460]
    picked = graphad.pick(detector, vendor, n=15, **NO_FILTERS)
    similarities = tanimoto(vendor, [*LIBRARY[:60], *picked.smiles])
    for count, smiles in enumerate(picked.smiles):
        nearest = similarities[:, : 60 + count].max(1)
        assert nearest[vendor.index(smiles)] == pytest.approx(nearest.min())
    assert closest_pair(picked.smiles) == pytest.approx(picked.attrs["summary"]["max_similarity"])
    familiar = graphad.pick(detector, vendor, 15, prefer="familiar", **NO_FILTERS)
    assert len(familiar) == 15
    assert familiar.anomaly_score.mean() < picked.anomaly_score.mean()
    for prefer in ("novel", "familiar"):
        assert (
            closest_pair(
                graphad.pick(detector, vendor, 8, prefer=prefer, max_similarity=0.3).smiles
            )
            <= 0.3
        )


def test_each_filter_says_what_it_removed_and_can_be_changed(detector, tmp_path):
    good = "COc1ccc(CC(=O)N2CCC(F)CC2)cn1"
    junk = {
        "elements": "C[Si](C)(C)c1ccc(C(N)=O)cc1",
        "weight": "CCN",
        "drawing": f"{good}.CCCCBr",
        "owned": next(
            s for s in LIBRARY[:60] if 150 < Descriptors.MolWt(Chem.MolFromSmiles(s)) < 500
        ),
        "logp": "c1ccc(-c2ccc(-c3ccc(-c4ccccc4)cc3)cc2)cc1",
        "PAINS": "O=C1C=CC(=O)c2ccccc12",
        "BRENK": "ClCC(=O)Nc1ccccc1",
    }
    vendor, model = tmp_path / "vendor.smi", tmp_path / "model"
    vendor.write_text("\n".join([*junk.values(), good, f"{good}.Cl", "C1CC"]))
    detector.save(model)
    done = run("pick", model, vendor, "-n", 5, "--summary", tmp_path / "s.json", "--nearest")
    assert results(done.stdout).smiles.tolist() == [good]
    assert json.loads((tmp_path / "s.json").read_text())["removed"] == dict.fromkeys(junk, 1) | {
        "implausible": 0
    }
    assert "only 1 of the 10 candidates qualify" in done.stderr
    assert "removed 1: weight outside 150 to 500" in done.stderr
    loose = [
        "--weight-range",
        "40,",
        "--logp-range",
        "none",
        "--elements",
        "none",
        "--alerts",
        "none",
        "--allow-owned",
    ]
    run("pick", model, vendor, "-n", 9, *loose, "-o", tmp_path / "out.sdf")
    assert len(Chem.SDMolSupplier(str(tmp_path / "out.sdf"))) == 7
    assert not len(
        results(run("pick", model, vendor, "-n", 1, "--weight-range", "900,", "--nearest").stdout)
    )
    assert "PAINS" in failure("pick", model, vendor, "-n", 1, "--alerts", "pain", status=2)
    assert "one of the inputs" in failure("pick", model, vendor, "-n", 1, "-o", vendor)


def test_rounding_does_not_choose_among_copies(detector, monkeypatch, tmp_path):
    def parts_with_noise(model, *arguments, **options):
        found = parts(model, *arguments, **options)
        return found | {"noise": 1e-13 * np.arange(len(found["sphere"]))}

    parts, vendor = Model.parts, {f"{copy}{n}": LIBRARY[60 + n] for copy in "ab" for n in range(9)}
    monkeypatch.setattr(Model, "parts", parts_with_noise)
    assert set(graphad.pick(detector, vendor, 5, **NO_FILTERS).id.str[0]) == {"a"}
    graphad.screen(detector, vendor, output=tmp_path / "top.csv", top=4)
    assert pd.read_csv(tmp_path / "top.csv").id.str[0].tolist() == [*"abab"]


def test_only_the_best_candidates_are_held(detector, monkeypatch):
    vendor = pd.DataFrame({"smiles": LIBRARY[60:] * 5}, index=np.arange(4700) + 10)
    expected = graphad.pick(detector, vendor, 5, prefer="familiar", max_similarity=0.6)
    monkeypatch.setattr(picking, "_MOST_CANDIDATES", 800)
    found = graphad.pick(detector, vendor, 5, prefer="familiar", max_similarity=0.6)
    assert found.attrs["summary"]["candidates"] == 800
    assert found.smiles.tolist() == expected.smiles.tolist() == vendor.smiles[found.index].tolist()


def test_a_comparison_finds_what_was_added_with_counts_that_rdkit_confirms(tmp_path):
    added = [f"{'C' * n}C1C(=O)N2C(C(=O)[O-])CSC12.[Na+]" for n in range(1, 31)]
    first, second = LIBRARY[:500], [*LIBRARY[490:], *added]
    (tmp_path / "a.smi").write_text("\n".join([*first, "C1CC"]))
    (tmp_path / "b.smi").write_text("".join(f"{text} <i>{n}\n" for n, text in enumerate(second)))
    run(
        "compare",
        tmp_path / "a.smi",
        tmp_path / "b.smi",
        "-o",
        tmp_path / "c.html",
        "--summary",
        tmp_path / "c.json",
    )
    found, page = json.loads((tmp_path / "c.json").read_text()), (tmp_path / "c.html").read_text()
    assert (found["overlap"], found["a"]["failed"]) == (
        {"both": 10, "only_a": 490, "only_b": 530},
        1,
    )
    counts = {f["name"]: (f["count_a"], f["count_b"]) for f in found["only_in_b"]}
    assert counts["carboxylic acid"] == counts["beta-lactam"] == counts["O=C1CC2SCCN12"] == (0, 30)
    assert not found["only_in_a"]
    (scaffold,) = (f for f in found["only_in_b"] if f["kind"] == "scaffold")
    assert (
        sum(
            Chem.MolFromSmiles(s).HasSubstructMatch(Chem.MolFromSmarts(scaffold["smarts"]))
            for s in second
        )
        == 30
    )
    assert found["similarity"]["a_to_b"]["median"] == pytest.approx(
        np.median(tanimoto(first, second).max(1)), abs=1e-3
    )
    assert "beta-lactam" in page
    assert "<i>" not in page
    assert 'src="http' not in page
    assert graphad.compare(second, first)["only_in_a"][0]["name"] == found["only_in_b"][0]["name"]


def test_two_samples_of_one_library_show_nothing():
    shuffled = np.random.default_rng(0).permutation(LIBRARY).tolist()
    found = graphad.compare(shuffled[:300], shuffled[300:])
    assert found["only_in_a"] == found["only_in_b"] == []


def test_every_group_is_valid_smarts():
    assert [name for name, smarts in GROUPS.items() if Chem.MolFromSmarts(smarts) is None] == []


def test_two_tautomers_are_one_pick_whichever_is_drawn(detector):
    forms = ["CC(O)=Nc1ccc(Cl)cc1C", "CC(=O)Nc1ccc(Cl)cc1C"]
    assert len(graphad.pick(detector, forms[:1], 1)) == 1
    with pytest.warns(graphad.GraphadWarning, match="only 1"):
        graphad.pick(detector, forms, 2)


def test_a_model_that_cannot_tell_what_is_owned_picks_only_if_that_is_allowed(trained):
    model, data = trained("smiles/normal_257.smi", "--no-reference"), SAMPLES / "candidates.csv"
    assert "--allow-owned" in failure("pick", model, data, "-n", 3, status=2)
    assert len(graphad.pick(model, data, 3, allow_owned=True)) == 3


@pytest.mark.parametrize("name", ["PAINS", "BRENK", "NIH", "ZINC", "CHEMBL"])
def test_the_screen_changes_no_alert(name):
    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines()[::25]
    molecules = list(filter(None, map(Chem.MolFromSmiles, lines)))
    matches = map(FilterCatalog(CATALOGUES[name]).GetFirstMatch, molecules)
    expected = [match and (name, match.GetDescription()) for match in matches]
    assert any(expected)
    assert list(map(Alerts([name]).first, molecules)) == expected
