import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import browsing
import graphad
from helpers import ALL_DETECTORS, INPUTS, OWN_SIZE, SAMPLES, planted, run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def fitted():
    """A detector of any kind and method on ``planted`` data. Tests must not change it."""

    @cache
    def fit(kind, method="multisphere"):
        # The encoder of molecules is pretrained, so their defaults are quick.
        settings = {} if kind == "molecule" else {"epochs": 8, **OWN_SIZE[kind]}
        return ALL_DETECTORS[kind](method=method, **settings).fit(planted(kind)[0])

    return fit


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The file that ``graphad train`` writes for these arguments."""

    @cache
    def train(data, *flags):
        model = tmp_path_factory.mktemp("model") / "model.graphad"
        epochs = () if str(data).startswith("smiles/") else ("--epochs", 5)
        run("train", INPUTS / data, "-o", model, *epochs, *flags)
        return model

    return train


@pytest.fixture(scope="session")
def molecule_model(trained):
    return trained("smiles/normal_257.smi")


@pytest.fixture(scope="session")
def molecule_detector(molecule_model):
    return graphad.load_model(molecule_model)


@pytest.fixture(scope="session")
def public_data():
    if not (folder := os.environ.get("GRAPHAD_DATA")):
        pytest.skip("GRAPHAD_DATA does not name a folder of the public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def long_run(tmp_path_factory, molecule_detector):
    """A file of many chunks, and its results."""
    smiles = [record.sample for record in graphad.read(SAMPLES / "library.smi")] * 20
    path = tmp_path_factory.mktemp("long") / "long.smi"
    path.write_text("".join(f"{text} m{number}\n" for number, text in enumerate(smiles)))
    return path, molecule_detector.score_table(path)


def pytest_generate_tests(metafunc):
    """Run a test of the page in Chromium, or in the ``BROWSERS`` of its module."""
    if "browser" in metafunc.fixturenames:
        browsers = getattr(metafunc.module, "BROWSERS", ["chromium"])
        metafunc.parametrize("browser", browsers, indirect=True, scope="module")


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with getattr(browsing, request.param)(downloads) as driver:
        driver.downloads = downloads
        driver.set_window_size(1200, 900)
        yield driver
