"""Choose the workers of a run: processes on this machine, or a cluster's."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphad.errors import SettingError, import_extra
from graphad.model.kind import Kind
from graphad.model.model import Model
from graphad.processes import using_workers
from graphad.screening.workers import LocalWorkers, Workers

if TYPE_CHECKING:
    from graphad.screening.cluster import ClusterWorkers


def workers_for(
    model: Model, path: Path, device: str, count: int | None, scheduler: str | None, nearest: bool
) -> Workers:
    if scheduler is None:
        with using_workers(count):
            return LocalWorkers(model.with_nearest() if nearest else model)
    if nearest:
        model.check_library()
    encoder = getattr(model.network.encoder, "module", None)
    cluster = connected(scheduler, model.kind, {**model.settings, "encoder": encoder})
    with ExitStack() as on_failure:
        on_failure.callback(cluster.close)
        cluster.adopt_file(path, device, model.batch_size, nearest)
        on_failure.pop_all()
    return cluster


def connected(scheduler: str, kind: Kind, settings: Mapping[str, Any]) -> "ClusterWorkers":
    if kind.adapter(settings).needs_whole_input:
        raise SettingError(
            f"the {kind.plural} of one network are scored on one machine; leave out --scheduler"
        )
    if settings.get("encoder") is not None:
        raise SettingError(
            "a cluster's workers cannot make your own encoder; leave out the scheduler"
        )
    cluster: ClusterWorkers = import_extra("graphad.screening.cluster", "cluster").ClusterWorkers(
        scheduler
    )
    return cluster
