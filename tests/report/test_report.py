"""The report, in a real headless browser."""

import base64
import io

import pandas as pd
import pytest
from pypdf import PdfReader
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

import graphad
from browsing import assert_whole, downloaded, find, texts
from helpers import DETECTORS, SAMPLES, failure, planted, run

MARKUP = "=<img src=x onerror=\"document.title='ran'\"></script>"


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


def test_cards_sort_group_filter_and_export(browser, report):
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
    exported = pd.read_csv(downloaded(browser, "#export", "unusual.csv"))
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
    monkeypatch.delattr("graphad.jobs.explain.ScoringPool")
    flags = ["-o", tmp_path / "again.html", "--results", tmp_path / name, "--top", 20]
    run("explain", *job, *flags)
    assert (tmp_path / "again.html").read_text() == report.read_text()
    assert "not from this model and input" in failure(
        "explain", job[0], SAMPLES / "library.smi", *flags
    )


def test_a_part_of_the_results_is_not_counted_as_the_whole(browser, job, tmp_path):
    run("score", *job, "-o", tmp_path / "top.csv", "--top", 3)
    run("explain", *job, "-o", page := tmp_path / "page.html", "--results", tmp_path / "top.csv")
    browser.get(page.as_uri())
    assert texts(browser, ".tiles div")[:2] == ["3\nlisted, of 102 records", "≥ 3\nflagged"]


def test_another_rate_is_counted_and_flagged_records_without_a_card_are_owned_to(
    browser, job, tmp_path
):
    run("score", *job, "-o", scores := tmp_path / "scores.csv")
    flags = ["--results", scores, "--false-alarm-rate", 0.2, "--top", 4]
    run("explain", *job, "-o", page := tmp_path / "page.html", *flags)
    browser.get(page.as_uri())
    count = (pd.read_csv(scores).p_value <= 0.2).sum()
    assert texts(browser, ".tiles b")[1:3] == [str(count), "20.2"]
    assert f"{count - 4} rank below these 4" in texts(browser, "#uncarded")[0]


def test_a_failed_record_is_traced_to_its_line(browser, report):
    browser.get(report.as_uri())
    assert texts(browser, "#errors td")[:3] == ["102", "103", "broken"]


@pytest.mark.parametrize("wanted", ["Pt", "platinum", "U"])
def test_the_filter_finds_an_element(browser, report, wanted):
    browser.get(report.as_uri())
    browser.find_element(By.ID, "filter").send_keys(wanted)
    assert texts(browser, "article .id") == [MARKUP]


def test_the_filter_finds_a_scaffold_and_cards_draw_their_fragments(browser, report):
    browser.get(report.as_uri())
    assert all("training molecules" in text for text in texts(browser, ".details figcaption"))
    assert len(find(browser, ".details img")) >= 20
    scaffolds = pd.read_csv(downloaded(browser, "#export", "unusual.csv")).scaffold
    browser.find_element(By.ID, "filter").send_keys(longest := max(scaffolds, key=len))
    assert len(find(browser, "article")) == scaffolds.str.contains(longest, regex=False).sum()


def test_back_leaves_the_cards_in_step_with_the_filters(browser, report):
    browser.get(report.as_uri())
    browser.find_element(By.ID, "filter").send_keys("platinum")
    # Such a listener keeps the page out of the cache, so that Back builds it again.
    browser.execute_script("addEventListener('unload', () => {})")
    (other := report.with_name("other.html")).write_text("<p>another page")
    browser.get(other.as_uri())
    browser.back()
    typed = lambda: browser.find_element(By.ID, "filter").get_attribute("value")  # noqa: E731
    WebDriverWait(browser, 10).until(
        lambda _: typed() == "platinum" and len(find(browser, "article")) == 1
    )


def test_no_card_is_split_across_printed_pages(browser, report):
    browser.get(report.as_uri())
    pages = [
        p.extract_text()
        for p in PdfReader(io.BytesIO(base64.b64decode(browser.print_page()))).pages
    ]
    starts, ends = ([text.count(mark) for text in pages] for mark in ("· score", "by Tanimoto"))
    assert (sum(starts), starts) == (20, ends)
    assert "Download" not in "".join(pages)


def test_a_drawing_takes_the_width_of_a_phone(browser, report):
    browser.get(report.as_uri())
    browser.set_window_size(500, 900)
    width = find(browser, "article .pictures img")[0].size["width"]
    browser.set_window_size(1200, 900)
    assert width >= 340
