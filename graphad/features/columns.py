"""Turn one named column, of a table or of a graph's nodes or edges, into numbers."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from graphad.errors import listed
from graphad.features.values import (
    Quantity,
    date_order_of,
    distinct_texts,
    read_numbers,
    sort_of_time,
    text_counts,
)
from graphad.model.adapter import Remarks
from graphad.readers.tables.numbers import NumberStyle
from graphad.support.arrays import Array, number_hashes, usual_reach
from graphad.support.text import as_text, spell_number

MAX_CATEGORIES = 128
# The feature of a category that training never saw: as stark a thing as a changed constant.
_UNSEEN = 3
_RARE_SHARE = 0.2
# Below this share of readable cells a column is text; above it the others are typing slips.
_READABLE_SHARE = 0.9
_LARGEST_FEATURE = 1e6
# In usual reaches from the median: past the first a value sets no scale, and past the second it is
# taken for a slip.
_SCALING_REACHES, _WILD_REACHES = 6, 20
# In standard deviations. Past this a feature grows as a logarithm, and cannot swamp training.
_LINEAR_LIMIT = 20
_WANTED = {
    "date": "a date whose day and month can be told; see --time-format",
    "duration": "a duration as H:MM:SS",
}


class Cells(NamedTuple):
    """Encoded values. ``codes`` is None for numbers; the rest are masks over the values."""

    features: Array
    codes: Array | None
    missing: Array
    invalid: Array
    unseen: Array
    wild: Array


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass
class Column:
    """What training learned about a column.

    ``usual`` is its 1st and 99th percentile. ``reach`` is None in a model of format 1, whose
    features are linear at any size. ``emphasis`` is the size of each category's feature, where they
    differ. ``least_count`` is how many records had to have a category for its name to be kept.
    """

    name: str
    kind: Quantity | Literal["category", "empty"]
    centre: float = 0.0
    scale: float = 0.0
    median: float = 0.0
    usual: list[float] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    n_distinct: int = 0
    n_missing: int = 0
    reach: float | None = None
    emphasis: list[float] = field(default_factory=list)
    least_count: int = 1
    date_order: str | None = None

    @staticmethod
    def learn(
        name: str,
        values: Array,
        categorical: bool = False,
        least_count: int = 1,
        owners: Array | None = None,
    ) -> "Column":
        """Learn what a column holds. ``owners`` numbers the record of each value, if needed."""
        numbers, missing = read_numbers(values)
        if missing.all():
            return Column(name, "empty")
        if not categorical and (~np.isnan(numbers[~missing])).mean() >= _READABLE_SHARE:
            return Column._of_numbers(name, "number", numbers, missing)
        if not categorical and (quantity := sort_of_time(values, missing, _READABLE_SHARE)):
            order = date_order_of(values) if quantity == "date" else None
            return Column(name, quantity, date_order=order).rescaled(values)
        counts = text_counts(values)
        shared = counts[text_counts(values, owners) >= least_count] if least_count > 1 else counts
        commonest = shared.sort_values(ascending=False, kind="stable").index[:MAX_CATEGORIES]
        return Column(
            name,
            "category",
            categories=sorted(commonest),
            n_distinct=len(counts),
            least_count=least_count,
        )

    @staticmethod
    def _of_numbers(name: str, kind: Quantity, numbers: Array, missing: Array) -> "Column":
        finite = np.sort(numbers[np.abs(numbers) < 1e150])
        if not len(finite):
            return Column(name, kind)
        low, median, high = np.quantile(finite, [0.01, 0.5, 0.99]).tolist()
        if reach := usual_reach(finite):
            usual = finite[np.abs(finite - median) <= _SCALING_REACHES * reach]
        else:
            usual = finite.clip(median - max(abs(median), 1), median + max(abs(median), 1))
        scale = float(usual.std()) if np.ptp(usual) else 0.0
        centre = float(usual.mean()) if scale else median
        return Column(
            name, kind, centre, scale, median, [low, high], [], 0, int(missing.sum()), reach
        )

    def rescaled(self, values: Array) -> "Column":
        """Learn a number's scale, or each category's rarity, again from these values."""
        if self.kind == "category":
            return replace(self, emphasis=[]).weighed_by_rarity(values) if self.emphasis else self
        if self.kind == "empty":
            return self
        column = Column._of_numbers(self.name, self.kind, *self._read(values))
        return replace(column, date_order=self.date_order)

    def _read(self, values: Array) -> tuple[Array, Array]:
        return read_numbers(values, self.kind, self.date_order)

    def weighed_by_rarity(self, values: Array) -> "Column":
        """Give rare categories larger features, since among dirty data none is unseen."""
        if (codes := self.encode(values).codes) is None:
            return self
        counts = np.bincount(codes, minlength=self.width).clip(min=1)
        # Rarity is measured against the category of a typical row.
        usual = max(np.median(counts[codes]) * _RARE_SHARE, 1)
        rarity = 1 - np.log(counts) / np.log(usual) if usual > 1 else np.zeros(self.width)
        return replace(self, emphasis=[*(1 + (_UNSEEN - 1) * rarity[:-1].clip(min=0)).tolist(), 1])

    @property
    def slots(self) -> Array:
        """A row of features for each category, and last for any other."""
        return np.diag(self.emphasis or [1] * self.width).astype(np.float32)

    @property
    def usual_categories(self) -> list[str]:
        return [
            c for c, size in zip(self.categories, self.slots.diagonal(), strict=False) if size == 1
        ]

    @property
    def width(self) -> int:
        return len(self.categories) + 1 if self.kind == "category" else 1

    @property
    def _has_unnamed(self) -> bool:
        """Whether training saw categories that got no slot of their own."""
        return self.n_distinct > len(self.categories)

    def describe(self) -> str:
        if self.kind == "category":
            rest = "; the rarest share one slot" if self._has_unnamed else ""
            return f"category with {self.n_distinct} values ({listed(self.categories, 4)}){rest}"
        if not self.scale:
            constant = self.spell(self.median) if self.kind == "duration" else f"{self.median:g}"
            return f"constant at {constant}; a change counts as unusual"
        gaps = f"; {self.n_missing} missing, filled with the median" if self.n_missing else ""
        return f"{self.kind}, standardised{gaps}"

    def numbers(self, values: Array) -> Array:
        return self._read(values)[0]

    def spell(self, number: float) -> str:
        if self.kind == "date":
            return str(np.datetime64(int(number), "D"))
        if self.kind == "duration":
            if abs(number) < 60:
                return f"{number:.4g} seconds"
            return str(pd.Timedelta(round(number), "s")).removeprefix("0 days ")
        return spell_number(number)

    @property
    def usual_range(self) -> str:
        if self.kind == "category":
            return listed(self.usual_categories, 5)
        return " to ".join(dict.fromkeys(map(self.spell, self.usual)))

    @cached_property
    def _alike(self) -> dict[str, int]:
        """Each category's slot by its spelling in any case, and as readers respell a number."""
        respell = NumberStyle([], ".", None).respell
        slots = list(enumerate(self.categories))
        return {_folded(text): slot for slot, c in slots for text in (respell(c) or c, c)}

    def encode(self, values: Array) -> Cells:
        nowhere = np.zeros(len(values), bool)
        if self.kind == "category":
            texts, positions = distinct_texts(values)
            slots = {category: slot for slot, category in enumerate(self.categories)}
            found = [slots.get(text, self._alike.get(_folded(text), len(slots))) for text in texts]
            codes = np.array(found, np.int64)[positions]
            features = self.slots[codes]
            unseen = codes == len(slots) if self.n_distinct <= MAX_CATEGORIES else nowhere
            return Cells(features, codes, nowhere, nowhere, unseen, nowhere)
        numbers, missing = self._read(values)
        usable = np.isfinite(numbers)
        filled = np.where(usable, numbers, self.median).clip(-1e150, 1e150)
        features = self.standardised(filled)
        changed = nowhere if self.scale else features != 0
        wild = np.abs(filled - self.median) > _WILD_REACHES * (self.reach or np.inf)
        return Cells(features[:, None], None, missing, ~usable & ~missing, changed, wild)

    def hashes(self, values: Array) -> Array:
        """Hash each value itself, since many values may be encoded alike."""
        if self.kind != "category":
            return number_hashes(self.numbers(values))
        texts, positions = distinct_texts(values)
        encoded = np.array([text.encode(errors="surrogatepass") for text in texts], object)
        return pd.util.hash_array(encoded, categorize=False).view(np.int64)[positions]

    def features(self, values: Array, place: str) -> tuple[Array, Remarks]:
        """Encode a column that has one value for each record, and word its faults."""
        cells = self.encode(values)
        if self.kind == "category":
            cells.features[cells.unseen, -1] = _UNSEEN
        return cells.features, self.remarks(cells, values, np.arange(len(values)), place)

    def standardised(self, numbers: Array) -> Array:
        offsets = numbers - self.centre
        if self.scale:
            features = offsets / self.scale
        else:
            # With no spread to measure by, any change is a clear step and grows slowly from there.
            growth = np.arcsinh(offsets / max(abs(self.centre), 1))
            features = (np.abs(offsets) > 1e-6 * abs(self.centre)) * (3 * np.sign(offsets) + growth)
        if self.reach is not None:
            excess = np.maximum(np.abs(features) / _LINEAR_LIMIT, 1)
            features = features / excess * (1 + np.log(excess))
        return features.clip(-_LARGEST_FEATURE, _LARGEST_FEATURE).astype(np.float32)

    def remarks(self, cells: Cells, values: Array, owners: Array, place: str) -> Remarks:
        """Word the faults of ``cells``, once for each record in ``owners`` that has any."""
        subject = f"{place} {self.name!r}"
        wanted = _WANTED.get(self.kind, "a finite number")
        unseen = "rare or unseen" if self._has_unnamed else "unseen"

        def first_of_each(mask: Array) -> list[tuple[int, str]]:
            if not mask.any():
                return []
            records, first = np.unique(owners[mask], return_index=True)
            shown = [as_text(v)[:40] for v in values.take(np.flatnonzero(mask)[first]).tolist()]
            return list(zip(records.tolist(), shown, strict=True))

        remarks = Remarks()
        for record, text in first_of_each(cells.invalid):
            may_be_one = self.kind != "duration" and re.fullmatch(r"-?[\d.,]+", text)
            hint = " (if it is one, set --decimal)" if may_be_one else ""
            remarks.errors[record] = f"{subject} holds {text!r}, not {wanted}{hint}"
        for record, _ in first_of_each(cells.missing):
            remarks.notes[record] = f"{subject} is missing; used the training median"
        for record, text in first_of_each(cells.unseen):
            remarks.notes[record] = f"{subject} has the value {text!r}, {unseen} in training"
            if self.kind == "category":
                remarks.unseen[record] = f"{subject} has the new value {text!r}"
        for record, text in first_of_each(cells.wild):
            remarks.wild[record] = f"{subject} holds {text}, far beyond the others"
        return remarks
