"""From records to scores, a chunk at a time, for detectors and for their workers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch
from sklearn.exceptions import NotFittedError

from graphad.calibration import Calibration
from graphad.datasets.dataset import as_source
from graphad.datasets.source import ReadOptions, Source
from graphad.detectors import fitting, results
from graphad.detectors.settings import Settings
from graphad.dgl_runtime import resolve_device
from graphad.errors import InputError, RecordError
from graphad.inputs.adapter import Adapter, Packed, Remarks
from graphad.inputs.batching import Batches
from graphad.nn.encoder import Encoding
from graphad.nn.network import Network
from graphad.records import Array, Kind, Record


@dataclass
class Prepared:
    """A chunk after the work that needs no network. ``usable`` gives the records in ``packed``."""

    records: Sequence[Record]
    packed: Any
    usable: Array
    remarks: Remarks
    columns: dict[str, pa.Array]


class Scorer(Settings):
    """The private half of ``Detector``. Fitting or loading sets the attributes."""

    kind: ClassVar[Kind]
    adapter_: Adapter
    network_: Network
    calibration_: Calibration
    told_: dict[str, Any]

    def _columns(
        self, records: Sequence[Record], packed: Any, usable: Array
    ) -> dict[str, pa.Array]:
        """This kind's own result columns."""
        return {}

    def __sklearn_is_fitted__(self) -> bool:
        return "calibration_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")

    def _open(self, X: Any, **options: Any) -> Source:
        self._check_fitted()
        return as_source(X, ReadOptions(kind=self.kind, remembered=self.told_, **options))

    def _chunks(self, source: Source) -> Iterator[list[Record]]:
        checked = False
        empty = True
        for chunk in self.adapter_.chunks(source.records):
            empty = False
            if not checked and (samples := [r.sample for r in chunk if not r.error]):
                try:
                    self.adapter_.check(samples)
                except InputError as error:
                    raise InputError(f"{source.name}: {error}") from None
                checked = True
            yield chunk
        if empty:
            raise InputError(f"{source.name}: there are no records")

    def _prepare(self, records: Sequence[Record]) -> Prepared:
        packed, usable, remarks = self.adapter_.pack_records(records)
        return Prepared(records, packed, usable, remarks, self._columns(records, packed, usable))

    def _encodings(self, packed: Packed, indices: Array | None = None) -> Iterator[Encoding]:
        device = resolve_device(self.device)
        if next(self.network_.parameters()).device.type != device.type:
            self.network_.to(device)
            self.adapter_.use(device)
        chosen = np.arange(len(packed)) if indices is None else indices
        return map(
            self.network_, Batches(packed, chosen, self.batch_size or fitting.SCORING_BATCH, device)
        )

    def _gather(
        self, packed: Packed, read: Callable[[Encoding], torch.Tensor], indices: Array | None = None
    ) -> Array:
        with torch.no_grad():
            return (
                torch.cat([read(encoding) for encoding in self._encodings(packed, indices)])
                .cpu()
                .numpy()
            )

    def _score_prepared(self, chunk: Prepared) -> pa.Table:
        scores = np.full(len(chunk.records), np.nan)
        if chunk.packed is not None:
            scores[chunk.usable] = self._gather(chunk.packed, self.network_.head)
        for position in chunk.usable[~np.isfinite(scores[chunk.usable])].tolist():
            scores[position], chunk.remarks.errors[position] = (
                np.nan,
                "its values are too large to score",
            )
        return results.scored_chunk(chunk.records, scores, chunk.remarks, chunk.columns)

    def _strictly_packed(self, X: Any) -> Iterator[tuple[list[Record], Any, Remarks]]:
        source, start = self._open(X), 0
        for chunk in self._chunks(source):
            packed, _, remarks = self.adapter_.pack_records(chunk)
            if remarks.errors:
                first = min(remarks.errors)
                raise RecordError(
                    f"{source.name}: record {start + first + 1} (id {chunk[first].id!r}): "
                    f"{remarks.errors[first]}; score_table keeps a row for each bad record"
                )
            yield chunk, packed, remarks
            start += len(chunk)

    def _read(self, X: Any, read: Callable[[Encoding], torch.Tensor]) -> Array:
        blocks = [self._gather(packed, read) for _, packed, _ in self._strictly_packed(X)]
        return np.concatenate(blocks, dtype=np.float64)

    def _level(self) -> float:
        self.calibration_.warn_if_unattainable(self.false_alarm_rate)
        return self.calibration_.attainable(self.false_alarm_rate)
