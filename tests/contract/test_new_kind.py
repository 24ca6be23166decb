"""A kind of record takes its own class and one entry in ``KINDS``, and every job then works."""

import numpy as np
import pandas as pd

import graphad
from graphad.detectors import new_detector
from graphad.kinds import KINDS
from graphad.kinds.base import Kind
from graphad.kinds.shared.dense import PackedArrays
from graphad.kinds.shared.statements import add_neighbours
from graphad.kinds.shared.wording import Wording
from graphad.model.adapter import Adapter, Remarks
from graphad.model.recipe import Plan, Recipe, shaped
from graphad.model.settings import Settings
from helpers import assert_identical


class LetterCounts(Adapter):
    packed_type = PackedArrays

    def pack(self, samples):
        counts = [[word.count(letter) for letter in "abc"] for word in samples]
        return PackedArrays(np.array(counts, np.float32)), Remarks()

    def weights(self, samples):
        return np.ones(len(samples), int)

    def describe(self):
        return ["words: counts of a, b and c"]


def explain(model, subject, explanation):
    add_neighbours(explanation, model.memory.overview, subject)


class WordKind(Kind):
    name, plural, family = "word", "words", "molecules"
    settings, wording = Settings, Wording(explain)

    def adapter(self, settings):
        return LetterCounts()

    def recipe(self, settings, adapter):
        terms = {"letters": {"type": "knn", "weight": 1, "view": "inputs", "k": 1}}
        return Recipe(shaped("row", input_dim=3), terms, Plan((8, 1, None)))


def test_a_new_kind_trains_saves_screens_and_reports(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "word", WordKind())
    words = ["a" * a + "b" * b for a in range(1, 7) for b in range(1, 7)]
    new_detector("word", {}).fit(words).save(model := tmp_path / "model")
    scores = graphad.load_model(model).anomaly_score(new := ["aab", "c" * 9])
    assert scores[1] > scores[0]
    graphad.screen(model, new, output=tmp_path / "scores.csv")
    assert_identical(pd.read_csv(tmp_path / "scores.csv"), scores)
    graphad.write_report(model, new, tmp_path / "report.html")
    assert "Unusual words" in (tmp_path / "report.html").read_text()
