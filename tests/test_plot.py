import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from graphad import GraphadWarning, plot
from helpers import METHODS, planted


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def legend(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_histograms_mark_the_radii_and_the_threshold(fitted):
    detector, (_, ax) = fitted("graph", "do2hsc"), pyplot.subplots()
    assert plot.distances(detector, {"new": planted("graph")[1]}, ax=ax) is ax
    assert sorted(line.get_xdata()[0] for line in ax.lines) == detector.radii_.tolist()
    assert legend(ax) == ["training", "new", "r_max", "r_min"]
    assert plot.scores(detector).lines[0].get_xdata()[0] == detector.threshold_


def test_a_point_is_outside_the_drawn_circle_when_its_score_is_positive(fitted):
    detector, (_, new, odd) = fitted("table", "dohsc"), planted("table")
    ax = plot.embedding(detector, np.array(new + odd))
    radius = np.hypot(*ax.lines[0].get_xydata()[0])
    outside = np.hypot(*ax.collections[1].get_offsets().T) > radius
    assert outside.tolist() == (detector.anomaly_score(new + odd) > 0).tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dimensions", [2, 3])
def test_distances_and_embeddings_with_and_without_the_projection(fitted, method, dimensions):
    detector, new = fitted("molecule", method), planted("molecule")[1]
    assert legend(plot.distances(detector, new))[:2] == ["training", "new"]
    assert legend(plot.embedding(detector, new, dimensions)) == ["training", "new"]
    assert legend(plot.embedding(detector, new, dimensions, projected=False)) == ["new"]


def test_a_group_keeps_its_colour_from_one_plot_to_the_next(fitted):
    detector, (_, new, odd) = fitted("table", "dohsc"), map(np.array, planted("table"))

    def colours(ax):
        found = {}
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            colour = handle.get_color() if isinstance(handle, Line2D) else handle.get_edgecolor()
            colour = handle.get_facecolor()[0] if isinstance(handle, PathCollection) else colour
            found[label.split()[0]] = to_hex(colour)
        return found["usual"], found["odd"]

    first = colours(plot.scores(detector, {"usual": new, "odd": odd}))
    assert first[0] != first[1]
    assert colours(plot.distances(detector, {"odd": odd, "usual": new})) == first
    assert colours(plot.embedding(detector, {"other": new, "odd": odd, "usual": new})) == first
    assert colours(plot.roc([0, 1], {"odd": [1, 2], "usual": [2, 1]})) == first


def test_training_curves_name_the_stages(fitted):
    ax = plot.training_curves(fitted("graph", "do2hsc"))
    assert {text.get_text().strip() for text in ax.texts} == {"pretraining", "contraction", "shell"}


def test_curves_give_their_areas():
    truth, scores = [0, 0, 1, 0, 1], {"mine": [1, 2, 3, 4, 5]}
    assert legend(plot.roc(truth, scores)) == ["mine (AUROC 0.833)"]
    assert legend(plot.precision_recall(truth, scores)) == ["mine (AP 0.833)"]


def test_the_grid_shows_the_most_unusual_molecules(fitted):
    _, new, odd = planted("molecule")
    ax = plot.molecules(fitted("molecule"), [*new, *odd, "C1CC"], top=2)
    assert sorted(text.get_text().partition(":")[0] for text in ax.texts) == ["21", "22"]


@pytest.mark.parametrize("colour_by", ["MolLogP", [1.0, 2.0, 3.0, 4.0]])
def test_a_bad_record_is_left_out_of_a_plot(molecule_detector, colour_by):
    smiles = ["CCO", "C1CC", "CCCN", "c1ccccc1"]
    with pytest.warns(GraphadWarning, match="left out 1 record"):
        ax = plot.embedding(molecule_detector, smiles, colour_by=colour_by)
    values = ax.collections[-1].get_array().tolist()
    assert values == (
        [1, 3, 4] if colour_by != "MolLogP" else pytest.approx([0, 0.36, 1.69], abs=0.01)
    )
    with pytest.warns(GraphadWarning, match="left out 1 record"):
        plot.scores(molecule_detector, smiles)
