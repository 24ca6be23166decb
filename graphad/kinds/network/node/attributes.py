"""The attributes of nodes, as a few numbers each however many columns there are."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from graphad.errors import InputError, listed
from graphad.features.choice import names_by_handling, warn_of_unread_numbers, why_not_a_feature
from graphad.features.columns import Column
from graphad.model.adapter import Remarks
from graphad.readers.graphs.network import Network
from graphad.support.arrays import Array, row_hashes
from graphad.support.limits import MAX_ATTRIBUTE_CELLS
from graphad.support.text import plain_name

_COMPONENTS = 32
_MOST_CELLS_FITTED, _ROWS_AT_ONCE = 20_000_000, 16_384


def cells_of(network: Network, names: Sequence[str]) -> list[Any]:
    present = {plain_name(n): cells for n, cells in network.node_columns.items()} | dict(
        network.node_columns
    )
    found = [present.get(name, present.get(plain_name(name))) for name in names]
    if absent := [name for name, cells in zip(names, found, strict=True) if cells is None]:
        raise InputError(
            f"the model needs the node attribute {listed(absent)}, but this network has "
            f"{listed(network.node_columns)}; supply it with --nodes, or train with other "
            "--node-features"
        )
    return found


@dataclass(frozen=True)
class Attributes:
    """``basis`` is the centre of the encoded columns, then their components if they are many."""

    columns: list[Column] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    basis: Array = field(default_factory=lambda: np.zeros((1, 0)))

    @classmethod
    def learn(
        cls,
        wanted: Sequence[str] | None,
        nodes: Sequence[tuple[Network, Array]],
        dirty: bool,
        least_count: int,
    ) -> Self:
        first, found = nodes[0][0], cls()
        names = list(first.node_columns if wanted is None else wanted)
        for name, *parts in zip(
            names, *(cells_of(network, names) for network, _ in nodes), strict=True
        ):
            taken = [cells.take(chosen) for cells, (_, chosen) in zip(parts, nodes, strict=True)]
            values = np.concatenate(taken) if taken[1:] else taken[0]
            column = Column.learn(name, values, name in first.categorical, least_count)
            if column.kind == "category":
                warn_of_unread_numbers(name, values)
            if column.kind == "empty":
                found.left_out[name] = "it is empty"
            elif wanted is None and name.endswith("_mask"):
                found.left_out[name] = "it marks a split"
            elif wanted is None and (reason := why_not_a_feature(column, values)):
                found.left_out[name] = f"{reason}; name it in --node-features to use it"
            else:
                found.columns.append(column.weighed_by_rarity(values) if dirty else column)
        return found._with_basis(nodes) if found.columns else found

    def rescaled(self, network: Network, chosen: Array) -> Self:
        """Learn the scales of the same columns again from these nodes."""
        cells = cells_of(network, [column.name for column in self.columns])
        columns = list(map(Column.rescaled, self.columns, (own.take(chosen) for own in cells)))
        return replace(self, columns=columns)._with_basis([(network, chosen)])

    def _with_basis(self, nodes: Sequence[tuple[Network, Array]]) -> Self:
        rows = np.concatenate([self.encoded(network)[0][chosen] for network, chosen in nodes])
        return replace(self, basis=_basis(rows))

    @property
    def width(self) -> int:
        """With components, the last number is how far a node lies from all of them."""
        return len(self.basis) if len(self.basis) > 1 else self.basis.shape[1]

    def encoded(self, network: Network) -> tuple[Array, Remarks]:
        width, remarks, start = sum(column.width for column in self.columns), Remarks(), 0
        if width * len(network) > MAX_ATTRIBUTE_CELLS:
            raise InputError(
                f"{network.name}: {len(network):,} nodes with {width:,} numbers each are past the "
                f"limit of {MAX_ATTRIBUTE_CELLS:,}; choose fewer with --node-features"
            )
        rows = np.empty((len(network), width), np.float32, "F")
        for column, values in zip(
            self.columns, cells_of(network, [c.name for c in self.columns]), strict=True
        ):
            features, said = column.features(values, "node attribute")
            rows[:, start : (start := start + column.width)] = features
            remarks.absorb(said)
        if network.node_lines is not None:
            remarks.errors = {
                at: f"line {network.node_lines[at]}: {text}" for at, text in remarks.errors.items()
            }
        return rows, remarks

    def placed(self, rows: Array) -> Array:
        centre, components = self.basis[0], self.basis[1:]
        if not len(components):
            return rows - centre
        placed = np.empty((len(rows), self.width))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            offsets = rows[start : start + _ROWS_AT_ONCE] - centre
            along = offsets @ components.T
            away = np.linalg.norm(offsets - along @ components, axis=1)
            placed[start : start + _ROWS_AT_ONCE] = np.column_stack([along, away])
        return placed / np.sqrt(len(centre) / _COMPONENTS)

    def describe(self) -> list[str]:
        handling = names_by_handling(self.columns, self.left_out)
        return [f"node attribute {listed(names)}: {text}" for text, names in handling.items()]


def _basis(rows: Array) -> Array:
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and scoring never needs it.

    # In an order of their content, so that the order of the nodes changes nothing.
    hashes = np.concatenate(
        [row_hashes(run) for run in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)]
    )
    step = rows.size // _MOST_CELLS_FITTED + 1
    rows = rows[np.argsort(hashes)[::step]].astype(np.float64)
    centre = rows.mean(0)
    if rows.shape[1] <= _COMPONENTS:
        return centre[None]
    return np.vstack([centre, randomized_svd(rows - centre, _COMPONENTS, random_state=0)[2]])
