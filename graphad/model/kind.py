"""All that the rest of graphad may ask about a kind of record."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from graphad.arrays import Array
from graphad.model.adapter import Adapter, Chunk
from graphad.model.explanation import Case, Explanation
from graphad.model.library import MOST_POINTS, Library
from graphad.model.recipe import Recipe
from graphad.model.reference import Reference
from graphad.model.settings import IDLE_SETTINGS, Idle, Settings, Values, idle_settings
from graphad.readers.blocks import Block
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.verdicts import Sides

if TYPE_CHECKING:
    from graphad.model.model import Model
    from graphad.model.training_set import TrainingSet


class Sheet(NamedTuple):
    """Part of an exported table. The model does not read the ``unused`` columns."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    unused: Collection[str] = ()


@dataclass
class Illustration:
    """What a report shows of one record.

    Attributes
    ----------
    pictures
        SVG text or PNG bytes, each with its caption.
    bars
        Named amounts that add to the score.
    notation
        The record as text, under the name of the column that it is exported in.
    series
        What the record can be grouped by, under the kind's ``series_noun``.
    details
        Small pictures of its parts, each with its caption.
    keywords
        Words that the filter should find it by, beyond those on its card.
    exports
        Its part of each file that selected records are exported as, or None if it is too large.
    """

    pictures: list[tuple[str | bytes | None, str]] = field(default_factory=list)
    bars: list[tuple[str, float]] = field(default_factory=list)
    notation: dict[str, str] = field(default_factory=dict)
    series: str = ""
    size: int = 0
    details: list[tuple[str, str]] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    exports: dict[str, str | Sheet | None] = field(default_factory=dict)


class Kind:
    """Each folder of ``graphad.kinds`` has one subclass. It holds no state.

    Attributes
    ----------
    family
        What readers must find for records of this kind to be made.
    meanings
        For each term of the score, what a high value says about a record.
    earlier_settings
        For a model saved before a setting existed, its value, where that is not today's default.
    idle_rules
        When settings have no effect for this kind, beyond the ``IDLE_SETTINGS`` of every kind.
    baselines
        The rivals that ``evaluate`` offers, by name, with their options.
    """

    name: ClassVar[str]
    plural: ClassVar[str]
    family: ClassVar[Family]
    settings: ClassVar[type[Settings]]
    meanings: ClassVar[Mapping[str, str]] = {}
    earlier_settings: ClassVar[Mapping[str, Any]] = {}
    idle_rules: ClassVar[tuple[Idle, ...]] = ()
    baselines: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    usual_baselines: ClassVar[tuple[str, ...]] = ()
    # Whether the ``pile`` protocol takes a set at its own share of anomalies.
    piles_are_whole: ClassVar[bool] = False
    # Whether its records are parts of one network, and whether their ids are ascending times.
    is_part: ClassVar[bool] = False
    is_timed: ClassVar[bool] = False
    # Whether its library holds whole records, to which more can be added.
    keeps_records: ClassVar[bool] = False
    # Whether a record with many copies is fitted only once.
    fits_one_copy: ClassVar[bool] = False
    # The most training records that explanations can cite as neighbours.
    most_cited: ClassVar[int | None] = None
    # How many times further out than the normal limit an often repeated record is taken as wild.
    wild_reach: ClassVar[float] = 1
    # The settings of its detector that say how to read.
    reading_settings: ClassVar[tuple[str, ...]] = ()
    # Said of far more flags than chance explains, where anomalies come in bursts.
    burst_hint: ClassVar[str] = ""
    # Said when it is given a setting that belongs to another kind.
    setting_hint: ClassVar[str] = ""
    # For the report: what ``n_nodes`` counts, what cards are grouped by, and how to read them.
    size_noun: ClassVar[str] = ""
    series_noun: ClassVar[str] = ""
    is_not: ClassVar[str] = "faulty or harmful"
    reading_hint: ClassVar[str] = ""

    def idle_settings(self, settings: Values) -> dict[str, str]:
        """Give the reason for each of these settings that would have no effect."""
        return idle_settings(settings, vars(self.settings()), (*IDLE_SETTINGS, *self.idle_rules))

    def unread_settings(self, settings: Values, reading: Values) -> dict[str, str]:
        """Give the reason for each of the ``reading_settings`` that the data was not read by."""
        return {}

    def records(self, source: Source, options: ReadOptions) -> Source:
        """Make this kind's records from what a reader found."""
        return source

    def sides(self, samples: Sequence[Any]) -> Sides | None:
        """Where one id may name a record of each side, the side of each record."""
        return None

    def adapter(self, settings: Values) -> Adapter:
        """An adapter that has learned nothing yet."""
        raise NotImplementedError

    def recipe(self, settings: Values, adapter: Any) -> Recipe:
        raise NotImplementedError

    def likeness(self, settings: Values) -> dict[str, float]:
        """The encoder's views in which two records are alike for a reviewer, with their weights."""
        return {"inputs": 1, "projected": 0.3}

    def calibrates_left_out(self, settings: Values) -> bool:
        """Say whether p-values come from left-out scores, so that no record is held out."""
        return settings["calibration_size"] == 0

    def kept_records(self, model: "Model") -> Block:
        """Give back the training records, if the kind ``keeps_records``."""
        raise NotImplementedError

    def groups(self, training: "TrainingSet", settings: Values) -> Array:
        """A number for each record. Records that share one are held out together."""
        return training.copy_groups

    def reference(
        self, model: "Model", training: "TrainingSet", examples: Array, fitted: Array
    ) -> Reference:
        """The model's reference, with whatever else this kind's statements need."""
        return model.reference

    def points(self, model: "Model", packed: Any) -> Array:
        """The records where the nearest training record is looked for."""
        return model.points(packed).astype(np.float32)

    def is_compact(self, model: "Model", packed: Any) -> bool:
        """Say whether those points are in the network's compact space."""
        return model.network.compact is not None

    def library(self, model: "Model", training: "TrainingSet") -> Library:
        library, chosen = Library.of(training, MOST_POINTS)
        return replace(library, points=self.points(model, training.packed.take(chosen)))

    def searched(self, model: "Model") -> Library:
        """The model's library, ready for workers to share."""
        return model.check_library()

    def nearest(self, model: "Model", chunk: Chunk, own: Array) -> tuple[Array, Array]:
        """For each usable record, its nearest in the library but ``own``, and their similarity."""
        points = self.points(model, chunk.packed)
        # The compact space has a variance of about 1 in all, and any other in each direction.
        unit = 1 if self.is_compact(model, chunk.packed) else points.shape[1] ** 0.5
        return self.searched(model).nearest_points(points, own, unit)

    def explain(self, model: "Model", case: Case, found: Explanation) -> None:
        """Fill in the node scores, statements and neighbours of one record."""
        raise NotImplementedError

    def illustrate(self, model: "Model", sample: Any, found: Explanation) -> Illustration:
        return Illustration()

    def plain(self, samples: Sequence[Any], adapter: Any) -> Any:
        """The samples as another library's estimator takes them."""
        return adapter.pack(samples)[0].values

    def structural(self, samples: Any) -> Any:
        """The samples without the numeric attributes that the ``ubgold`` protocol leaves out."""
        return samples

    def shared(self, block: Any, settings: Values) -> Any:
        """The block after any slow work that every run of an evaluation would repeat."""
        return block
