"""The lists of a scanned library's issues, and of the molecules that are too plain for a card."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.kinds.molecule.audit import ISSUES
from graphad.support.arrays import Array
from graphad.support.spreadsheets import guarded
from graphad.support.text import as_text, spelling_of

_MOST_SHOWN, _MOST_EXPORTED = 200, 20_000
_COLUMNS = ["row", "id", "smiles", "parent_smiles", "issues"]
_MOST_ATOMS_OF_A_SMALL_MOLECULE = 7


@dataclass(frozen=True)
class Listing:
    """Records of one sort: the first rows to show, and a table to export with its header."""

    name: str
    title: str
    meaning: str
    count: int
    shown: list[list[str]]
    exported: list[list[str]]

    @staticmethod
    def of(
        name: str, title: str, meaning: str, rows: pa.Table, columns: Sequence[str]
    ) -> "Listing":
        first = rows.select(columns).slice(0, _MOST_EXPORTED)
        cells = [list(map(as_text, row)) for row in zip(*first.to_pydict().values(), strict=True)]
        exported = [list(map(guarded, row)) for row in (columns, *cells)]
        return Listing(name, title, meaning, len(rows), cells[:_MOST_SHOWN], exported)


def audit_listings(results: pa.Table, property: str | None) -> tuple[list[Listing], Array]:
    """List each sort of issue, and the folded molecules. Also return the rows of those.

    Inorganic and very small molecules are folded, unless they are most of the library.
    """
    columns = [*_COLUMNS, *filter(None, [property and spelling_of(property, results.column_names)])]
    faulty, listings = results.filter(pc.not_equal(results["issues"], "")), []
    for name, meaning in ISSUES.items():
        rows = faulty.filter(pc.match_substring(faulty["issues"], name)).sort_by(
            "parent_smiles" if name in ("duplicate", "conflict") else "rank"
        )
        listings.append(Listing.of(name, name.replace("_", " "), meaning, rows, columns))
    is_small = pc.less_equal(results["n_nodes"], _MOST_ATOMS_OF_A_SMALL_MOLECULE)
    folded = results.filter(
        pc.or_(pc.match_substring(results["issues"], "inorganic"), is_small)
    ).sort_by("rank")
    if not 0 < 2 * len(folded) < len(results):
        return listings, np.zeros(0, np.int64)
    meaning = (
        f"with up to {_MOST_ATOMS_OF_A_SMALL_MOLECULE} heavy atoms; these get no card, and the "
        f"most unusual come first"
    )
    listings.append(
        Listing.of("small", "inorganic or very small", meaning, folded, [*columns, "rank"])
    )
    return listings, folded["row"].to_numpy()
