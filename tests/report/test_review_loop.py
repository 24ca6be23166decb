"""Scan, review in a real browser, learn, and review again, by the commands that the page gives."""

import shlex
import shutil

import pandas as pd
import pytest
from rdkit import Chem
from selenium.webdriver import ActionChains

import graphad
from browsing import assert_whole, click, downloaded, find, texts
from helpers import SAMPLES, run

FLUORINATED = {f"-pfas {n}": f"F{'C(F)(F)' * n}C(=O)O" for n in range(7, 13)}
OTHERS = {"=platinum": "I[Pt](I)(I)CC[Pt](I)(I)I", "boron": "OB(O)B(O)OB(Br)CCB(Br)Br"}


@pytest.fixture
def pile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    normal = graphad.read(SAMPLES / "library.smi")[:150]
    rows = {record.id: record.sample for record in normal} | FLUORINATED | OTHERS
    pd.DataFrame(rows.items(), columns=["code", "smiles"]).to_csv("my pile.csv", index=False)
    return ["my pile.csv", "--id-column", "code"]


def follow_the_page(browser, folder):
    shutil.copy(downloaded(browser, "#download", "verdicts.csv"), folder)
    for command in texts(browser, "#next code"):
        run(*shlex.split(command)[1:])
    browser.get((folder / "next.html").as_uri())
    return pd.read_csv(folder / "verdicts.csv").set_index("row").verdict.to_dict()


def test_a_scan_is_reviewed_twice_and_keeps_every_verdict(browser, pile, tmp_path):
    run("scan", *pile, "--top", 10, "--report")
    browser.get((tmp_path / "report.html").as_uri())
    assert texts(browser, ".group h3")[0].startswith("6 like -pfas")
    click(browser, ".group [data-verdict=normal]")
    for name, keys in (("=platinum", "a"), ("boron", "nku")):
        click(browser, "article h3", texts(browser, "article .id").index(name))
        ActionChains(browser).send_keys(keys).perform()
    browser.refresh()
    assert texts(browser, "#download") == ["Download 7 verdicts"]
    assert len(find(browser, "article[data-marked=normal]")) == 6
    first = follow_the_page(browser, tmp_path)
    assert first == dict.fromkeys(range(151, 157), "normal") | {157: "anomaly"}
    assert texts(browser, "article .id")[0] == "boron"
    assert not {*FLUORINATED, "=platinum"} & set(texts(browser, "article .id"))
    click(browser, "article [data-verdict=anomaly]")
    assert follow_the_page(browser, tmp_path) == first | {158: "anomaly"}
    assert_whole(browser)


def test_a_models_report_leads_to_an_update(browser, pile, trained, tmp_path):
    shutil.copy(trained(SAMPLES / "library.smi"), "old.graphad")
    run("explain", "old.graphad", *pile, "-o", "report.html", "--top", 8)
    browser.get((tmp_path / "report.html").as_uri())
    ids = texts(browser, "article .id")
    click(browser, "article [data-verdict=anomaly]", ids.index("-pfas 8"))
    find(browser, "#filter")[0].send_keys("an")
    assert follow_the_page(browser, tmp_path) == {152: "anomaly"}
    assert "like the known anomaly -pfas 8" in texts(browser, "main")[0]
    assert "1 that rank among them" in texts(browser, "#judged")[0]


def test_selected_molecules_export_as_smiles_and_sdf(browser, pile, trained, tmp_path):
    run("explain", trained(SAMPLES / "library.smi"), *pile, "-o", "report.html", "--top", 8)
    browser.get((tmp_path / "report.html").as_uri())
    click(browser, ".group .select")
    assert texts(browser, "#exporting") == ["the 6 selected"]
    smiles, sdf = (
        downloaded(browser, f"[data-file='{name}']", name)
        for name in ("molecules.smi", "molecules.sdf")
    )
    assert {record.id: record.sample for record in graphad.read(smiles)} == FLUORINATED
    found = {m.GetProp("_Name"): Chem.MolToSmiles(m) for m in Chem.SDMolSupplier(str(sdf))}
    assert found == {name: Chem.CanonSmiles(text) for name, text in FLUORINATED.items()}


def test_a_selected_graph_exports_its_own_edges(browser, trained, tmp_path):
    model, data = trained(SAMPLES / "payments.csv"), SAMPLES / "new_payments.csv"
    run("explain", model, data, "-o", page := tmp_path / "page.html", "--top", 3)
    browser.get(page.as_uri())
    click(browser, "article .select", 1)
    found, edges = pd.read_csv(downloaded(browser, "[data-file]", "edges.csv")), pd.read_csv(data)
    own = edges[edges.group == texts(browser, "article .id")[1]].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, own[list(found)], check_dtype=False)
    assert "amount" in found
