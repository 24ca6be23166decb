"""What each term of the default method gives alone, and what the sum gives without it."""

import warnings
from collections.abc import Iterator

import click
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphad
from graphad.detectors import new_detector
from graphad.evaluation.protocols import joined, tasks, without_amounts
from suites import SUITES, markdown, members, shortened


def measurements(suite: str) -> Iterator[tuple[str, str, str, float]]:
    for member in map(shortened, members(suite)):
        data, protocol = graphad.read(member["data"]), member.get("protocol", "given")
        data = joined(data, graphad.read(member["test"])) if "test" in member else data
        data = without_amounts(data) if protocol == "ubgold" else data
        for task in tasks(data, protocol, member.get("normal_label", "each"), member["seeds"], 0):
            settings = member.get("settings", {}) | {"random_state": task.seed}
            parts = new_detector(data.kind, settings).fit(task.train).score_parts(task.test)
            total, name = parts.sum(axis=1), f"{member['name']} {task.normal}"
            yield name, "all terms", "alone", roc_auc_score(task.truth, total)
            for term in parts:
                yield name, term, "alone", roc_auc_score(task.truth, parts[term])
                yield name, term, "without", roc_auc_score(task.truth, total - parts[term])


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, required=True, type=click.Choice(SUITES))
def main(suites: tuple[str, ...]) -> None:
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    for suite in suites:
        found = pd.DataFrame(measurements(suite), columns=["task", "term", "use", "auroc"])
        by_task = found.groupby(["term", "use", "task"], sort=False)["auroc"].mean().unstack("use")
        whole = by_task.pop("alone").to_frame()
        whole["loss without"] = by_task["without"].rsub(whole["alone"]["all terms"], level="task")
        print(
            f"\n{suite}\n\n{markdown(whole.groupby('term', sort=False).mean().fillna(0))}",
            flush=True,
        )


if __name__ == "__main__":
    main()
