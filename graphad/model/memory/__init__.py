"""All that a model remembers of its training records."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from graphad.errors import GraphadError
from graphad.model.memory.index import HashIndex
from graphad.model.memory.library import Library
from graphad.model.memory.overview import Overview
from graphad.model.memory.verdicts import Verdicts
from graphad.nn.batching import Packed
from graphad.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Memory:
    """The training records, in the forms that scoring, explaining and updating need.

    Without ``keep_reference`` it holds no record: only the overview's summaries, and until the
    model is saved the index.

    Attributes
    ----------
    index
        The content hash of each record, with the roles that it had in fitting.
    overview
        What explanations and plots compare a record with.
    library
        The records among which a new one's nearest is found.
    reference_sample
        The first records of the reference set, whole, for judged records to be told from.
    held_out, held_out_terms
        The records behind the calibration, whole, and the terms of their scores that no verdict
        changes. A model that holds nothing out keeps a sample of its fitted records here.
    verdicts
        The records that a reviewer has judged.
    """

    index: HashIndex
    overview: Overview = field(default_factory=lambda: Overview({}))
    library: Library | None = None
    reference_sample: Packed | None = None
    held_out: Packed | None = None
    held_out_terms: Mapping[str, Array] = field(default_factory=dict)
    verdicts: Verdicts | None = None

    def without_records(self) -> "Memory":
        return Memory(self.index, self.overview)

    def require_reference_sample(self) -> Packed:
        return _kept(self.reference_sample)

    def require_held_out(self) -> Packed:
        return _kept(self.held_out)

    def count_whole_records(self, is_sample_held_out: bool) -> int:
        """Count the records that are kept whole, with the reference sample unless it is a copy."""
        kept = [self.held_out, self.verdicts.packed if self.verdicts else None]
        if not is_sample_held_out:
            kept.append(self.reference_sample)
        return sum(len(records) for records in kept if records)


def _kept(records: Packed | None) -> Packed:
    if records is None:
        raise GraphadError("the model kept none of its training records; train it again")
    return records
