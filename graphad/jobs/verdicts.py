"""Match a reviewer's verdicts to the records that they are on."""

from functools import partial

from graphad.dataset import Dataset
from graphad.kinds import KINDS
from graphad.model.memory.verdicts import Judged
from graphad.readers.verdicts import read_verdicts


def judged_in(
    data: Dataset, verdicts: object, limit: int | None = None, gone: dict[str, bool] | None = None
) -> Judged:
    """Read any verdicts on this data, which is the first ``limit`` records of its input.

    Those on parts of a network that it no longer has are put in ``gone``.
    """
    if verdicts is None:
        return {}
    kind = KINDS[data.kind]
    name = f"the first {limit:,} records of {data.name}" if limit else data.name
    samples = data.block.samples
    return read_verdicts(
        verdicts,
        data.ids,
        name,
        partial(kind.respelled_ids, samples),
        kind.sides(samples),
        ({} if gone is None else gone) if kind.is_part else None,
    )
