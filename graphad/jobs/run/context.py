"""The start and the end of every job."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from graphad.errors import SettingError, import_extra
from graphad.jobs.run.outputs import check_outputs
from graphad.model.rules import KindRules
from graphad.model.settings import Values
from graphad.readers.source import ReadOptions
from graphad.support.files import Location, all_or_none, replacing
from graphad.support.parallel import Workers


@dataclass
class Run:
    """One job under way. ``resources`` are closed after its files have got their names."""

    workers: Workers
    resources: ExitStack
    _summary: Location | None
    _started: float = field(default_factory=time.perf_counter)

    def use_cluster(self, scheduler: str | None, kind: KindRules, settings: Values) -> None:
        """Score on the workers of this Dask scheduler, if one is named."""
        if scheduler is None:
            return
        if kind.adapter(settings).needs_whole_input:
            raise SettingError(
                f"the {kind.plural} of one network are scored on one machine; leave out --scheduler"
            )
        if settings.get("encoder") is not None:
            raise SettingError(
                "a cluster's workers cannot make your own encoder; leave out the scheduler"
            )
        cluster = import_extra("graphad.support.cluster", "cluster").Cluster(scheduler)
        self.workers = replace(self.workers, cluster=self.resources.enter_context(closing(cluster)))

    def workers_for(self, settings: Values) -> Workers:
        """Return the run's workers, with the setting ``n_jobs`` if the run was given no count."""
        return replace(self.workers, n_jobs=self.workers.n_jobs or settings["n_jobs"])

    def finish(self, summary: dict[str, Any]) -> dict[str, Any]:
        """Add the time taken to the summary, write it if that was asked for, and return it."""
        summary = summary | {"seconds": round(time.perf_counter() - self._started, 3)}
        if self._summary is not None:
            with replacing(self._summary) as temporary:
                temporary.write_text(json.dumps(summary, indent=2) + "\n")
        return summary


@contextmanager
def start_run(
    inputs: Iterable[object],
    outputs: Iterable[Location | None],
    options: ReadOptions,
    *,
    model_output: Location | None = None,
    summary: Location | None = None,
    workers: int | None = None,
) -> Iterator[Run]:
    """Check a job's outputs, and make all of its files appear together when it succeeds."""
    check_counts(workers=workers)
    check_outputs([*outputs, summary], inputs, options, model_output)
    with ExitStack() as resources, all_or_none():
        yield Run(Workers(workers), resources, summary)


def check_counts(**counts: int | None) -> None:
    """Refuse an option that is given and is not a whole number from 1."""
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise SettingError(f"{name} must be a whole number from 1, not {count!r}")
