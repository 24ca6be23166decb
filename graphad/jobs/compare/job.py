"""Say what one library has that another lacks."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem
from scipy.stats import hypergeom

from graphad.errors import SettingError
from graphad.evidence.tanimoto import most_similar
from graphad.jobs.compare.survey import Survey, containing, properties, surveyed
from graphad.jobs.run.context import start_run
from graphad.kinds.molecule.groups import GROUPS, group_patterns
from graphad.readers.source import ReadOptions
from graphad.report.comparison import write_comparison
from graphad.support.arrays import Array
from graphad.support.files import Location
from graphad.support.parallel import Workers

SAMPLE = 5_000
# The chance that two samples of one library show any feature at all.
_FALSE_FINDS = 0.01
_LEAST_RATIO, _LEAST_COUNT = 3, 3
_MOST_SCAFFOLDS, _SCAFFOLDS_TRIED, _EXAMPLES = 15, 30, 3
_CLOSE, _FAR = 0.7, 0.4


def compare(
    a: Any,
    b: Any,
    *,
    output: Location | None = None,
    workers: int | None = None,
    verbose: bool = False,
    summary: Location | None = None,
    **read_options: Any,
) -> dict[str, Any]:
    """Do what ``graphad compare`` does to two sets of molecules, and return its summary.

    Parameters
    ----------
    output
        Also write the HTML page.
    summary
        Also write the summary as JSON.
    read_options
        As for ``graphad.read``, for both.

    Examples
    --------
    >>> alcohols, acids = (["C" * n + end for n in range(3, 40)] for end in ("O", "(=O)O"))
    >>> compare(alcohols, acids)["only_in_b"][0]["name"]
    'carboxylic acid'
    """
    if str(output).lower().endswith((".json", ".csv", ".tsv", ".parquet", ".sdf")):
        raise SettingError(f"{output}: the output is a web page; --summary writes JSON")
    options = ReadOptions(family="molecules", **read_options)
    with start_run([a, b], [output], options, summary=summary, workers=workers) as run:
        first, second = (surveyed(data, options, run.workers, verbose) for data in (a, b))
        return run.finish(_compared(first, second, output, run.workers))


def _compared(
    first: Survey, second: Survey, output: Location | None, workers: Workers
) -> dict[str, Any]:
    only_in_a, only_in_b = _enriched([first, second], workers)
    samples = [_sample(survey) for survey in (first, second)]
    measured = [
        properties(s.molecules["smiles"].iloc[at].tolist())
        for s, at in zip((first, second), samples, strict=True)
    ]
    similarities = [_nearest(first, samples[0], second), _nearest(second, samples[1], first)]
    in_a, in_b = (set(survey.molecules["smiles"]) for survey in (first, second))
    summary = {
        "a": _about(first),
        "b": _about(second),
        "overlap": {
            "both": len(in_a & in_b),
            "only_a": len(in_a - in_b),
            "only_b": len(in_b - in_a),
        },
        "in_both": _shared(first, second),
        "similarity": {
            name: _similarity_summary(values)
            for name, values in zip(("a_to_b", "b_to_a"), similarities, strict=True)
        },
        "properties": {
            name: {"a": _spread(measured[0][name]), "b": _spread(measured[1][name])}
            for name in measured[0]
        },
        "only_in_a": only_in_a,
        "only_in_b": only_in_b,
    }
    if output is not None:
        write_comparison(output, summary, similarities, measured)
    return summary


def _about(survey: Survey) -> dict[str, Any]:
    molecules = survey.molecules
    return {
        "name": survey.name,
        "molecules": len(survey),
        "distinct": int(molecules["smiles"].nunique()),
        "scaffolds": len(set(molecules["scaffold"]) - {""}),
        "failed": len(survey.faults),
        "first_error": "".join(survey.faults[:1]),
    }


def _shared(first: Survey, second: Survey) -> list[dict[str, str]]:
    """List the compounds that both have, each with its first id on either side."""
    a, b = (
        survey.molecules[["smiles", "id"]].drop_duplicates("smiles") for survey in (first, second)
    )
    return a.merge(b, on="smiles", suffixes=("_a", "_b")).to_dict("records")


def _sample(survey: Survey) -> Array:
    """Sample molecules by a hash of each structure, so that the file's order changes nothing."""
    return np.argsort(pd.util.hash_array(survey.molecules["smiles"].to_numpy(object)))[:SAMPLE]


def _nearest(survey: Survey, sample: Array, other: Survey) -> Array:
    is_shared = survey.molecules["smiles"].iloc[sample].isin(other.molecules["smiles"])
    return np.where(is_shared, 1, most_similar(survey.words[sample], other.words, 1)[0][:, 0])


def _spread(values: Any) -> dict[str, float]:
    quantiles = np.quantile(values, [0.05, 0.5, 0.95]).round(3).tolist()
    return dict(zip(("low", "median", "high"), quantiles, strict=True))


def _similarity_summary(values: Array) -> dict[str, float]:
    return _spread(values) | {
        "sampled": len(values),
        "close": float((values >= _CLOSE).mean()),
        "far": float((values < _FAR).mean()),
    }


def _smarts(scaffold: str) -> str:
    """Spell a scaffold as SMARTS without hydrogen counts, so that any substituent matches."""
    smarts = Chem.MolToSmarts(Chem.MolFromSmiles(scaffold, sanitize=False))
    return re.sub(r"(?<=\d)H\d?(?=[\]+-])", "", smarts)


def _skeleton(scaffold: str) -> str:
    """Spell a scaffold as SMARTS with any bonds, which every tautomer of it matches."""
    return re.sub(r"(?<=[\])(\d])[-=:#](?=[\[\d%])(?![^\[]*\])", "~", _smarts(scaffold))


def _misses_a_drawing(survey: Survey, is_holder: Array, smarts: str) -> bool:
    """Say whether a molecule holds a pattern only in another tautomer than it is drawn in."""
    pattern, drawn = Chem.MolFromSmarts(smarts), set(survey.molecules["drawn"][is_holder]) - {""}
    return not all(
        Chem.MolFromSmiles(text, sanitize=False).HasSubstructMatch(pattern) for text in drawn
    )


def _is_a_group(scaffold: str) -> bool:
    """Say whether a scaffold is one ring that has a name among the groups."""
    if (molecule := Chem.MolFromSmiles(scaffold)) is None or molecule.GetRingInfo().NumRings() > 1:
        return False
    return any(
        molecule.HasSubstructMatch(pattern)
        and (pattern.GetNumAtoms() == molecule.GetNumAtoms() or GROUPS[name].startswith("[$("))
        for name, pattern in group_patterns().items()
    )


def _excess(counts: pd.DataFrame, sizes: list[int], side: int, n_tests: int) -> pd.Series:
    """Return the frequency ratios of the features clearly commoner on one side, in order.

    By the ratio alone, a dozen molecules against none would come before a hundred against one. So
    the order is by the count times the squared logarithm of the ratio.
    """
    here, there, size, other_size = counts[side], counts[1 - side], sizes[side], sizes[1 - side]
    ratios = (here + 0.5) / (size + 1) / ((there + 0.5) / (other_size + 1))
    ratios = ratios[(ratios >= _LEAST_RATIO) & (here >= _LEAST_COUNT)]
    here, there = here[ratios.index], there[ratios.index]
    chances = hypergeom.sf(here - 1, size + other_size, here + there, size)
    weights = (here * np.log(ratios) ** 2)[chances < _FALSE_FINDS / n_tests]
    return ratios[weights.sort_index().sort_values(ascending=False, kind="stable").index]


def _enriched(surveys: Sequence[Survey], workers: Workers) -> list[list[dict[str, Any]]]:
    """List for each library the groups and scaffolds that are clearly commoner in it.

    Scaffolds are put forward by the molecules built on them, and counted wherever they occur.
    """
    sizes = list(map(len, surveys))
    cores = pd.DataFrame(dict(enumerate(s.molecules["scaffold"].value_counts() for s in surveys)))
    cores = cores.drop(index="", errors="ignore").fillna(0).astype(int)
    n_tests = 2 * (len(GROUPS) + int((cores.sum(axis=1) >= _LEAST_COUNT).sum()))
    tried = [
        name
        for side in (0, 1)
        for name in _excess(cores, sizes, side, n_tests).index[:_SCAFFOLDS_TRIED]
        if not _is_a_group(name)
    ]
    scaffolds = {_smarts(name): name for name in tried}
    names, patterns = [*GROUPS, *scaffolds.values()], [*GROUPS.values(), *scaffolds]
    holders = [np.hstack([s.groups, containing(s, list(scaffolds), workers)]) for s in surveys]
    loose = [
        at
        for at in range(len(GROUPS), len(patterns))
        if any(
            _misses_a_drawing(s, has[:, at], patterns[at])
            for s, has in zip(surveys, holders, strict=True)
        )
    ]
    for at in loose:
        patterns[at] = _skeleton(names[at])
    for survey, has in zip(surveys, holders, strict=True) if loose else ():
        has[:, loose] = containing(survey, [patterns[at] for at in loose], workers, "smiles")
    counts = pd.DataFrame({side: has.sum(0) for side, has in enumerate(holders)})
    by_side = []
    for side, survey in enumerate(surveys):
        ratios = _excess(counts, sizes, side, n_tests)
        is_scaffold = ratios.index >= len(GROUPS)
        is_listed = ~is_scaffold | (is_scaffold.cumsum() <= _MOST_SCAFFOLDS)
        features = [
            {
                "name": names[at],
                "kind": "group" if at < len(GROUPS) else "scaffold",
                "smarts": patterns[at],
                "count_a": int(counts[0][at]),
                "count_b": int(counts[1][at]),
                "ratio": float(f"{ratio:.3g}"),
                "examples": _examples(survey.molecules[holders[side][:, at]]),
            }
            for at, ratio in ratios[is_listed].items()
        ]
        by_side.append(features)
    return by_side


def _examples(molecules: pd.DataFrame) -> list[dict[str, str]]:
    """Choose a few molecules from the smaller half, in which a group is easy to see."""
    ordered = molecules.sort_values(["size", "smiles", "id"]).drop_duplicates("smiles")
    first = len(ordered) // 10
    last = max(len(ordered) // 2, min(len(ordered), _EXAMPLES) - 1)
    places = np.unique(np.linspace(first, last, _EXAMPLES).astype(int))
    return ordered.iloc[places][["id", "smiles"]].to_dict("records")
