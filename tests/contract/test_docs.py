"""The docs' ``bash`` and ``python`` examples run on the samples. ``sh`` marks those that cannot."""

import re
import shlex

import pytest

import graphad
from helpers import ROOT, SAMPLES, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "datasets").symlink_to(SAMPLES)
    monkeypatch.chdir(tmp_path)
    # Many examples train the same model. The demo and the notebooks train at full length.
    monkeypatch.setattr("graphad.model.stages.encoder._MAX_EPOCHS", 2)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            assert program == "graphad"
            run(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]


def test_public_names_and_settings_are_documented():
    page = (ROOT / "docs" / "python.md").read_text()
    detectors = [getattr(graphad, name) for name in graphad.__all__ if name.endswith("Detector")]
    settings = [name for detector in detectors for name in detector().get_params()]
    names = [*graphad.__all__, *graphad.plot.__all__, *settings]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", page)] == []


@pytest.mark.parametrize("name", [name for name in graphad.__all__ if name.endswith("Detector")])
def test_help_describes_every_setting(name):
    detector = getattr(graphad, name)
    headings = re.findall(r"(?m)^    (\w[\w, ]*?)(?: : .*)?\n        \S", detector.__doc__)
    assert set(detector().get_params()) == {n for line in headings for n in line.split(", ")}
