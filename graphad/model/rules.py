"""What fitting asks of a kind of record. ``graphad.kinds`` has the answers."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from graphad.model.adapter import Adapter
from graphad.model.embedder import Embedder
from graphad.model.memory.library import MOST_POINTS, Library
from graphad.model.memory.overview import Overview
from graphad.model.recipe import Recipe
from graphad.model.settings import IDLE_SETTINGS, Idle, Settings, Values, idle_settings
from graphad.model.training_set import TrainingSet
from graphad.readers.source import Family
from graphad.support.arrays import Array


class KindRules:
    """The rules by which the records of one kind become scores. They hold no state.

    Attributes
    ----------
    family
        What readers must find for records of this kind to be made.
    idle_rules
        When settings have no effect for this kind, beyond the ``IDLE_SETTINGS`` of every kind.
    is_part, is_timed
        Whether its records are parts of one network, and whether their ids are ascending times.
    keeps_history
        Whether its records are judged against a history of edges, which ``update`` adds to.
    fits_one_copy
        Whether a record with many copies is fitted only once.
    most_cited
        The most training records that explanations can cite as neighbours.
    suspect_share
        How much of a pile is too unusual to be fitted to.
    wild_reach
        How many times further out than the normal limit a repeated record is taken as wild.
    """

    name: ClassVar[str]
    plural: ClassVar[str]
    family: ClassVar[Family]
    settings: ClassVar[type[Settings]]
    idle_rules: ClassVar[tuple[Idle, ...]] = ()
    is_part: ClassVar[bool] = False
    is_timed: ClassVar[bool] = False
    keeps_history: ClassVar[bool] = False
    fits_one_copy: ClassVar[bool] = False
    most_cited: ClassVar[int | None] = None
    suspect_share: ClassVar[float] = 0.2
    wild_reach: ClassVar[float] = 1

    def adapter(self, settings: Values) -> Adapter[Any]:
        """Make an adapter that has learned nothing yet."""
        raise NotImplementedError

    def recipe(self, settings: Values, adapter: Any) -> Recipe:
        """Choose the network, the terms and the training for what this adapter packs."""
        raise NotImplementedError

    def idle_settings(self, settings: Values) -> dict[str, str]:
        """Give the reason for each of these settings that would have no effect."""
        return idle_settings(settings, vars(self.settings()), (*IDLE_SETTINGS, *self.idle_rules))

    def likeness(self, settings: Values) -> dict[str, float]:
        """Weigh the encoder's views in which two records are alike for a reviewer."""
        return {"inputs": 1, "compact": 0.3}

    def calibrates_left_out(self, settings: Values) -> bool:
        """Say whether p-values come from left-out scores, so that no record is held out."""
        return settings["calibration_size"] == 0

    def groups(self, training: TrainingSet[Any], settings: Values) -> Array:
        """Number the records, so that those to hold out together share a number."""
        return training.copy_groups

    def overview(
        self,
        overview: Overview,
        training: TrainingSet[Any],
        cited: Array,
        fitted: Array,
        settings: Values,
    ) -> Overview:
        """Add whatever else this kind's explanations need to know of the training records."""
        return overview

    def points(self, embedder: Embedder, packed: Any) -> Array:
        """Place records in the space where the nearest training record is looked for."""
        return embedder.points(packed).astype(np.float32)

    def library(self, embedder: Embedder, training: TrainingSet[Any]) -> Library:
        """Keep the training records among which a new one's nearest is found."""
        library, chosen = Library.of(training, MOST_POINTS)
        return replace(library, points=self.points(embedder, training.packed.take(chosen)))
