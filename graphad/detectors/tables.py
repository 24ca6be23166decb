"""The detector for rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphad.detectors.base import Detector
from graphad.detectors.recipes import Terms, table_terms
from graphad.explaining.explanation import Explanation
from graphad.explaining.tables import explain_row
from graphad.inputs.dense import PackedArrays
from graphad.inputs.tables import TableAdapter
from graphad.nn.encoder import Encoding
from graphad.records import Array, Kind, Record


@dataclass(kw_only=True, eq=False, repr=False)
class TableDetector(Detector):
    """Ranks rows, given as a DataFrame, an array or a file. See ``Detector`` for the rest.

    Parameters
    ----------
    features
        The columns to use. By default all but dates, ids and free text.
    ignore
        Columns to leave out.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(200, 3))
    >>> detector = TableDetector(epochs=5).fit(rows)
    >>> int(detector.anomaly_score([[0, 0, 0], [0, 9, 0]]).argmax())
    1
    """

    kind: ClassVar[Kind] = "table"
    features: Sequence[str] | None = None
    ignore: Sequence[str] | None = None

    @property
    def _adapter(self) -> Any:
        self._check_fitted()
        return self.adapter_

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training, those left out included."""
        return len(self._adapter.names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _new_adapter(self) -> TableAdapter:
        return TableAdapter(self.features, self.ignore)

    def _encoder(self) -> dict[str, Any]:
        return {"type": "mlp", "input_dim": self.adapter_.width, "odd": self.method == "do2hsc"}

    def _terms(self) -> Terms:
        return table_terms(self.epochs != 0)

    def _explain(self, record: Record, packed: Any, encoding: Encoding, found: Explanation) -> None:
        def score(rows: Array) -> Array:
            return self._gather(PackedArrays(rows.astype(np.float32)), self.network_.head)

        explain_row(found, record.sample, packed.values[0], score, self._adapter)
        found._add_neighbours(self.reference_, encoding)
