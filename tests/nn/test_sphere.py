"""The engine for molecules: the wide GIN, the whitening, left-out distances and updates."""

import copy
import random

import numpy as np
import pandas as pd
import pytest
import torch
from rdkit import Chem

import graphad
from graphad.graphs.packed import PackedGraphs
from graphad.model.file.archive import group_of, read_archive
from graphad.nn import unit_cache
from graphad.nn.gin import read_out, unit_sums
from graphad.nn.projection import Moments, OrthogonalProjection
from graphad.nn.weights import SHIPPED
from helpers import METHODS, SAMPLES, assert_identical, failure, planted, run, score

LIBRARY = [line.split()[0] for line in (SAMPLES / "library.smi").read_text().splitlines()]
NEW = [*pd.read_csv(SAMPLES / "candidates.csv").smiles]


@pytest.fixture(scope="module")
def default():
    return graphad.MoleculeDetector().fit(LIBRARY[:300])


def test_moments_add_up_to_those_of_all_the_records():
    rows = torch.randn(50, 7, generator=torch.manual_seed(0)).double() + 3
    rows *= torch.rand(50, 7) < 0.4
    total = Moments.of(rows[:1]) + Moments.of(rows[1:31]) + Moments.of(rows[31:])
    assert total.count == 50
    torch.testing.assert_close(total.mean, rows.mean(0))
    torch.testing.assert_close(total.covariance, rows.T.cov(correction=0))


def test_a_whitening_gives_every_direction_the_same_variance():
    torch.manual_seed(0)
    rows, whitening = (
        (torch.randn(500, 9) * torch.logspace(-1, 1, 9)).double(),
        OrthogonalProjection(9, ridge=0, rms=True),
    )
    whitening.fit(rows)
    covariance = whitening(rows).T.cov(correction=0)
    torch.testing.assert_close(9 * covariance, torch.eye(9).double(), atol=1e-5, rtol=0)


def test_a_left_out_distance_is_that_of_a_fit_without_the_record():
    torch.manual_seed(0)
    rows, whole, without = (
        torch.randn(30, 12).double(),
        OrthogonalProjection(12, ridge=0, rms=True),
        OrthogonalProjection(12, ridge=0, rms=True),
    )
    whole.fit(rows)
    squared = whole.squared_distances(rows)
    torch.testing.assert_close(squared, whole(rows).square().sum(1))
    for at, left_out in enumerate(squared * whole.stretch(squared)):
        without.fit(torch.cat([rows[:at], rows[at + 1 :]]))
        torch.testing.assert_close(left_out, without(rows[at, None]).square().sum())
        assert left_out > 1.1 * squared[at]


@pytest.mark.parametrize("most_bytes", [0, 2**30])
def test_remembered_units_are_those_that_the_gin_works_out(default, monkeypatch, most_bytes):
    monkeypatch.setattr(unit_cache, "_MOST_BYTES", most_bytes)
    encoder = copy.deepcopy(default.model_.network.encoder)
    for smiles in (NEW[:40], ["C", "[Na+]"], NEW[20:]):
        batch = next(graphad.read(smiles).batches(device="cpu"))
        expected = read_out(unit_sums(batch, encoder.gin.layer_units(batch)))
        encoding = encoder(batch)
        torch.testing.assert_close(encoding.embeddings, expected)
        logits = encoder.edits(encoder.view(encoding, "nodes"))[:, 0]
        torch.testing.assert_close(encoding["edit_logits"], logits)
    assert (encoder.gin in unit_cache._caches) == bool(most_bytes)


def test_the_default_is_the_pretrained_sphere_and_three_more_terms(default):
    assert SHIPPED.stat().st_size <= 5_000_000
    assert list(default.score_parts(NEW)) == [
        "sphere",
        "embedding",
        "foreign_atom",
        "misplaced_atom",
    ]
    assert default.settings_["pretrained"] is True
    assert not default.history_
    assert "encoder: pretrained, and frozen" in default.describe()


def test_every_record_is_fitted_and_calibrates(default):
    assert (default.training_["fitted"], default.training_["held_out"]) == (300, 0)
    assert_identical(default.model_.calibration.scores, np.sort(default.training_scores_))
    assert 0.13 < (default.p_value(LIBRARY[300:]) <= 0.2).mean() < 0.27


def test_neither_seed_nor_order_nor_copies_change_a_default_score(default):
    again = random.Random(0).sample(LIBRARY[:300] + LIBRARY[:40], 340)
    other = graphad.MoleculeDetector(random_state=5).fit(again)
    assert_identical(other.anomaly_score(NEW), default.anomaly_score(NEW))


def test_workers_give_the_sums_of_one_process(default, monkeypatch, tmp_path):
    monkeypatch.setattr("graphad.model.stages.sums._RUN", 70)
    monkeypatch.setattr("graphad.support.parallel._FEWEST_RECORDS_TO_SHARE", 0)
    (tmp_path / "library.smi").write_text("\n".join(LIBRARY[:300]))
    run("train", tmp_path / "library.smi", "-o", tmp_path / "model", "--workers", 2)
    assert_identical(
        score(tmp_path / "model", SAMPLES / "candidates.csv"), default.anomaly_score(NEW)
    )


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_radii_hold_for_new_molecules_and_atoms_share_the_distance(method):
    detector = graphad.MoleculeDetector(method=method, nu=0.2).fit(LIBRARY[:300])
    assert {point["stage"] for point in detector.history_} >= {"contraction"}
    distances = np.linalg.norm(detector.embed(LIBRARY[300:]), axis=1)
    assert 0.1 < (distances > detector.radii_[-1]).mean() < 0.3
    if method == "do2hsc":
        assert 0.1 < (distances < detector.radii_[0]).mean() < 0.3
    totals = [shares.sum() for shares in detector.node_scores(LIBRARY[300:305])]
    np.testing.assert_allclose(totals, distances[:5] ** 2, rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_an_explanation_points_at_a_planted_atom(fitted, method):
    hits = []
    for smiles in planted("molecule")[1]:
        molecule = Chem.MolFromSmiles(smiles)
        *_, (carbon,) = molecule.GetSubstructMatches(Chem.MolFromSmarts("[#6;H1,H2,H3]"))
        molecule.GetAtomWithIdx(carbon).SetAtomicNum(15)
        near = {carbon, *(a.GetIdx() for a in molecule.GetAtomWithIdx(carbon).GetNeighbors())}
        hits.append(fitted("molecule", method).node_scores([molecule])[0].argmax() in near)
    assert np.mean(hits) >= 0.9


def test_a_tight_group_of_simple_molecules_cannot_hide_in_a_pile():
    acids = [f"{'C' * a}C=C{'C' * b}(=O)O" for a in range(2, 7) for b in range(6, 9)]
    table = graphad.scan(LIBRARY[:285] + acids)
    assert table["rank"][285:].max() <= 20


def test_neighbours_in_the_embedding_share_a_property(default):
    from rdkit.Chem.Descriptors import MolLogP
    from sklearn.neighbors import KNeighborsRegressor

    points, values = default.embed(LIBRARY), [MolLogP(Chem.MolFromSmiles(s)) for s in LIBRARY]
    neighbours = KNeighborsRegressor(5).fit(points[:800], values[:800])
    assert neighbours.score(points[800:], values[800:]) > 0.6


@pytest.mark.parametrize(
    "settings",
    [{}, {"dirty": True}, {"method": "dohsc"}, {"calibration_split": "scaffold"}],
    ids=str,
)
def test_adding_records_agrees_with_training_on_both(settings, tmp_path):
    graphad.MoleculeDetector(**settings).fit(LIBRARY[:100]).save(tmp_path / "model")
    old = graphad.load_model(tmp_path / "model")
    before, added = old.anomaly_score(NEW), old.updated(LIBRARY[90:160])
    both = graphad.MoleculeDetector(**settings).fit(LIBRARY[:100] + LIBRARY[90:160])
    assert_identical(added.anomaly_score(NEW), both.anomaly_score(NEW))
    assert added.threshold_ == pytest.approx(both.threshold_, rel=1e-4)
    assert added.training_ == both.training_
    assert_identical(old.anomaly_score(NEW), before)
    assert np.abs(added.anomaly_score(NEW) - before).max() > 0.05


@pytest.mark.parametrize(
    "more",
    [[*LIBRARY[90:160], *LIBRARY[150:160], "OB(O)c1ccccc1"], LIBRARY[:3]],
    ids=["new", "only copies"],
)
@pytest.mark.parametrize(("method", "n_reference"), [("multisphere", 60), ("dohsc", 40)])
def test_a_large_model_grows_into_the_same_one_from_its_first_molecules(
    method, n_reference, more, monkeypatch, tmp_path
):
    monkeypatch.setattr("graphad.model.fitting.MOST_CLEAN_RECORDS_SCORED", 80)
    monkeypatch.setattr("graphad.model.stages.splitting.MOST_HELD_OUT", 60)
    monkeypatch.setattr("graphad.model.stages.reference.MAX_REFERENCE", n_reference)
    settings = {"method": method} | ({"epochs": 0} if method == "dohsc" else {})
    graphad.MoleculeDetector(**settings).fit(LIBRARY[:100] + more).save(tmp_path / "both")
    graphad.MoleculeDetector(**settings).fit(LIBRARY[:100]).save(tmp_path / "old")
    monkeypatch.delattr("graphad.jobs.update.adding.fit_model")
    graphad.update(tmp_path / "old", more, tmp_path / "grown")
    (header, arrays), (wanted_header, wanted) = (
        read_archive(tmp_path / name) for name in ("grown", "both")
    )
    for part in ("training", "schema", "overview", "blueprint", "description"):
        assert header[part] == wanted_header[part]
    assert set(arrays) == set(wanted)
    for group in ("held_out", "reference_sample"):
        # Their tables of atoms may have rows that no molecule uses.
        packs = (PackedGraphs.from_arrays(group_of(each, group)) for each in (arrays, wanted))
        np.testing.assert_array_equal(*(pack.content_hashes() for pack in packs))
    for name, array in arrays.items():
        if "/nodes." in name:
            continue
        if array.dtype.kind == "f":
            np.testing.assert_allclose(array, wanted[name], 1e-5, 1e-5, err_msg=name)
        else:
            np.testing.assert_array_equal(array, wanted[name], name)


def test_records_are_added_by_the_label_that_was_trained_on(tmp_path):
    for name, smiles in (("first", LIBRARY[:100]), ("more", LIBRARY[100:150])):
        frame = pd.DataFrame({"smiles": smiles, "label": [1, 0, 0, 0, 0] * (len(smiles) // 5)})
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    run("train", tmp_path / "first.csv", "--normal-label", 1, "-o", tmp_path / "model")
    update = "update", tmp_path / "model", tmp_path / "more.csv", "-o", tmp_path / "new"
    assert ": 30 fitted" in run(*update).stderr
    assert ": 60 fitted" in run(*update, "--normal-label", 0).stderr


def test_added_records_without_ids_are_numbered_on(default):
    nearest = default.updated(LIBRARY[300:310]).score_table(LIBRARY[0:301:300], nearest=True)
    assert nearest.nearest_id.tolist() == ["1", "301"]


@pytest.mark.parametrize("strangers", [1, 2, 3])
def test_strangers_stand_out_among_copies_of_one_molecule(strangers):
    table = graphad.scan(LIBRARY[:strangers] + ["CCO"] * 40)
    assert table.anomaly_score[:strangers].min() > table.anomaly_score[strangers:].max() + 3


def test_an_element_that_the_library_lacks_is_flagged(default):
    usual = "O=C(c1ccc({})cc1)N1CCOCC1"
    flags = default.is_anomaly([usual.format(g) for g in ("C", "B(O)O", "[SiH3]", "[Hg]", "[SeH]")])
    assert flags.tolist() == [False, True, True, True, True]


def test_adding_records_sums_only_the_new_ones(default, monkeypatch):
    sizes, of = [], Moments.of
    monkeypatch.setattr(Moments, "of", lambda rows: sizes.append(len(rows)) or of(rows))
    default.updated(LIBRARY[280:320])
    assert sizes == [20]


def test_added_records_keep_verdicts_and_leave_out_anomalies(default, tmp_path):
    peroxide, sugar = NEW[1], NEW[20]
    default.updated([peroxide], {"1": True}).save(tmp_path / "judged")
    more = pd.DataFrame({"smiles": [peroxide, sugar, *LIBRARY[300:320]], "is_anomaly": 0})
    more.loc[1, "is_anomaly"] = 1
    more.to_csv(tmp_path / "more.csv", index=False)
    update = "update", tmp_path / "judged", tmp_path / "more.csv", "-o", tmp_path / "new"
    said = run(*update).stderr
    assert "320 fitted" in said
    assert "verdicts: 1 anomaly" in said
    assert graphad.load_model(tmp_path / "new").is_anomaly([peroxide, sugar]).all()


@pytest.mark.parametrize(
    ("model", "cause"),
    [("molecule-multisphere", "earlier release"), ("table-multisphere", "earlier release")],
)
def test_a_model_that_cannot_take_records_says_why(model, cause, tmp_path):
    path = SAMPLES.parent / "tests" / "frozen" / "format-2" / f"{model}.graphad"
    assert cause in failure("update", path, SAMPLES / "library.smi", "-o", tmp_path / "new")


def test_an_embedding_is_coloured_by_values_a_column_or_a_descriptor(default):
    frame = pd.DataFrame({"smiles": NEW[:9], "IC50": [*range(8), None], "series": [*"aabbbcccc"]})
    for wanted, label in ((frame.IC50, "IC50"), ("ic50", "IC50"), ("MolWt", "MolWt")):
        ax = graphad.plot.embedding(default, frame, colour_by=wanted)
        assert ax.figure.axes[-1].get_ylabel() == label
    assert ax.collections[1].get_array()[1] == pytest.approx(193.2, abs=0.01)
    ax = graphad.plot.embedding(default, frame, colour_by="series")
    assert [len(dots.get_offsets()) for dots in ax.collections[1:]] == [2, 3, 4]
    for wrong, cause in (([1, 2], "2 values for 9"), ("pKa", "no column")):
        with pytest.raises(graphad.GraphadError, match=cause):
            graphad.plot.embedding(default, frame, colour_by=wrong)
