"""Tables and images."""

import gzip
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
from PIL import Image

import graphad
from helpers import (
    INPUTS,
    SAMPLES,
    assert_all_identical,
    assert_identical,
    assert_same_with_gaps,
    discs,
    error_rows,
    failure,
    planted,
    run,
    score,
)

TABLES = INPUTS / "tables"


@pytest.fixture
def table_model(trained):
    return trained("tables/normal.csv")


def test_training_says_what_it_did_with_each_column(table_model):
    said = run("inspect", table_model).stdout
    assert "'version': constant" in said
    assert "'line': category" in said
    assert "'length_mm', 'mass_g': number" in said
    assert "column 'id'" not in said


def test_new_rows(table_model):
    table = score(table_model, TABLES / "new_rows.csv")
    assert_all_identical(table.anomaly_score[:2])
    assert table.is_anomaly[:3].tolist() == ["false", "false", "true"]
    assert error_rows(table) == [5, 6]
    notes = ["'length_mm' is missing", "holds 'inf'", "holds '<5'", "'version'", "'line'"]
    assert [n for n, message in zip(notes, table.message[3:], strict=True) if n in message] == notes
    assert (table.anomaly_score[6:] > table.anomaly_score[0]).all()


def test_columns_match_by_name(table_model):
    expected = score(table_model, TABLES / "new_rows.csv").anomaly_score
    assert_identical(score(table_model, TABLES / "reordered_columns.csv"), expected[:3])
    ragged = [expected[0], np.nan, np.nan, expected[2]]
    assert_same_with_gaps(score(table_model, TABLES / "ragged.csv"), ragged)
    assert "'mass_g' is missing" in failure("score", table_model, TABLES / "missing_column.csv")


def test_every_form_of_a_table_scores_the_same(table_model, tmp_path):
    detector, frame = graphad.load_model(table_model), pd.read_csv(TABLES / "normal.csv")
    frame.to_csv(tmp_path / "german.csv", sep=";", decimal=",", index=False)
    frame.rename(columns=str.upper).to_csv(tmp_path / "upper.tsv", sep="\t")
    frame.assign(mass_g=frame.mass_g.map("{:,}".format)).to_csv(tmp_path / "grouped.csv")
    frame.to_excel(tmp_path / "titled.xlsx", startrow=3, startcol=1, index=False)
    frame.to_parquet(tmp_path / "typed.parquet")
    expected = detector.anomaly_score(TABLES / "normal.csv")
    for form in (frame, *tmp_path.iterdir()):
        assert_identical(detector.anomaly_score(form), expected)


def test_an_ambiguous_number_needs_a_choice(tmp_path):
    (path := tmp_path / "doubt.csv").write_text("a;b\n1,234;5\n2,500;6\n")
    assert "--decimal" in failure("inspect", path)
    assert graphad.read(path, decimal=",")[0].sample.values[0] == "1.234"
    assert graphad.read(path, decimal=".")[0].sample.values[0] == "1234"


def test_dates_ids_and_free_text_are_left_out_unless_named():
    frame = pd.DataFrame(
        {
            "order_id": range(100, 160),
            "day": pd.date_range("2024-01-01", periods=60),
            "remark": [f"note {index}" for index in range(60)],
            "value": np.random.default_rng(0).normal(size=60),
        }
    )
    later = frame.assign(order_id=9999, day=pd.Timestamp("2031-01-01"), remark="new")
    detector = graphad.TableDetector(epochs=1).fit(frame)
    assert_identical(detector.anomaly_score(later), detector.anomaly_score(frame))
    assert graphad.TableDetector(epochs=1, features=["day"]).fit(frame).is_anomaly(later).all()


def test_array_files(tmp_path):
    rows, labels = np.arange(12.0).reshape(4, 3), np.array([0, 0, 1, 0])
    np.save(tmp_path / "a.npy", rows)
    np.savez(tmp_path / "a.npz", X=rows, y=labels)
    scipy.io.savemat(tmp_path / "a.mat", {"X": rows, "y": labels[:, None]})
    for path in tmp_path.iterdir():
        data = graphad.read(path)
        assert_identical([record.sample.values for record in data], rows)
        assert data.labels.tolist() == ([None] * 4 if path.suffix == ".npy" else list("0010"))


def test_a_mixed_folder_of_images(fitted):
    table = fitted("image").score_table(INPUTS / "images/mixed").set_index("id")
    assert table.index.tolist() == ["WIDE.JPG", "grey.png", "rgb.png", "rgba.png", "zero_bytes.png"]
    assert_all_identical(table.anomaly_score[1:4])
    assert error_rows(table) == [5]


def test_every_form_of_an_image_scores_the_same(fitted, tmp_path):
    pixels, detector = discs(1, seed=5)[0], fitted("image")
    (folder := tmp_path / "pictures" / "round").mkdir(parents=True)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(pixels)).save(folder / "turned.png", exif=turned)
    Image.fromarray(pixels.astype(np.uint16) * 257).save(folder / "deep.png")
    np.savez(tmp_path / "a.npz", images=pixels[None])
    idx = struct.pack(">4B3I", 0, 0, 8, 3, 1, 16, 16) + pixels.tobytes()
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx))
    objects = [pixels, pixels / 255, np.stack([pixels] * 3), Image.fromarray(pixels)]
    forms = [objects, *tmp_path.iterdir()]
    assert_all_identical(np.concatenate([detector.anomaly_score(form) for form in forms]))
    assert graphad.read(tmp_path / "pictures").labels.tolist() == ["round"] * 2


def test_cifar_binary_files(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(2, 3, 32, 32), dtype=np.uint8)
    for name, image in zip(("data_batch_1.bin", "test_batch.bin"), images, strict=True):
        (tmp_path / name).write_bytes(b"\7" + image.tobytes())
    data = graphad.read(tmp_path)
    assert (data[1].sample == images[1].transpose(1, 2, 0)).all()
    assert (data.labels.tolist(), data.splits["test"].tolist()) == (["7", "7"], [1])


def test_a_category_matches_in_another_letter_case():
    detector = graphad.TableDetector(epochs=1).fit(SAMPLES / "parts.csv")
    new = pd.read_csv(SAMPLES / "new_parts.csv")
    shouted = new.assign(material=new.material.str.upper())
    assert_identical(detector.anomaly_score(shouted), detector.anomaly_score(new))


@pytest.mark.parametrize(("label", "name"), [("label", "id"), ("Class", "ID")])
def test_a_frame_has_the_label_and_id_of_its_file(tmp_path, label, name):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    frame = frame.assign(**{label: 0, name: np.arange(60) % 3})
    detector = graphad.TableDetector(epochs=1).fit(frame)
    assert detector.n_features_in_ == 2
    frame.to_csv(tmp_path / "rows.csv", index=False)
    relabelled = frame.assign(**{label: 1})
    for same in (tmp_path / "rows.csv", relabelled, relabelled.to_dict("records")):
        assert_identical(detector.anomaly_score(same), detector.anomaly_score(frame))


def test_a_feature_may_be_called_class_where_the_label_is_not(tmp_path):
    frame = pd.DataFrame({"fare": range(40), "class": [1, 2] * 20, "fraud": 0})
    detector = graphad.TableDetector(epochs=1).fit(graphad.read(frame, label_column="fraud"))
    (unlabelled := frame.drop(columns="fraud")).to_csv(tmp_path / "new.csv", index=False)
    for same in (tmp_path / "new.csv", unlabelled):
        assert_identical(detector.anomaly_score(same), detector.anomaly_score(frame))


def test_results_keep_a_frames_index(fitted):
    frame = pd.DataFrame(np.eye(4) * [1, 9, 2, 3], index=[30, 10, 20, 40])
    detector = fitted("table")
    for scores in (
        detector.score_table(frame).anomaly_score,
        detector.score_parts(frame).sum(axis=1),
    ):
        assert_identical(frame.assign(score=scores).score, detector.anomaly_score(frame))


def test_currency_is_a_number_by_every_way_in():
    frame = pd.read_csv(path := INPUTS / "tables/currency.csv")
    ways = [path, frame, graphad.read(frame), frame.to_dict("records"), frame.to_numpy()]
    detectors = [graphad.TableDetector(epochs=1).fit(way) for way in ways]
    assert {detector.model_.adapter.width for detector in detectors} == {3}
    for detector, way in zip(detectors, ways, strict=True):
        assert_identical(detector.anomaly_score(way), detectors[0].anomaly_score(path))


def test_an_index_is_the_id_and_no_feature_by_every_way_in():
    frame = pd.DataFrame(planted("table")[0], columns=list("abcd")).rename_axis("serial")[::-1]
    tables = [
        graphad.TableDetector(epochs=1).fit(x).score_table(x) for x in (frame, graphad.read(frame))
    ]
    pd.testing.assert_frame_equal(*tables)
    assert tables[0].id.tolist() == list(map(str, frame.index))


def test_a_timestamp_out_of_range_is_one_bad_cell(tmp_path):
    days = 86_400_000 * np.arange(19_000, 19_040)
    for name, times in (("good", days), ("bad", np.r_[days[:-1], 2**60])):
        columns = {"when": pa.array(times, pa.timestamp("ms")), "width": np.arange(40) % 7}
        pyarrow.parquet.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
    detector = graphad.TableDetector(epochs=1, features=["when", "width"]).fit(
        tmp_path / "good.parquet"
    )
    table = detector.score_table(tmp_path / "bad.parquet")
    assert error_rows(table) == [40]
    assert "out of range" in table.message[39]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_large_number_is_not_in_the_order_of_times():
    (batch,) = graphad.read(pd.DataFrame({"revenue": [1.5e9], "staff": [40]})).batches(device="cpu")
    assert len(batch) == 1
