"""One compound gets one score, and a real error is never erased."""

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.MolStandardize.rdMolStandardize import TautomerEnumerator

import graphad
from freeze import FROZEN
from graphad.kinds.molecule.standard import Standard
from helpers import SAMPLES, assert_all_identical, run, score

MERGING, ANILIDE = Standard(merges_tautomers=True), "CC(=O)Nc1ccccc1"
DRAWINGS = [
    "CS(=O)c1ccccc1 C[S+]([O-])c1ccccc1",
    "CS(=O)(=O)c1ccccc1 C[S+2]([O-])([O-])c1ccccc1 C[S+](=O)([O-])c1ccccc1",
    "CCCCS(=O)(=O)O CCCC[S+2]([O-])([O-])[O-].[K+]",
    "CP(C)(=O)c1ccccc1 C[P+](C)([O-])c1ccccc1",
    "CCCN=[N+]=[N-] CCC[N-][N+]#N",
    "CCCCCCC(=O)O CCCCCCC(=O)O[Na] CCCCCCC(=O)[O-].[Na+] CCCCCCC(=O)O[Ca]OC(=O)CCCCCC",
    "CCCCCO CCCCCO[K] CCCCC[O-].[Li+]",
    "CCCCCN CCCCC[NH3+] CCCCC[NH3+].O=[N+]([O-])[O-] CCCCCN.OCl(=O)(=O)=O.O",
    "C[N+](C)(C)CC(=O)[O-] C[N+](C)(C)CC(=O)O.[Cl-]",
    "CCn1ccnc1 CCn1cc[nH+]c1 CC[n+]1cc[nH]c1",
    "CN(C)c1ccncc1 CN(C)c1cc[nH+]cc1.[Cl-] C[N+](C)=C1C=CNC=C1.[Cl-]",
    "Cn1cc[n+](CC)c1.[Cl-] C[n+]1ccn(CC)c1",
    "CCC1C(=O)N(C)N(C)C1=O CC[C-]1C(=O)N(C)N(C)C1=O.[Na+]",
]
TAUTOMERS = [
    "O=c1cccc[nH]1 Oc1ccccn1 OC1=NC=CC=C1",
    "Cc1c[nH]cn1 Cc1cnc[nH]1",
    "Cc1nnn[nH]1 Cc1nn[nH]n1 Cc1nnn[n-]1",
    "CC(=O)CC(C)=O CC(O)=CC(C)=O",
    "CC(=O)NC CC(O)=NC",
    "Nc1ccccn1 N=c1cccc[nH]1",
    "Nc1nc2[nH]cnc2c(=O)[nH]1 Nc1nc(O)c2[nH]cnc2n1 N=c1[nH]c(O)c2ncnc2[nH]1",
    "CC1=NN(c2ccccc2)C(=O)C1 Cc1cc(O)n(-c2ccccc2)n1 Cc1cc(=O)n(-c2ccccc2)[nH]1",
    "O=c1cc(O)c2ccccc2o1 Oc1cc(=O)c2ccccc2o1 O=C1CC(=O)c2ccccc2O1",
    "CN(C)C(=N)N=C(N)N CN(C)C(=N)NC(=N)N",
    "Oc1ccccc1 O=C1C=CCC=C1 O=C1C=CC=CC1",
]


@pytest.mark.parametrize("forms", DRAWINGS + TAUTOMERS)
def test_every_drawing_of_a_compound_gets_one_score_and_no_warning_note(forms, molecule_detector):
    forms = forms.split()
    molecules = [Chem.MolFromSmiles(text) for text in forms]
    respelled = [
        s for m in molecules for s in Chem.MolToRandomSmilesVect(m, 3, 1, kekuleSmiles=True)
    ]
    table = molecule_detector.score_table(forms + molecules + respelled)
    assert_all_identical(table.anomaly_score)
    assert not table.message.str.contains("mixture|charge").any()


@pytest.mark.parametrize(
    "smiles",
    [
        "CC(=O)c1ccc(O)cc1",
        "Oc1cccc2cccnc12",
        "O=C1Cc2ccccc2N1",
        "CC=CCC(C)=O",
        "CC(C)=NO",
        "O=C(C)Nc1nccs1",
    ],
)
def test_a_usual_tautomer_stays(smiles):
    assert MERGING.smiles(smiles) == Chem.CanonSmiles(smiles)


@pytest.mark.parametrize(
    "smiles", ["O=c1[nH]cnc2[nH]ncc12", "Cc1nc(-c2cc[nH]n2)[nH]c1C", "S=c1[nH]cnc2nc[nH]c12"]
)
def test_the_aromatic_tautomers_that_rdkit_lists_are_one(smiles):
    def is_aromatic(form):
        return all(atom.GetIsAromatic() for atom in form.GetAtoms() if atom.IsInRing())

    forms = list(filter(is_aromatic, TautomerEnumerator().Enumerate(Chem.MolFromSmiles(smiles))))
    assert len(forms) > 1
    assert len(set(map(MERGING.smiles, forms))) == 1


def test_the_search_for_a_tautomer_is_capped(monkeypatch):
    assert MERGING.smiles("Oc1ccccn1") == "O=c1cccc[nH]1"
    assert MERGING.smiles("C" * 300 + "c1ccc(O)nc1").count("=O") == 0
    monkeypatch.setattr("graphad.kinds.molecule.tautomers._MOST_STEPS", 1)
    assert MERGING.smiles("Oc1ccccn1") == "Oc1ccccn1"


@pytest.mark.parametrize(
    ("smiles", "named"),
    [
        *((f"[CH2{sign}]{ANILIDE[1:]}", f"[CH2{sign}]") for sign in "+-"),
        ("CC(=O)[NH2+]c1ccccc1", "[NH2+]"),
        ("CC(=O)N([Al])c1ccccc1", "Al"),
        ("CC(=[OH+])Nc1ccccc1", "[OH+]"),
        *(
            (f"{ANILIDE}.{stray}", stray)
            for stray in ("[Hg]", "[Pd]", "[U]", "*", "C", "[Fe+2]", "[Na+3]", "CCCCBr")
        ),
    ],
)
def test_a_real_error_raises_the_score_and_is_named(smiles, named, molecule_detector):
    table = molecule_detector.score_table([ANILIDE, smiles, f"{smiles}.O.Cl"])
    assert table.anomaly_score[1] > table.anomaly_score[0] + 1
    assert_all_identical(table.anomaly_score[1:])
    assert named in table.message[1]


def test_a_model_remembers_its_standardisation(trained, tmp_path):
    (tmp_path / "pair.smi").write_text("O=c1cccc[nH]1\nOc1ccccn1\n")
    keeping = trained("smiles/normal_257.smi", "--tautomers", "keep")
    assert score(keeping, tmp_path / "pair.smi").anomaly_score.nunique() == 2
    assert "tautomers: kept" in run("inspect", keeping).stdout
    graphad.load_model(FROZEN / "format-1" / "molecule-multisphere.graphad").save(tmp_path / "old")
    old = graphad.load_model(tmp_path / "old")
    assert old.tautomers == "keep"
    assert_all_identical(old.anomaly_score([ANILIDE, f"{ANILIDE}.[Hg]", f"[CH2+]{ANILIDE[1:]}"]))
    assert np.ptp(old.anomaly_score(["CS(C)=O", "C[S+](C)[O-]"])) > 0.01


def test_atoms_keep_the_numbers_of_the_input(molecule_detector):
    (found,) = molecule_detector.explain(["Cl.Oc1ccc(CC[Se]C)cn1"])
    assert found.top_nodes[0] == 8
    assert np.isnan(found.node_scores).tolist() == [True] + [False] * 11


def test_drawing_errors_are_flagged_at_their_atom():
    detector = graphad.MoleculeDetector().fit(SAMPLES / "library.smi")
    errors = {"OC(c1ccccc1)N1CCOCC1": (0, 1, 8), "O=C(c1ccccc1)N1CNOCC1": (9, 10, 11)}
    assert not detector.is_anomaly(["O=C(c1ccccc1)N1CCOCC1"])[0]
    for found, atoms in zip(detector.explain(list(errors)), errors.values(), strict=True):
        assert found.is_anomaly
        assert found.top_nodes[0] in atoms
        assert found.causes[0].startswith(f"atom {found.top_nodes[0]} ")
