"""The same chunks on a Dask cluster. Importing this module needs the ``cluster`` extra."""

import os
import tempfile
import uuid
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from graphad.detectors.base import Detector
from graphad.detectors.loading import load_model
from graphad.errors import GraphadError
from graphad.records import Record
from graphad.screening.workers import Workers, score_chunk, use_one_thread

# A file's results come back in one piece, so a larger one is read here and sent in chunks.
_LARGEST_SHARD_BYTES = 64 * 2**20


class _Model(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, those that join later included."""

    def __init__(self, content: bytes, device: str, batch_size: int | None) -> None:
        self.content, self.device, self.batch_size = content, device, batch_size

    def setup(self, worker: Any) -> None:
        use_one_thread()
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(self.content)
            self.detector = load_model(path, self.device)
        self.detector.batch_size = self.batch_size


def _detector(plugin: str) -> Detector:
    return get_worker().plugins[plugin].detector


def _score_records(plugin: str, chunk: "_Opaque") -> pa.Table:
    return score_chunk(_detector(plugin), chunk.records)


def _score_file(plugin: str, path: str, size: int, options: dict[str, Any]) -> pa.Table | None:
    if not os.path.isfile(path) or os.path.getsize(path) != size:
        return None
    detector = _detector(plugin)
    chunks = detector._chunks(detector._open(path, **options))
    return pa.concat_tables((score_chunk(detector, c) for c in chunks), promote_options="default")


class ClusterWorkers(Workers):
    crashes = (KilledWorker,)

    def __init__(self, address: str, model: Path, device: str, batch_size: int | None) -> None:
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GraphadError(f"no Dask scheduler answers at {address}: {error}") from None
        self._plugin = f"graphad-{uuid.uuid4().hex}"
        self._client.register_plugin(_Model(model.read_bytes(), device, batch_size), self._plugin)
        self._measure()

    def _measure(self) -> None:
        self.capacity = 2 * sum(self._client.nthreads().values()) + 2
        self._until_measured = self.capacity

    def _submit(self, function: Any, *arguments: Any) -> Any:
        # A cluster grows and shrinks while it works.
        self._until_measured -= 1
        if self._until_measured <= 0:
            self._measure()
        return self._client.submit(function, self._plugin, *arguments, pure=False)

    def submit(self, records: list[Record]) -> Any:
        return self._submit(_score_records, _Opaque(records))

    def score_files(self, paths: list[str], options: dict[str, Any]) -> Iterator[pa.Table | None]:
        """Have workers read whole files. None stands for one that must be read here instead."""
        futures: deque[Any] = deque()
        upcoming = deque(paths)
        while upcoming or futures:
            while upcoming and len(futures) < self.capacity:
                path = os.path.abspath(upcoming.popleft())
                is_shard = os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_SHARD_BYTES
                arguments = (path, os.path.getsize(path), options) if is_shard else None
                futures.append(arguments and self._submit(_score_file, *arguments))
            try:
                yield future.result() if (future := futures.popleft()) else None
            except KilledWorker:
                yield None

    def close(self) -> None:
        if self._client.status == "running":
            self._client.unregister_worker_plugin(self._plugin)
        self._client.close()


class _Opaque:
    """Dask would search a plain list, record by record, for references to other tasks."""

    def __init__(self, records: list[Record]) -> None:
        self.records = records
