"""Reading options hold for a data set in memory as they do for a path."""

import pytest

import graphad
from helpers import SAMPLES


def test_a_split_of_a_data_set_is_that_of_its_path():
    path = SAMPLES / "ogbg_molsample"
    whole = graphad.read(path)
    assert graphad.read(whole, split="train").ids == graphad.read(path, split="train").ids
    with pytest.raises(graphad.GraphadError, match="no split 'other'"):
        graphad.read(whole, split="other")


def test_columns_can_be_kept_if_they_were_read():
    data = graphad.read(SAMPLES / "candidates.csv", keep="*")
    assert graphad.read(data, keep="note")[1].fields == {"note": "peroxide"}
    with pytest.raises(graphad.GraphadError, match="without keep='note'"):
        graphad.read(graphad.read(SAMPLES / "candidates.csv"), keep="note")


@pytest.mark.parametrize(
    "option",
    [
        *(
            {name: "note"}
            for name in ("id_column", "label_column", "smiles_column", "sheet", "time")
        ),
        *({"format": "table"}, {"bipartite": True}, {"per": "edge"}),
    ],
)
def test_an_option_that_comes_too_late_is_refused(option):
    data = graphad.read(SAMPLES / "candidates.csv")
    with pytest.raises(graphad.GraphadError, match=next(iter(option)).replace("_", ".")):
        graphad.read(data, **option)


def test_windows_keep_their_length():
    windows = graphad.read(SAMPLES / "new_transfers.csv", window="1h")
    assert len(graphad.read(windows, window="60min", time="time", source="source")) == 48
    with pytest.raises(graphad.GraphadError, match="window cannot apply"):
        graphad.WindowDetector(window="1d").fit(windows)


def test_splits_that_are_read_apart_share_their_features():
    path, options = SAMPLES / "ogbg_molsample", {"format": "ogb-graphs"}
    whole = graphad.read(path, **options)
    for split, positions in whole.splits.items():
        alone = next(graphad.read(path, split=split, **options).batches(device="cpu"))
        within = next(whole[sorted(positions)].batches(device="cpu"))
        assert alone.node_features.equal(within.node_features)
