"""Rows of features from a table."""

from collections.abc import Iterator

from graphad.datasets.source import Source
from graphad.datasets.table import Table
from graphad.records import Record, Row


def read_feature_table(table: Table) -> Source:
    label = table.find("label_column")
    name = table.find_id([label])
    # A column that only looks like an id, such as store_id, may yet be a feature.
    roles = (label, table.find("id_column"))
    features = [i for i in range(len(table.header)) if i not in roles]
    columns = tuple(table.header[i] for i in features) if table.has_header else None
    kept, respell = table.kept(), table.numbers.respell

    def records() -> Iterator[Record]:
        for position, (number, cells, fault) in enumerate(table.rows(), 1):
            place = f"{table.name}: line {number}"
            yield Record(
                ("" if name is None else cells[name].strip()) or str(position),
                None if fault else Row(columns, [respell(cells[i], place) for i in features]),
                None if label is None else cells[label].strip() or None,
                fault and f"line {number}: {fault}",
                {column: cells[i] for column, i in kept.items()} if kept else None,
            )

    facts = table.describe({"id": name, "label": label}, "other columns")
    return Source(table.name, "table", records(), facts)
