"""The report, in a real headless browser."""

import os
import shutil

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

import graphad
from graphad.report import page
from support import DETECTORS, SAMPLES, failure, planted, run

MARKUP = "=<img src=x onerror=\"document.title='ran'\"></script>"
QUIET = (
    "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for flag in ["headless", *QUIET.split(), *["no-sandbox"] * (os.getuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.set_network_conditions(offline=True, latency=0, throughput=0)
        yield chrome


@pytest.fixture(scope="module")
def job(tmp_path_factory, trained):
    """A model, and candidates with a bad record and an id that is both markup and a formula."""
    frame = pd.read_csv(SAMPLES / "candidates.csv")[["id", "smiles"]]
    frame.loc[100], frame.loc[101] = (MARKUP, "I[Pt](I)(I)[U]"), ("broken", "C1CC")
    frame.to_csv(path := tmp_path_factory.mktemp("job") / "new.csv", index=False)
    return trained(SAMPLES / "library.smi"), path


@pytest.fixture(scope="module")
def report(job):
    run("explain", *job, "-o", path := job[1].with_name("report.html"), "--top", 20)
    return path


def texts(browser, selector):
    return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector)]


def assert_whole(browser):
    assert browser.execute_script("return [...document.images].every(i => i.naturalWidth > 0)")
    assert browser.get_log("browser") == []


def test_the_page_opens_offline_with_the_right_counts(browser, report, job):
    browser.get(report.as_uri())
    table = graphad.load_model(job[0]).score_table(job[1])
    assert texts(browser, ".tiles b") == ["101", str(table.is_anomaly.sum()), "1.0", "1"]
    assert texts(browser, "article .id") == table.nlargest(20, "anomaly_score").id.tolist()
    assert MARKUP in texts(browser, "article .id")
    assert browser.title == "Unusual molecules in new.csv"
    assert "ring 1 is not closed" in texts(browser, "#errors")[0]
    assert "not mean toxic or inactive" in texts(browser, "header")[0]
    assert_whole(browser)


def test_cards_sort_group_filter_and_export(browser, report, downloads):
    browser.get(report.as_uri())
    Select(browser.find_element(By.ID, "sort")).select_by_value("row")
    rows = [int(text.split()[1]) for text in texts(browser, "article .facts")]
    assert (len(rows), rows) == (20, sorted(rows))
    browser.find_element(By.ID, "by-series").click()
    assert sum(int(t.rpartition("(")[2][:-1]) for t in texts(browser, "h3.series")) == 20
    browser.find_element(By.ID, "only-flagged").click()
    assert set(texts(browser, ".badge")) == {"flagged"}
    browser.find_element(By.ID, "filter").send_keys("ONERROR")
    assert texts(browser, "#showing") == ["1 of 20 shown"]
    browser.find_element(By.ID, "export").click()
    WebDriverWait(browser, 30).until(lambda _: (downloads / "unusual.csv").exists())
    exported = pd.read_csv(downloads / "unusual.csv")
    assert exported[["row", "id"]].to_numpy().tolist() == [[101, f"'{MARKUP}"]]


@pytest.mark.parametrize("kind", DETECTORS)
@pytest.mark.parametrize("method", ["multisphere", "do2hsc"])
def test_every_kind_of_data_has_a_report(browser, fitted, kind, method, tmp_path):
    _, new, odd = planted(kind)
    graphad.write_report(fitted(kind, method), new + odd, tmp_path / "report.html", top=2)
    browser.get((tmp_path / "report.html").as_uri())
    assert sorted(texts(browser, "article .id")) == ["21", "22"]
    assert len(texts(browser, "article img, article meter")) >= 2
    assert_whole(browser)


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_results_are_joined_on_row_not_scored_again(job, report, tmp_path, monkeypatch, name):
    run("score", *job, "-o", tmp_path / name)
    monkeypatch.delattr(page, "scored_in_memory")
    flags = ["-o", tmp_path / "again.html", "--results", tmp_path / name, "--top", 20]
    run("explain", *job, *flags)
    assert (tmp_path / "again.html").read_text() == report.read_text()
    assert "not from this model and input" in failure(
        "explain", job[0], SAMPLES / "library.smi", *flags
    )
