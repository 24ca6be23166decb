"""The docs' ``bash`` and ``python`` examples run on the samples. ``sh`` marks those that cannot."""

import re
import shlex

import pytest

import generate
import graphad
from helpers import ROOT, SAMPLES, dgl, run

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
# An example, and any output that is shown right after it.
EXAMPLE = re.compile(r"(?ms)^```(bash|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?")
DECIMAL = re.compile(r"-?\d+\.\d+(?:e-\d+)?")


def assert_shows(shown, printed):
    """The shown lines were printed, but for the last digits of their numbers."""
    by_words = {DECIMAL.sub("#", line): line for line in printed.splitlines()}
    for line in shown.splitlines():
        assert DECIMAL.sub("#", line) in by_words
        found, expected = (
            DECIMAL.findall(text) for text in (by_words[DECIMAL.sub("#", line)], line)
        )
        assert list(map(float, found)) == pytest.approx(list(map(float, expected)), rel=0.01)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    if dgl is None and "batch.graph." in page.read_text():
        pytest.skip("DGL is not installed")
    (tmp_path / "datasets").symlink_to(SAMPLES)
    monkeypatch.chdir(tmp_path)
    # Many examples train the same model. The tutorials and notebooks train at full length.
    if page.parent.name != "tutorials":
        monkeypatch.setattr("graphad.model.stages.encoder._MAX_EPOCHS", 2)
    names = {}
    for language, code, shown in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
            assert_shows(shown, capsys.readouterr().out)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            assert program == "graphad"
            assert_shows(shown, run(*arguments).output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]


@pytest.mark.parametrize("name", [name for name in graphad.__all__ if name.endswith("Detector")])
def test_help_describes_every_setting(name):
    detector = getattr(graphad, name)
    headings = re.findall(r"(?m)^(\w[\w, ]*?)(?: : .*)?\n    \S", detector.__doc__)
    assert set(detector().get_params()) == {n for line in headings for n in line.split(", ")}


@pytest.mark.parametrize("name", generate.PAGES)
def test_the_reference_is_current(name):
    assert (generate.FOLDER / name).read_text() == generate.page(name), "run make docs"


def test_the_citation_and_the_changelog_name_this_version():
    assert f"version: {graphad.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"## {graphad.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
