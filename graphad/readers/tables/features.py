"""Rows of features from a table."""

from graphad.readers.source import Source
from graphad.readers.tables.cells import Cells
from graphad.readers.tables.rows import Rows
from graphad.readers.tables.table import Table


def read_feature_table(table: Table) -> Source:
    label, given_id, index = table.find("label_column"), table.find("id_column"), table.index_column
    name = table.find_id([label]) if index is None or given_id is not None else index
    # A column that only looks like an id, such as store_id, may yet be a feature.
    features = [at for at in range(len(table.header)) if at not in (label, given_id, index)]
    names = tuple(table.header[at] for at in features) if table.has_header else None
    spare = {} if index is None else {table.header[index]: index}

    def rows(run: Cells) -> Rows:
        columns = [table.values(run, at) for at in (*features, *spare.values())]
        return Rows(names, columns, len(run), tuple(spare))

    facts = table.describe({"id": name, "label": label}, "other columns")
    return Source(table.name, "table rows", table.blocks(name, label, rows), facts)
