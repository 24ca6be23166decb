"""Each command's job can be done from Python, with the same result."""

import numpy as np

import graphad
from helpers import SAMPLES, assert_identical, run, score

PARTS = SAMPLES / "parts.csv"


def test_train_update_embed_and_inspect(tmp_path):
    ours, theirs = tmp_path / "python.graphad", tmp_path / "command.graphad"
    summary = graphad.train(PARTS, ours)
    run("train", PARTS, "-o", theirs)
    assert_identical(score(ours, PARTS), score(theirs, PARTS).anomaly_score)
    assert summary["description"][0] == "model: multisphere for table input"
    assert graphad.inspect(ours) == run("inspect", ours).stdout.splitlines()

    data = graphad.read(PARTS)
    graphad.update(ours, PARTS, better := tmp_path / "better", verdicts={data.ids[0]: True})
    assert score(better, PARTS).anomaly_score[0] > score(ours, PARTS).anomaly_score[0]

    assert graphad.embed(ours, PARTS, tmp_path / "rows.npz")["read"] == len(data)
    embeddings = np.load(tmp_path / "rows.npz")["embedding"]
    assert_identical(embeddings, graphad.load_model(ours).embed(PARTS))
