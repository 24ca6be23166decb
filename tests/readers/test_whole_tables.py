"""No cell makes a table lose a row or a column."""

import numpy as np
import pandas as pd
import pytest

import graphad
from helpers import A, B

AWKWARD = [
    *(
        "ID",
        "id",
        "label",
        "class",
        "Bright Smiles",
        "smiles",
        "source",
        "target",
        "group",
        "is_fraud",
    ),
    *(
        "#",
        "#tag",
        "# of the items",
        "% x",
        "sep=;",
        "a;b",
        "a;b;c;d",
        "a,b",
        "a, b",
        "a|b",
        "a\tb",
    ),
    *('say "hi"', '"', "two\nlines", "x\n# y", "x\nid,label", "=1+1", "NA", "{}", "mustard", "é"),
    *("7", "2024", "0.5", ""),
]
NAMES = ["state", "c1", "unit price", "# of items sold", "mass, dry", "Notes", "NO2"]
MARKS = list("ab ,;|\t\n\"'#%{}")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("written") / "table.csv"


def random_frame(seed):
    rng = np.random.default_rng(seed)
    draws = [
        lambda: rng.choice(AWKWARD),
        lambda: "".join(rng.choice(MARKS, rng.integers(7))),
        lambda: str(rng.integers(2, 99)),
    ]
    names, size = rng.choice(NAMES, rng.integers(1, 5), replace=False).tolist(), rng.integers(3, 40)
    # Alone on its line, such a name is a comment.
    names = ["state"] if names == ["# of items sold"] else names
    sorts = {name: rng.choice(3, size, p=rng.dirichlet([0.3] * 3)) for name in names}
    frame = pd.DataFrame({name: [draws[sort]() for sort in sorts[name]] for name in names})
    # A row with nothing in it is no record.
    frame.loc[frame.map(str.strip).eq("").all(axis=1), names[0]] = "x"
    return frame


@pytest.mark.parametrize("index", [False, True])
def test_a_csv_written_by_pandas_keeps_its_rows_and_columns(path, index):
    for seed in range(150):
        assert_is_read_back(random_frame(seed), path, index)


def assert_is_read_back(frame, path, index):
    frame.to_csv(path, index=index)
    data = graphad.read(path, keep="*")
    names = [name.removeprefix("# ") for name in frame.columns]
    assert data.kind == "table"
    assert data[0].sample.columns == tuple(names)
    rows = [[record.fields[name].strip() for name in names] for record in data]
    assert rows == frame.map(str.strip).to_numpy().tolist()
    assert not any(record.error for record in data)


@pytest.mark.parametrize("cell", ["ID", "label", "Bright Smiles"])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [("csv", {}), ("csv", {"header": False}), ("txt", {"sep": " "}), ("xlsx", {})],
)
def test_a_cell_with_a_usual_name_is_no_header(cell, suffix, options, tmp_path):
    ages = np.random.default_rng(0).integers(18, 90, 200)
    frame = pd.DataFrame({"state": ["OR", "CA"] * 100, "age": ages, "children": ages % 4})
    frame.loc[20, "state"] = cell
    write = frame.to_excel if suffix == "xlsx" else frame.to_csv
    write(tmp_path / f"table.{suffix}", index=False, **options)
    assert len(graphad.read(tmp_path / f"table.{suffix}")) == 200


@pytest.mark.parametrize("cell", ["ID", "Bright Smiles"])
def test_a_first_row_like_the_others_is_no_header(cell, path):
    path.write_text(f"{cell},41,2\nOR,68,3\nCA,36,4\n")
    assert len(graphad.read(path)) == 3


@pytest.mark.parametrize(
    "title", ["Our library, May", "#version,2", "# by hand, twice", "Library,"]
)
def test_a_title_above_a_plain_header_is_still_skipped(title, path):
    path.write_text(f"{title}\nsmiles,id\n{A},one\n# a remark\n{B},two\n")
    assert graphad.read(path).ids == ["one", "two"]


def test_a_word_in_a_cell_is_no_signature_of_another_format(path):
    path.write_text("name,mass\n" + "x" * 243 + ",1\nmustard,2\n")
    assert path.read_bytes()[257:262] == b"ustar"
    assert len(graphad.read(path)) == 2


def test_a_cell_does_not_choose_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for sheet, name in (("vets", "Happy Paws"), ("dentists", "Bright Smiles")):
            pd.DataFrame({"name": [name, "Acme"], "fee": [3, 4]}).to_excel(book, sheet_name=sheet)
    with pytest.raises(graphad.GraphadError, match="--sheet"):
        graphad.read(tmp_path / "book.xlsx")


@pytest.mark.parametrize("pair", [["OR,a,x", "CA,b,y"], ["OR,1,2", "CA,3,4"]])
def test_a_header_like_a_comment_is_one_only_above_another_header(tmp_path, pair):
    path = tmp_path / "table.csv"
    for top in (
        ["# of items, width, height"],
        ["# Made today, by me, here", "of items,width,height"],
    ):
        path.write_text("\n".join([*top, *pair * 10]))
        data = graphad.read(path, keep="*")
        assert (len(data), list(data[0].fields)) == (20, ["of items", "width", "height"])
