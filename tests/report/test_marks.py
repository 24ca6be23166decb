"""The page keeps every verdict, marks only what is shown, and fits the screen, in both browsers."""

import base64
import io
import json
import shlex

import pandas as pd
import pytest
from pypdf import PdfReader
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

import graphad
from browsing import assert_whole, click, downloaded, find, texts
from helpers import SAMPLES, run

BROWSERS = ("chromium", "firefox")
FLUORINATED = {f"pfas{n}": f"F{'C(F)(F)' * n}C(=O)O" for n in range(7, 11)}
LONG = "OC" + "C(O)" * 90 + "CO"
OTHERS = {
    "long": LONG,
    "nitrous": "[N-]=[N+]=O",
    "dcm": "ClCCl",
    "radical": "[Cl].NCCc1ccccc1",
    "broken": "C1CC",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    normal = graphad.read(SAMPLES / "library.smi")[:120]
    rows = {record.id: record.sample for record in normal} | FLUORINATED | OTHERS
    path = tmp_path_factory.mktemp("marks") / "report.html"
    with pytest.warns(graphad.GraphadWarning, match="skipped 1"):
        graphad.scan(pd.DataFrame(rows.items(), columns=["id", "smiles"]), report=path, top=12)
    return path


@pytest.fixture
def page(browser, report):
    browser.get(report.as_uri())
    browser.execute_script("localStorage.clear(); sessionStorage.clear()")
    browser.get(report.as_uri())
    browser.set_window_size(1200, 900)
    return browser


def verdicts(browser):
    return (
        pd.read_csv(downloaded(browser, "#download", "verdicts.csv"))
        .set_index("id")
        .verdict.to_dict()
    )


def card(browser, name):
    return texts(browser, "article .id").index(name)


def test_two_tabs_keep_each_others_marks(page, report):
    first = page.current_window_handle
    page.switch_to.new_window("tab")
    page.get(report.as_uri())
    second = page.current_window_handle
    page.switch_to.window(first)
    for at in range(3):
        click(page, "article [data-verdict=normal]", at)
    page.switch_to.window(second)
    click(page, "article [data-verdict=anomaly]", 5)
    page.close()
    page.switch_to.window(first)
    WebDriverWait(page, 10).until(lambda _: texts(page, "#download") == ["Download 4 verdicts"])
    page.refresh()
    assert sorted(verdicts(page).values()) == ["anomaly", "normal", "normal", "normal"]


def test_keys_mark_only_what_the_filter_shows(page):
    find(page, "#filter")[0].send_keys("pfas8", Keys.TAB)
    assert not any(group.is_displayed() for group in find(page, ".group"))
    page.execute_script("document.activeElement.blur()")
    shown = texts(page, "article .id")
    ActionChains(page).send_keys("ja").perform()
    assert verdicts(page) == {shown[0]: "anomaly"}


def test_a_group_shows_its_members_and_spares_their_own_verdicts(page):
    assert sorted(texts(page, ".group figcaption")) == sorted(FLUORINATED)
    assert len(find(page, ".group img")) == 4
    click(page, "article [data-verdict=anomaly]", card(page, "pfas8"))
    click(page, ".group [data-verdict=normal]")
    assert verdicts(page) == dict.fromkeys(FLUORINATED, "normal") | {"pfas8": "anomaly"}
    click(page, ".group [data-verdict=normal]")
    assert verdicts(page) == {"pfas8": "anomaly"}


def test_back_and_a_reload_keep_the_selection(page, report):
    click(page, "article .select", card(page, "long"))
    (other := report.with_name("other.html")).write_text("<p>another page")
    page.get(other.as_uri())
    page.back()
    page.refresh()
    assert pd.read_csv(downloaded(page, "#export", "unusual.csv")).id.tolist() == ["long"]


def test_the_filter_finds_what_is_visible_and_nothing_is_no_export(page):
    find(page, "#filter")[0].send_keys("row 125 ")
    assert texts(page, "article .id") == ["long"]
    find(page, "#filter")[0].send_keys("x")
    assert not any(button.is_enabled() for button in find(page, "#export, [data-file]"))


def test_issues_are_counted_and_exported_and_small_molecules_are_folded(page):
    assert texts(page, "#issue-radical summary b") == ["1"]
    click(page, "#issue-small summary")
    assert set(pd.read_csv(downloaded(page, "#issue-small button", "small.csv")).id) == {
        "nitrous",
        "dcm",
    }
    assert not {"nitrous", "dcm"} & set(texts(page, "article .id"))
    assert "inorganic or very small" in texts(page, "#uncarded")[0]
    assert_whole(page)


def test_on_a_small_screen_a_cards_name_and_buttons_and_the_download_are_in_view(page):
    page.set_window_size(1366, 650)
    ActionChains(page).send_keys("jjjjj").perform()
    tops = page.execute_script(
        """const box = (root, part) => root.querySelector(part).getBoundingClientRect();
        const card = document.activeElement;
        return [0, box(document, '#download').top, box(document, '.actions').bottom,
            box(card, 'h3').top, box(card, '.marks').bottom, innerHeight]"""
    )
    assert tops == sorted(tops)


def test_print_has_whole_smiles_and_whole_numbers(page):
    text = "".join(
        p.extract_text() for p in PdfReader(io.BytesIO(base64.b64decode(page.print_page()))).pages
    )
    assert LONG in "".join(text.split())
    assert "129" in text
    assert "Download" not in text


def test_the_next_round_keeps_the_arguments_and_lets_earlier_verdicts_change(
    browser, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "verdicts.csv").write_text("id,verdict\nm1,anomaly\na30,anomaly\nclosed,normal\n")
    flags = ["--per", "node", "--top", "6", "--output", "out.csv", "--no-keep-repeats"]
    run("scan", SAMPLES / "new_transfers.csv", *flags, "--verdicts", "verdicts.csv", "--report")
    browser.get((tmp_path / "report.html").as_uri())
    (command,) = texts(browser, "#next code")
    assert set(flags) <= set(shlex.split(command))
    click(browser, "#earlier summary")
    click(
        browser,
        ".earlier [data-verdict=normal]",
        texts(browser, ".earlier td:nth-child(2)").index("a30"),
    )
    assert verdicts(browser) == {"m1": "anomaly", "a30": "normal", "closed": "normal"}


def test_accounts_export_a_shared_edge_once(browser, tmp_path):
    graphad.scan(SAMPLES / "new_transfers.csv", per="node", top=90, report=tmp_path / "r.html")
    browser.get((tmp_path / "r.html").as_uri())
    found = pd.read_csv(downloaded(browser, "[data-file]", "edges.csv"))
    assert len(found) == len(pd.read_csv(SAMPLES / "new_transfers.csv"))


def test_a_windows_picture_marks_the_cause_and_its_export_has_times(browser, tmp_path):
    detector = graphad.WindowDetector(window="1h").fit(SAMPLES / "transfers.csv")
    graphad.write_report(detector, SAMPLES / "new_transfers.csv", tmp_path / "r.html", top=3)
    browser.get((tmp_path / "r.html").as_uri())
    article = find(browser, "article")[card(browser, "2025-03-09T03:00:00")]
    picture = base64.b64decode(
        find(article, "img")[0].get_attribute("src").partition(",")[2]
    ).decode()
    assert ">48," in picture.partition('fill="#c2341f"')[2].partition("</text>")[0]
    assert "time" in json.loads(article.get_attribute("data-files"))["edges.csv"]["header"]


def test_a_rows_shares_stay_within_its_score_beside_its_other_values(browser, tmp_path):
    detector = graphad.TableDetector().fit(SAMPLES / "parts.csv")
    graphad.write_report(detector, SAMPLES / "new_parts.csv", tmp_path / "r.html", top=8)
    browser.get((tmp_path / "r.html").as_uri())
    for article in find(browser, "article"):
        shares = [float(text.split()[-1]) for text in texts(article, ".bar span:last-child")]
        assert sum(shares) <= 1.01 * max(
            json.loads(article.get_attribute("data-record"))["anomaly_score"], 0
        )
        assert len(find(article, "dl div")) == len(detector.model_.adapter.columns)
    assert "usual range" not in " ".join(texts(browser, ".badge"))
