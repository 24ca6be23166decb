"""Choose the terms and weights of the default scores, as weight_search.py says.

Molecules have molecule_weights.py.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np

import graphad
import planted
import window_streams
from graphad.detectors import new_detector
from graphad.evaluation.kinds import with_features
from graphad.evaluation.protocols import tasks
from graphad.kinds import KINDS
from graphad.kinds.graph import recipe as graph_recipe
from graphad.kinds.image import recipe as image_recipe
from graphad.kinds.network.node import recipe as node_recipe
from graphad.kinds.network.window import recipe as window_recipe
from graphad.kinds.table import recipe as table_recipe
from graphad.model.recipe import WIDE, Terms
from networks import NODE_SETS, STREAMS, read_nodes, read_set
from suites import as_ubgold_labels_it, members
from weight_search import Measured, Rules, Search, kept, report

RULES = Rules((None, 1, 2, 3), most_terms=4, least_gain=0.001, by_data_set=True)
# Networks differ in which columns they have, so each term serves only some of them.
NODE_RULES = RULES._replace(weights=(0.5, 1, 2, 4), most_terms=8)


def near(view: str, k: float, **options: Any) -> dict[str, Any]:
    return {"type": "knn", "view": view, "k": k, **options}


def graph_terms(adapter: Any, dirty: bool) -> Terms:
    """The terms of formats 1 and 2 are given their chance too."""
    terms = graph_recipe.evidence(adapter, dirty)
    if not dirty:
        return terms | {"size": near("size", 5, whiten=[2, 2])}
    wide = partial(near, k=WIDE, whiten=[2, 2], least_spread=0.2)
    return terms | {
        "size": wide("size"),
        "bulk": wide("counts"),
        "isolation": near("compact", WIDE),
        "foreign_parts": {"type": "fingerprints", "radius": 1, "k": WIDE, "bits": 1024},
    }


def node_terms(adapter: Any, dirty: bool) -> Terms:
    terms = node_recipe.evidence(adapter)
    if adapter.attributes.width:
        terms["isolation"] = terms["shape"] | {
            "view": "attributes",
            "whiten": None,
            "least_spread": 0.1,
        }
    return terms


def image_terms(adapter: Any, dirty: bool) -> Terms:
    terms = image_recipe.evidence(
        {"dirty": dirty, "backbone": adapter.runs_a_network, "epochs": None}
    )
    if adapter.runs_a_network:
        return terms
    terms["pixels"] = terms["edges"] | {"view": "pixels"}
    if dirty:
        terms |= {"foreign_edges": near("gradients", WIDE), "foreign_pixels": near("pixels", WIDE)}
    return terms


CANDIDATES: dict[str, Callable[[Any, bool], Terms]] = {
    "graph": graph_terms,
    "table": lambda _, dirty: table_recipe.evidence(dirty),
    "image": image_terms,
    "node": node_terms,
    "window": lambda adapter, _: window_recipe.evidence(adapter),
}


def deviations(train: Any, test: Any, settings: dict[str, Any]) -> dict[str, np.ndarray]:
    """Measure every candidate, at a weight of 1. A pile is its own test."""
    kind, dirty = KINDS[train.kind], train is test
    usual = kind.recipe

    def with_candidates(values: Any, adapter: Any) -> Any:
        terms = {"sphere": {"type": "sphere"}} | CANDIDATES[kind.name](adapter, dirty)
        return replace(
            usual(values, adapter),
            peers=None,
            terms={n: t | {"weight": 1} for n, t in terms.items()},
        )

    settings = settings | ({"dirty": True} if dirty else {"calibration_size": 0})
    with mock.patch.object(kind, "recipe", with_candidates):
        model = new_detector(kind.name, settings).fit(train).model_
    packed = model.adapter.pack_whole(test.block)
    return model.parts(packed, packed.content_hashes() if dirty else None)


def of_suite(suite: str, dirty: bool, seeds: int) -> Iterator[Measured]:
    for member in members(suite):
        data, settings = graphad.read(member["data"]), member.get("settings", {})
        protocol, normal = member.get("protocol", "given"), member.get("normal_label", "each")
        if suite == "ubgold":
            data, normal = as_ubgold_labels_it(data), "others"
        bad = data.errors
        if settings.get("backbone"):
            data = data.with_block(with_features(data.block, settings), data.splits)
        n_seeds = 1 if member["seeds"] <= 3 else seeds
        for task in tasks(data, "pile" if dirty else protocol, normal, n_seeds, 0, 0, bad):
            found = deviations(task.train, task.test, settings | {"random_state": task.seed})
            yield Measured(
                suite, member["name"] + task.normal * (data.kind == "image"), task.truth, found
            )


def graphs(dirty: bool) -> Iterator[Measured]:
    for suite in ("paper", "ubgold", "faults"):
        yield from of_suite(suite, dirty, seeds=5)
    for change in planted.CHANGES:
        data = graphad.read(planted.graphs(change, 700, 35))
        train, test = (data, data) if dirty else (data[:400], data[400:])
        truth = np.arange(len(test)) >= len(test) - 35
        yield Measured("planted", change, truth, deviations(train, test, {}))


def nodes() -> Iterator[Measured]:
    for name in NODE_SETS:
        data, settings = read_nodes(name)
        task = next(tasks(data, "pile", "each", 1, 0))
        found = deviations(task.train, task.test, settings)
        labelled = {term: values[task.labelled] for term, values in found.items()}
        yield Measured("nodes", name, task.truth[task.labelled], labelled)
    for change, size in product(planted.ACCOUNT_CHANGES, (200, 2_000)):
        edges, accounts, odd = planted.payments(change, size)
        data = graphad.read(edges, nodes=accounts, per="node")
        truth = np.isin(data.ids, list(map(str, odd)))
        yield Measured("planted", f"{size} accounts", truth, deviations(data, data, {}))


def windows() -> Iterator[Measured]:
    for name, protocol in product(STREAMS, ("pile", "half")):
        task = next(tasks(read_set(name, **STREAMS[name]), protocol, "each", 1, 0))
        found = deviations(task.train, task.test, {})
        labelled = {term: values[task.labelled] for term, values in found.items()}
        yield Measured(name, name, task.truth[task.labelled], labelled)
    for change in window_streams.CHANGES:
        edges, odd = window_streams.planted(change, seed=100)
        train, test = (graphad.read(half, window="1h") for half in window_streams.halves(edges))
        yield Measured("planted", "planted", np.isin(test.ids, odd), deviations(train, test, {}))


MEASURES: dict[str, Callable[[], Iterator[Measured]]] = {
    "graphs": partial(graphs, False),
    "graph-piles": partial(graphs, True),
    "tables": partial(of_suite, "tables", False, 3),
    "table-piles": partial(of_suite, "tables", True, 1),
    "images": lambda: chain(of_suite("cifar", False, 1), of_suite("fashion", False, 1)),
    "image-piles": partial(of_suite, "cifar", True, 1),
    "backbone": partial(of_suite, "cifar-backbone", False, 1),
    "backbone-piles": partial(of_suite, "cifar-backbone", True, 1),
    "nodes": nodes,
    "windows": windows,
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(MEASURES)))
@click.option("--keep", type=Path, help="A folder for the measurements, to reuse them.")
def main(names: tuple[str, ...], keep: Path | None) -> None:
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    for name in names:
        print(f"{name}\n")
        measured = kept(keep and keep / name, MEASURES[name])
        report(Search(measured, NODE_RULES if name in ("nodes", "windows") else RULES))


if __name__ == "__main__":
    main()
