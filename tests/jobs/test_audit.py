"""What a scan finds wrong with a library, and what it and ``pick`` filter out."""

import pandas as pd
import pytest
from rdkit import Chem

import graphad
from helpers import SAMPLES, failure, results, run

LIBRARY = [record.sample for record in graphad.read(SAMPLES / "library.smi")[:80]]
BASE, MIRROR = "CCCN[C@H]1CCc2nc(N)sc2C1", "CCCN[C@@H]1CCc2nc(N)sc2C1"
PROPRANOLOL = "CC(C)NCC(O)COc1cccc2ccccc12"
# Each id's SMILES, property and issues.
DRAWINGS = {
    "radical": (f"[Cl].{PROPRANOLOL}", "1", "radical;mixture"),
    "unbalanced": ("[Na+].CCCCCCOc1ccccc1", "1", "net_charge"),
    "r_group": ("*c1ccc(O)cc1", "1", "r_group"),
    "mixture": ("CCCCCCBr.Oc1ccccc1I", "1", "mixture"),
    "iodide": ("[K+].[I-]", "1", "inorganic"),
    "zinc": ("Cl[Zn]Cl", "1", "inorganic"),
    "base": (BASE, "1", "duplicate"),
    "salt": (f"Cl.{BASE}", "1.0", "duplicate"),
    "mirror": (MIRROR, "0", ""),
    "pyridone": ("O=c1cc(I)cc[nH]1", "1", "duplicate;conflict"),
    "pyridinol": ("Oc1cc(I)ccn1", "0", "duplicate;conflict"),
    "unmeasured": ("Oc1nccc(I)c1", "", "duplicate;conflict"),
    "trans": ("C/C=C/c1ccccc1Br", "1", ""),
    "cis": ("C/C=C\\c1ccccc1Br", "0", ""),
}
PILE = pd.DataFrame(
    [(f"m{n}", smiles, "1") for n, smiles in enumerate(LIBRARY)]
    + [(name, *row[:2]) for name, row in DRAWINGS.items()],
    columns=["id", "smiles", "active"],
)


@pytest.fixture(scope="module")
def audited():
    return graphad.scan(PILE, property="active").set_index("id")


def test_each_fault_is_named_and_stereoisomers_are_no_duplicates(audited):
    assert audited.issues[list(DRAWINGS)].to_dict() == {
        name: row[2] for name, row in DRAWINGS.items()
    }
    assert set(audited.issues[:80]) == {""}
    assert audited.attrs["summary"]["issues"]["conflict"] == 3


def test_the_parent_shows_what_was_standardised(audited):
    parents = audited.parent_smiles
    assert parents["salt"] == parents["base"] == Chem.CanonSmiles(BASE) != parents["mirror"]
    assert parents["pyridinol"] == parents["pyridone"]
    assert parents["iodide"] == "[I-].[K+]"


def test_notes_tell_a_salt_from_a_mixture(audited):
    assert audited.message["unbalanced"].startswith("unbalanced charge")
    assert audited.message["iodide"].startswith("salt")
    assert audited.message["zinc"] == ""


def test_a_scan_takes_the_filters_of_pick(audited, tmp_path):
    PILE.to_csv(pile := tmp_path / "pile.csv", index=False)
    flags = ["--elements", "C,N,O,S,F,Cl,Br", "--reject", "C=C", "--rejects", tmp_path / "out.csv"]
    kept, rejects = results(run("scan", pile, *flags).stdout), pd.read_csv(tmp_path / "out.csv")
    assert sorted([*kept.id, *rejects.id]) == sorted(PILE.id)
    assert rejects.set_index("id").reason["cis"] == "a match of C=C"
    assert "element" in rejects.set_index("id").reason["zinc"]
    assert kept.anomaly_score.tolist() == pytest.approx(audited.anomaly_score[kept.id].tolist())
    assert sorted(kept["rank"].astype(int)) == list(range(1, len(kept) + 1))
    assert "not valid SMARTS" in failure("scan", pile, "--reject", "C((", status=2)
    assert "no column 'potency'" in failure("scan", pile, "--property", "potency")


def test_a_card_and_the_results_name_the_same_copy(tmp_path):
    table = graphad.scan(PILE, nearest=True, report=tmp_path / "r.html", top=100).set_index("id")
    assert (table.nearest_id["base"], table.nearest_similarity["base"]) in (
        ("salt", 1),
        ("mirror", 1),
    )
    page = (tmp_path / "r.html").read_text()
    assert "it is a copy of salt" in page
    assert "it is a stereoisomer or an isotopic form of" in page


@pytest.fixture(scope="module")
def owner():
    return graphad.MoleculeDetector(false_alarm_rate=0.05).fit(
        [*LIBRARY, BASE, "c1ccc2c(c1)Cc1ccccc12"]
    )


def test_ownership_knows_stereochemistry_and_junk_is_vetoed(owner, tmp_path):
    vendor = [MIRROR, f"Cl.{BASE}", "O=C(c1ccccc1)N1CNOCC1"]
    picks = graphad.pick(owner, vendor, 1, alerts="PAINS", rejects=tmp_path / "r.csv")
    assert picks.message.tolist() == ["a stereoisomer of the owned compound 81"]
    first, second = pd.read_csv(tmp_path / "r.csv").reason
    assert first == "in the training data: 81"
    assert "implausible" in second
    assert len(graphad.pick(owner, vendor, 2, alerts="none")) == 2


def test_only_a_slip_is_likened_to_a_drawing_error_and_groups_have_names(owner):
    rare, slip, acid = map(
        repr, owner.explain(["CN(C)C(=O)Oc1ccc[n+](C)c1", "O=C(c1ccccc1)N1CNOCC1", "OC(=O)C(=O)O"])
    )
    assert "rare here" in rare
    assert "drawing error" not in rare
    assert "drawing error" in slip
    assert "carboxylic acid" in acid
    assert "[" not in acid


def test_no_dummy_atom_is_seen_where_there_was_none(owner):
    assert not any("dummy" in line for line in owner.describe())
    assert "dummy atom" in owner.score_table(["*c1ccccc1"]).message[0]


def test_an_alias_in_cxsmiles_is_an_error(owner):
    assert "alias 'NO2'" in owner.score_table(["CC |$;NO2$|"]).message[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [("Catalog No", [101, 205, 307]), ("CMPD_CHEMBLID", ["CHEMBL1", "CHEMBL22", "CHEMBL3"])],
)
def test_the_only_column_of_codes_is_the_id(name, cells):
    frame = pd.DataFrame({"exp": [1.5, 2, 3], name: cells, "smiles": LIBRARY[:3]})
    assert graphad.read(frame).ids == list(map(str, cells))


def test_a_huge_molecule_is_written_with_no_layout(owner, tmp_path):
    graphad.screen(owner, ["N" + "CC(=O)N" * 100 + "CC(=O)O"], output=tmp_path / "x.sdf")
    (molecule,) = Chem.SDMolSupplier(str(tmp_path / "x.sdf"))
    assert molecule.GetNumAtoms() == 405
    assert not molecule.GetConformer().GetPositions().any()


def test_a_comparison_lists_what_is_shared_and_its_smarts_match_what_they_count():
    enols = [f"{'C' * n}C1CC2CC(=O)C=C(O)C2C(O)=C1" for n in range(1, 25)]
    piperidines = [f"{'C' * n}C1CCN(C)CC1" for n in range(1, 25)]
    second = [*enols, *piperidines, f"Cl.{LIBRARY[0]}"]
    found = graphad.compare(
        [text for text in LIBRARY if "N1CCCCC1" not in text or text == LIBRARY[0]], second
    )
    assert [(both["id_a"], both["id_b"]) for both in found["in_both"]] == [("1", "49")]
    names = [feature["name"] for feature in found["only_in_b"]]
    assert "piperidine" in names
    assert "C1CCNCC1" not in names
    (scaffold,) = (feature for feature in found["only_in_b"] if feature["kind"] == "scaffold")
    pattern = Chem.MolFromSmarts(scaffold["smarts"])
    assert (
        sum(Chem.MolFromSmiles(text).HasSubstructMatch(pattern) for text in second)
        == scaffold["count_b"]
        == 24
    )
