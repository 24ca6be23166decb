"""A pool of workers on a Dask cluster. Importing this module needs the ``cluster`` extra."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from graphad.errors import GraphadError
from graphad.support.parallel import Item, Pool, Result, State
from graphad.support.threads import set_threads

_LOST = (CancelledError, ClosedClientError, CommClosedError, ConnectionError, TimeoutError)


class Cluster:
    """A connection to a Dask scheduler."""

    def __init__(self, address: str) -> None:
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GraphadError(f"no Dask scheduler answers at {address}: {error}") from None
        self._address = address

    def pool(self, make_state: Callable[[], State]) -> Pool[State]:
        return _ClusterPool(self, make_state)

    @contextmanager
    def naming_disconnection(self) -> Iterator[None]:
        try:
            yield
        except _LOST as error:
            raise GraphadError(
                f"lost the Dask scheduler at {self._address} ({type(error).__name__}); once it is "
                "back, run again, and for score with --resume"
            ) from None

    def close(self) -> None:
        self.client.close()


class _ClusterPool(Pool[State]):
    crashes = (KilledWorker,)

    def __init__(self, cluster: Cluster, make_state: Callable[[], State]) -> None:
        self._cluster, self._client = cluster, cluster.client
        self._plugin = f"graphad-{uuid.uuid4().hex}"
        with cluster.naming_disconnection():
            self._client.register_plugin(_StatePlugin(make_state), self._plugin)
            self._count_threads()

    def _count_threads(self) -> None:
        self.capacity = 2 * sum(self._client.nthreads().values()) + 2
        self._until_recount = self.capacity

    def submit(self, function: Callable[[State, Item], Result], item: Item) -> Future[Result]:
        self._until_recount -= 1
        with self._cluster.naming_disconnection():
            # A cluster grows and shrinks while it works.
            if self._until_recount <= 0:
                self._count_threads()
            return self._client.submit(_Call.run, _Call(self._plugin, function, item), pure=False)

    def result(self, future: Future[Result]) -> Result:
        with self._cluster.naming_disconnection():
            return future.result()

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):
                self._client.unregister_worker_plugin(self._plugin)


class _StatePlugin(WorkerPlugin):
    """A plugin that makes the state once on each worker, including those that join later."""

    def __init__(self, make_state: Callable[[], object]) -> None:
        self.make_state = make_state

    def setup(self, worker: object) -> None:
        set_threads(1)
        self.state = self.make_state()


class _Call:
    """A function and its item, in a plain class so that Dask does not search them for tasks."""

    def __init__(self, plugin: str, function: Callable[[Any, Any], Any], item: object) -> None:
        self.plugin, self.function, self.item = plugin, function, item

    def run(self) -> object:
        return self.function(get_worker().plugins[self.plugin].state, self.item)
