"""Ids as different programs spell them, and the column of a side table that holds them."""

import unicodedata
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, listed
from graphad.readers.tables.numbers import is_number
from graphad.readers.tables.table import Table
from graphad.support.arrays import Array
from graphad.support.numbering import numbered_texts
from graphad.support.text import is_id_name

NODE_NAMES = ("node", "node_id", "id", "name")
# What exports write where there is no id. Others, such as NA, may be a real one.
NO_IDS = ("-", "--", "?", "\\N", "null", "NULL", "N/A", "n/a", "#N/A", "<NA>", "(none)", "(null)")
_DOUBTFUL_IDS = ("NA", "nan", "NaN", "None", "none", "unknown", "Unknown", "UNKNOWN")
# Addresses and keys whose letter case means nothing.
_CASELESS = (
    r"(?i)^(0x[0-9a-f]+|[0-9a-f]{16,}|[0-9a-f]{2,}([:-][0-9a-f]*){4,}|[^@\s]+@[^@\s]+\.\w+)$"
)
_MOST_COLUMNS_TRIED = 50


def without_float_marks(*columns: pa.Array) -> list[pa.Array]:
    """Spell ``7.0`` as ``7`` where one column has each, as pandas writes one with a blank."""

    def is_all(column: pa.Array, pattern: str) -> bool:
        return all(
            pc.all(pc.match_substring_regex(c, pattern)).as_py() for c in (column[:9], column)
        )

    others = [column for column in columns if not is_all(column, r"^(-?\d+\.0)?$")]
    if len(others) in (0, len(columns)) or not all(is_all(c, r"^(-?\d+)?$") for c in others):
        return list(columns)
    return [pc.replace_substring(column, ".0", "") for column in columns]


def _as_seen(ids: pa.Array) -> pa.Array:
    """Spell ids that look the same alike, however their spaces and accents are stored."""
    if pc.all(pc.string_is_ascii(ids)).as_py():
        return ids
    composed = (unicodedata.normalize("NFC", text) for text in ids.to_pylist())
    visible = pc.replace_substring_regex(
        pa.array(composed, pa.string()), r"[\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]", ""
    )
    return pc.replace_substring_regex(visible, r"\p{Zs}", " ")


def _loose(ids: pa.Array) -> pa.Array:
    """Also ignore letter case, and the zeros that a spreadsheet adds to a number or drops."""
    return pc.replace_substring_regex(pc.utf8_lower(_as_seen(ids)), r"^0*(\d+?)(\.0)?$", r"\1")


def _count_distinct(ids: pa.Array) -> int:
    return len(numbered_texts([ids])[1])


def merged_spellings(ids: pa.Array) -> tuple[pa.Array, Array]:
    """Merge the distinct ids that are plainly one. Return those left, and each id's position."""
    keys = _as_seen(ids)
    folded = pc.utf8_lower(keys)
    if folded.equals(ids) or _count_distinct(folded) == len(ids):
        return ids, np.arange(len(ids))
    keys = pc.if_else(pc.match_substring_regex(keys, _CASELESS), folded, keys).dictionary_encode()
    # The spelling that stands for the others must not depend on the order of the rows.
    is_odd = pc.not_equal(ids, keys.dictionary_decode())
    spellings = pd.DataFrame({"key": keys.indices, "is_odd": is_odd, "id": ids.to_pandas()})
    kept = spellings.sort_values(["key", "is_odd", "id"]).drop_duplicates("key")["id"]
    return pa.array(kept.tolist(), pa.string()), keys.indices.to_numpy()


def warn_of_doubtful_ids(ids: pa.Array, place: str) -> None:
    """Name nodes that may be marks for no id, or one node in two spellings."""
    if len(doubtful := ids.filter(pc.is_in(ids, pa.array(_DOUBTFUL_IDS)))):
        message = (
            f"{place}: {listed(doubtful.to_pylist())} is taken as a node; if it marks a missing "
            f"id, remove its rows"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)
    folded = pc.utf8_lower(ids)
    if not folded.equals(ids) and (count := len(ids) - _count_distinct(folded)):
        names = ids.to_pandas()[folded.to_pandas().duplicated(keep=False)].sort_values(
            key=lambda names: names.str.lower()
        )
        message = (
            f"{place}: {count:,} ids differ from another only in letter case, such as "
            f"{listed(names[:2])}, and are taken as different nodes"
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)


def respelled_as(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Spell each id that is not among the known ones as the only one that it could be."""
    if (is_known := pc.is_in(ids, known)).false_count == 0:
        return ids
    free = known.filter(pc.invert(pc.is_in(known, ids))).unique()
    counts = pc.value_counts(keys := _loose(free))
    is_single = pc.is_in(keys, counts.field("values").filter(pc.equal(counts.field("counts"), 1)))
    meant = free.filter(is_single).take(pc.index_in(_loose(ids), keys.filter(is_single)))
    return pc.if_else(is_known, ids, pc.coalesce(meant, ids))


def id_column(
    table: Table,
    known: pa.Array,
    names: Sequence[str] = (),
    taken: int | None = None,
    respell: Callable[[pa.Array], pa.Array] | None = None,
) -> int | None:
    """Find the column of a side table, other than the ``taken`` one, that holds the known ids.

    Counts and ages look like numbered nodes, so numbers are ids only first, or under an id's name.
    """
    if table.options.id_column:
        return table.require(table.options.id_column)
    columns = [at for at in range(len(table.header)) if at != taken]
    named = [
        *map(table.position, (*NODE_NAMES, *names)),
        *(at for at in columns if is_id_name(table.header[at])),
    ]
    usual = [at for at in named if at is not None and at != taken]
    samples = {at: table.sample(at) for at in (*usual, *columns[:_MOST_COLUMNS_TRIED])}
    cells = [pa.array(sample, pa.string()) for sample in samples.values()]
    cells = list(map(respell, cells)) if respell else cells
    for spell in (pa.array, _loose):
        ids, counts = pd.Index(spell(known).unique().to_pandas()), {}
        for (at, sample), own in zip(samples.items(), cells, strict=True):
            count = int((ids.get_indexer(spell(own).unique().to_pandas()) >= 0).sum())
            may_be_ids = at in usual or respell or not all(map(is_number, sample))
            may_be_ids = may_be_ids or (count == len(sample) and not table.is_frame)
            if count and (
                may_be_ids or (at == columns[0] and 2 * count > min(len(sample), len(ids)))
            ):
                counts[at] = count
        if counts:
            # The first rows of the right column may be mostly nodes without an edge.
            return next(at for at in counts if 4 * counts[at] >= max(counts.values()))
    return next(iter(usual), None)
