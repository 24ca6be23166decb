"""Molecule files as people have them. ``a``, ``b`` and ``c`` score the same everywhere."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import graphad
from helpers import (
    INPUTS,
    A,
    B,
    C,
    assert_all_identical,
    assert_identical,
    assert_same_with_gaps,
    error_rows,
    failure,
    run,
    score,
)


@pytest.fixture
def scored(molecule_model):
    return lambda name, *flags: score(molecule_model, INPUTS / name, *flags)


@pytest.fixture
def expected(molecule_detector):
    """The scores of a row of letters, in which a dash stands for an error row."""
    known = dict(zip("abc", molecule_detector.anomaly_score([A, B, C]), strict=True))
    return lambda letters: [known.get(letter, np.nan) for letter in letters]


@pytest.mark.parametrize(
    ("name", "letters"),
    [
        ("smiles/clean.smi", "abc"),
        ("smiles/clean.smi.gz", "abc"),
        ("smiles/no_header.csv", "abc"),
        ("smiles/with_header.smi", "abc"),
        ("smiles/one_record.smi", "a"),
        ("smiles/bad_rows.smi", "-a--b--c-"),
        ("smiles/spreadsheet_export.csv", "ab---ac"),
        ("smiles/utf16_export.txt", "abc"),
        ("smiles/cp1252_export.csv", "abc"),
        ("smiles/workbook.xlsx", "ab--c"),
        ("sdf/clean.sdf", "abc"),
        ("sdf/clean.sdf.gz", "abc"),
        ("sdf/blank_titles.sdf", "abc"),
        ("sdf/bad_records.sdf", "a---bc"),
        ("sdf/no_blank_after_field.sdf", "abc"),
        ("sdf/latin1_crlf.sdf", "abc"),
    ],
)
def test_each_record_keeps_its_row_and_its_score(scored, expected, name, letters):
    table = scored(name)
    assert_same_with_gaps(table, expected(letters))
    assert table.row.tolist() == list(range(1, len(letters) + 1))
    failed = table[table.anomaly_score.isna()]
    assert error_rows(table) == failed.row.tolist()
    assert (failed.message != "").all()
    assert (failed.is_anomaly == "").all()
    assert failed.p_value.isna().all()


def test_errors_name_their_cause(scored):
    messages = scored("smiles/bad_rows.smi").set_index("row").message
    causes = {1: "ring", 3: "valence", 4: "kekul", 6: "reaction", 7: "[R]", 9: "branch"}
    assert {row: cause for row, cause in causes.items() if cause in messages[row]} == causes


@pytest.mark.parametrize(
    ("name", "flags", "ids"),
    [
        (
            "smiles/names.smi",
            (),
            'paracetamol lot 2|amide, "dry"|007|nitrile #3|5|007|NA|β-alanine',
        ),
        ("smiles/vendor.cxsmiles", (), "V-1|V-2|V-3"),
        ("smiles/spreadsheet_export.csv", (), "0012|NA|0014|0015|0016|0012|1E5"),
        ("smiles/workbook.xlsx", (), "1001|0042|1003|1004|1005"),
        ("sdf/blank_titles.sdf", (), "1|2|3"),
        ("sdf/blank_titles.sdf", ("--id-column", "CatalogID"), "001|002|003"),
    ],
)
def test_ids_stay_as_written(scored, name, flags, ids):
    assert "|".join(scored(name, *flags).id) == ids


def test_names_are_not_part_of_the_structure(scored, expected):
    table = scored("smiles/names.smi")
    assert not error_rows(table)
    assert_identical(table[:3], expected("abc"))


def test_sdf_titles_survive_errors_and_encodings(scored):
    assert scored("sdf/latin1_crlf.sdf").id[1] == "Säureamid"
    assert not scored("sdf/bad_records.sdf").id.str.isdigit().any()


def test_cxsmiles(scored, expected):
    table, vendor = scored("smiles/cxsmiles.smi"), scored("smiles/vendor.cxsmiles")
    assert table.id[0] == "racemic amine"
    assert error_rows(table) == [7]
    assert_all_identical(table.anomaly_score[3:5])
    assert_identical(vendor, [*table.anomaly_score[:2], *expected("a")])


def test_every_spelling_of_a_molecule_scores_the_same(scored):
    groups = scored("smiles/same_molecule.csv", "--keep", "same_as").groupby("same_as")
    assert len(groups) == 7
    for _, rows in groups:
        assert_all_identical(rows.anomaly_score)


def test_molfiles_score_as_their_smiles(scored, molecule_detector):
    table = scored("sdf/same_molecule.sdf", "--keep", "smiles_equivalent")
    assert len(table) == 7
    assert_identical(table, molecule_detector.anomaly_score(table.smiles_equivalent))


def test_stereo_isotopes_tautomers_and_drawings_of_charges_are_ignored(scored):
    spread = scored("smiles/near_pairs.csv", "--keep", "pair").groupby("pair").anomaly_score.std()
    assert (spread < 1e-5).tolist() == [True] * 7


def test_salts_are_stripped(scored):
    table = scored("smiles/salts.smi")
    assert_all_identical(table.anomaly_score[:6])
    assert not error_rows(table)
    assert "mixture" in table.message[7]


def test_the_model_remembers_to_keep_salts(trained):
    model = trained("smiles/normal_257.smi", "--keep-salts")
    scores = score(model, INPUTS / "smiles/salts.smi").anomaly_score
    assert_all_identical(scores[1:3])
    assert abs(scores[0] - scores[1]) > 1e-3


def test_molecules_without_bonds_score_alone_and_together(scored, molecule_detector):
    table = scored("smiles/no_bonds.smi")
    assert_all_identical(table.anomaly_score[3:5])
    assert_identical(table, [molecule_detector.anomaly_score([s])[0] for s in table.smiles])


def test_unseen_atoms_score_with_a_note(scored):
    table = scored("smiles/unusual_atoms.smi")
    assert np.isfinite(table.anomaly_score).all()
    notes = ["Se", "element B", "Si", "dummy", "dummy", "Pt", "element U", "hydrogen", "radical"]
    assert [n for n, message in zip(notes, table.message, strict=False) if n in message] == notes
    assert table.is_anomaly[9] == "true"


def test_pasted_text_is_never_scored_as_a_shorter_molecule(scored):
    table = scored("smiles/pasted_text.csv")
    assert error_rows(table) == [2, 3, 4]
    assert_all_identical(table.anomaly_score[[0, 4]])


def test_two_smiles_columns_need_a_choice(molecule_model, scored, expected):
    message = failure("score", molecule_model, INPUTS / "smiles/two_smiles_columns.csv")
    assert "product_smiles" in message
    assert "--smiles-column" in message
    table = scored("smiles/two_smiles_columns.csv", "--smiles-column", "product_smiles")
    assert_identical(table, expected("ab"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("all_bad.smi", "none of 2"), ("empty.smi", "no records"), ("header_only.csv", "no records")],
)
def test_a_file_with_nothing_to_score_fails(molecule_model, name, cause):
    assert cause in failure("score", molecule_model, INPUTS / "smiles" / name)


def test_training_refuses_too_few_records_and_counts_bad_ones(tmp_path):
    assert "too few" in failure("train", INPUTS / "smiles/one_record.smi", "-o", tmp_path / "m")
    mixed = tmp_path / "mixed.smi"
    mixed.write_text((INPUTS / "smiles/normal_257.smi").read_text() + "C1CC\n")
    said = run("train", mixed, "-o", tmp_path / "m", "--epochs", 1, "--batch-size", 41).stderr
    assert "skipped 1 of 258" in said


ROWS = [("id", "smiles"), ("x1", A), ("x2", B), ("x3", C)]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)
SAVED_AS = {
    "semicolons.csv": CLEAN.replace(",", ";").encode(),
    "stated_separator.csv": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "tabs.tsv": CLEAN.replace(",", "\t").encode(),
    "bars.txt": CLEAN.replace(",", "|").encode(),
    "spaces.txt": CLEAN.replace(",", " ").encode(),
    "padded.csv": CLEAN.replace(",", " , ").encode(),
    "UPPER.CSV": CLEAN.replace("id,smiles", "ID,SMILES").encode(),
    "title.csv": ("Screening deck,\nExported in May,\n,\n" + CLEAN).encode(),
    "empty_rows.csv": CLEAN.replace("\n", "\n,\n\n").encode(),
    "old_mac.csv": CLEAN.replace("\n", "\r").encode(),
    "wide.csv": CLEAN.encode("utf-16"),
    "joined.csv": CLEAN.replace("x3", "id,smiles\nx3").encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "packed.csv.xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", [*SAVED_AS, "packed.zip", "typed.parquet", "typed.xlsx"])
def test_however_a_table_is_saved_it_reads_the_same(name, tmp_path):
    path, frame = tmp_path / name, pd.DataFrame(ROWS[1:], columns=ROWS[0])
    if name in SAVED_AS:
        path.write_bytes(SAVED_AS[name])
    elif name.endswith("zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("deck.csv", CLEAN)
            archive.writestr("__MACOSX/._deck.csv", "junk")
    else:
        (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(path, index=False)
    assert [(record.id, record.sample) for record in graphad.read(path)] == ROWS[1:]


@pytest.mark.parametrize("name", ["smiles/clean.smi", "smiles/clean.smi.gz", "sdf/clean.sdf"])
def test_standard_input(molecule_model, expected, name):
    table = score(molecule_model, "-", input=(INPUTS / name).read_bytes())
    assert_identical(table, expected("abc"))


def test_ogb_molecules_score_as_their_smiles(scored, expected):
    table = scored("ogb/ogbg_moltiny")
    assert table.n_nodes.tolist() == ["11", "14", "1", "12", "6", "6"]
    assert_identical(table.anomaly_score[[0, 1, 3]], expected("abc"))
    assert_all_identical(table.anomaly_score[4:])


def test_ogb_labels_splits_and_raw_graphs():
    folder = INPUTS / "ogb/ogbg_moltiny"
    before = sorted(folder.rglob("*"))
    data = graphad.read(folder)
    assert [len(data.splits[name]) for name in ("train", "valid", "test")] == [3, 1, 2]
    with pytest.raises(graphad.GraphadError, match="--label-column"):
        data.with_label(0)
    columns = pd.read_csv(folder / "mapping/mol.csv.gz").drop(columns=["smiles", "mol_id"])
    for name, values in columns.items():
        labels = graphad.read(folder, label_column=name).labels
        assert [label is None for label in labels] == values.isna().tolist()
    graphs = [record.sample for record in graphad.read(folder, format="ogb-graphs")]
    sizes = [(11, 11), (14, 15), (1, 0), (12, 12), (6, 5), (6, 5)]
    assert [(graph.n_nodes, len(graph.edges)) for graph in graphs] == sizes
    assert sorted(folder.rglob("*")) == before


def test_python_objects_are_read_and_left_unchanged(molecule_detector, expected):
    salt = Chem.MolFromSmiles(f"{A}.Cl")
    series = pd.Series([A, None, C], index=["x", "y", "z"])
    assert_identical(molecule_detector.anomaly_score([salt, B, np.str_(C)]), expected("abc"))
    assert salt.GetNumAtoms() == 12
    table = molecule_detector.score_table(series)
    assert table.id.tolist() == ["x", "y", "z"]
    assert_same_with_gaps(table, expected("a-c"))
    assert_same_with_gaps(molecule_detector.score_table(series.to_frame("SMILES")), expected("a-c"))
    with pytest.raises(graphad.GraphadError, match=r"record 2 \(id 'y'\)"):
        molecule_detector.anomaly_score(series)


def test_the_salt_of_a_common_counter_ion_is_no_mixture(molecule_detector):
    table = molecule_detector.score_table(["[Na+].[O-]C(=O)c1ccccc1", "OC(=O)c1ccccc1"])
    assert_all_identical(table.anomaly_score)
    assert table.message.nunique(dropna=False) == 1
