"""The same chunks on a Dask cluster. Importing this module needs the ``cluster`` extra."""

import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from graphad.devices import CPU
from graphad.errors import GraphadError
from graphad.kinds import KINDS
from graphad.model.model import Model
from graphad.model.saved_parts import load_model_parts
from graphad.processes import use_one_thread
from graphad.readers.blocks import Block
from graphad.screening.shards import Shard, ShardTask
from graphad.screening.workers import Workers


class _Model(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, those that join later included."""

    def __init__(self, make: Callable[[], Model]) -> None:
        self.make = make

    def setup(self, worker: Any) -> None:
        use_one_thread()
        self.model = self.make()


def _loaded(content: bytes, device: str, batch_size: int, nearest: bool) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content)
        return load_model_parts(path, KINDS)[0].ready(device, batch_size, nearest)


def _apply(plugin: str, function: Callable[[Model, Any], Any], item: "_Opaque") -> Any:
    return function(_model(plugin), item.content)


def _model(plugin: str) -> Model:
    return get_worker().plugins[plugin].model


def _score_file(plugin: str, item: "_Opaque") -> Shard | None:
    return item.content.scored(_model(plugin))


class ClusterWorkers(Workers):
    crashes = (KilledWorker,)

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GraphadError(f"no Dask scheduler answers at {address}: {error}") from None
        self._address = address
        self._plugin = ""
        self._measure()

    def adopt_file(self, model: Path, device: str, batch_size: int, nearest: bool) -> None:
        self._adopt(partial(_loaded, model.read_bytes(), device, batch_size, nearest))

    def _adopt(self, make: Callable[[], Model]) -> None:
        self._release()
        self._plugin = f"graphad-{uuid.uuid4().hex}"
        with self._connected():
            self._client.register_plugin(_Model(make), self._plugin)

    def _release(self) -> None:
        if self._plugin and self._client.status == "running":
            with suppress(OSError):
                self._client.unregister_worker_plugin(self._plugin)

    def map(
        self, function: Callable[[Model, Any], Any], model: Model, items: Iterable[Any]
    ) -> Iterator[Any]:
        """In order, with a model that is still being fitted, and so has no file."""
        self._adopt(partial(model.on(CPU).ready, model.settings["device"], model.batch_size))
        futures: deque[Any] = deque()
        try:
            for item in items:
                futures.append(self._submit(_apply, function, _Opaque(item)))
                if len(futures) > self.capacity:
                    yield self.result(futures.popleft())
            yield from map(self.result, futures)
        except KilledWorker:
            raise GraphadError("the cluster's workers keep dying; is memory running out?") from None

    def _measure(self) -> None:
        self.capacity = 2 * sum(self._client.nthreads().values()) + 2
        self._until_measured = self.capacity

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (
            CancelledError,
            ClosedClientError,
            CommClosedError,
            ConnectionError,
            TimeoutError,
        ) as error:
            raise GraphadError(
                f"lost the Dask scheduler at {self._address} ({type(error).__name__}); once it is "
                "back, run again, and for score with --resume"
            ) from None

    def result(self, future: Any) -> pa.Table:
        with self._connected():
            return future.result()

    def _submit(self, function: Any, *arguments: Any) -> Any:
        # A cluster grows and shrinks while it works.
        self._until_measured -= 1
        with self._connected():
            if self._until_measured <= 0:
                self._measure()
            return self._client.submit(function, self._plugin, *arguments, pure=False)

    def submit(self, block: Block) -> Any:
        return self._submit(_apply, Model.score_block, _Opaque(block))

    def score_files(self, paths: list[str], options: dict[str, Any]) -> Iterator[Shard | None]:
        """Have workers read whole files. None stands for one that must be read here instead."""
        futures: deque[Any] = deque()
        upcoming = deque(paths)
        while upcoming or futures:
            while upcoming and len(futures) < self.capacity:
                task = ShardTask.of(upcoming.popleft(), options)
                futures.append(task and self._submit(_score_file, _Opaque(task)))
            try:
                yield self.result(future) if (future := futures.popleft()) else None
            except KilledWorker:
                yield None

    def close(self) -> None:
        self._release()
        self._client.close()


class _Opaque:
    """Dask would search a dataclass, and any list in it, for references to other tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content
