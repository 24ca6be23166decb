"""Count the planted accounts in the top 20 cases, beside the top accounts of a node scan.

Give files of edges whose column ``pattern`` marks the planted ones, or none for the marketplace.
"""

import json
from collections.abc import Iterable

import click
import numpy as np
import pandas as pd

import graphad
from case_networks import marketplace
from suites import markdown

TOP, SEEDS = 20, 5


def figures(edges: pd.DataFrame) -> dict[str, float]:
    """A group is found if two thirds of its accounts are in one of the top cases."""
    marked, plain = edges[edges["pattern"].fillna("") != ""], edges.drop(columns="pattern")
    groups = {
        name: set(rows.iloc[:, :2].astype(str).to_numpy().ravel())
        for name, rows in marked.groupby("pattern")
    }
    planted, table = set().union(*groups.values()), graphad.scan(plain, per="case")
    cases = [set(json.loads(members)) for members in table.nsmallest(TOP, "rank")["members"]]
    shown = set().union(*cases)
    nodes = graphad.scan(plain, per="node", directed=True, top=len(shown))["id"]
    found = {
        name: any(3 * len(case & group) >= 2 * len(group) for case in cases)
        for name, group in groups.items()
    }
    counts = {
        "planted": len(planted),
        "in the top cases": len(planted & shown),
        "among": len(shown),
    }
    counts |= {
        "by a node scan": nodes.isin(planted).sum(),
        "cases": len(table),
        "flagged": table["is_anomaly"].sum(),
    }
    return counts | found


def report(networks: Iterable[pd.DataFrame]) -> None:
    rows = pd.DataFrame(map(figures, networks)).astype(float)
    print(markdown(rows.agg(["mean", "min", "max"]).T))


@click.command(help=__doc__)
@click.argument("files", nargs=-1)
def main(files: tuple[str, ...]) -> None:
    if files:
        report(map(pd.read_csv, files))
        return
    report(map(marketplace, range(SEEDS)))
    clean = (marketplace(seed, plants=False).drop(columns="pattern") for seed in range(SEEDS))
    print(
        "flagged with nothing planted:",
        np.array([graphad.scan(edges, per="case")["is_anomaly"].sum() for edges in clean]),
    )


if __name__ == "__main__":
    main()
