"""Choose unlike molecules: the furthest from those owned, or the first in order."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from graphad.evidence.tanimoto import most_similar
from graphad.kinds.molecule.similarity import N_WORDS, fingerprints
from graphad.kinds.molecule.standard import Standard
from graphad.support.arrays import Array
from graphad.support.parallel import Workers

# So many candidates are compared with each new pick, and the rest only between rounds.
_ROUND, _FEWEST_VETTED = 2_048, 64
_FIRST_LIMIT, _STEP, _NOT_THE_SAME = 0.4, 0.02, 0.9999


class Picks:
    """The molecules taken so far from some candidates.

    Parameters
    ----------
    vet
        Says which candidates at some positions pass the slow filters. It is asked once about each.

    Attributes
    ----------
    closest_pair
        The highest similarity between two picks.
    """

    def __init__(
        self, smiles: pa.Array, standard: Standard, vet: Callable[[Array], Array], workers: Workers
    ) -> None:
        self._smiles, self._standard, self._vet, self._workers = smiles, standard, vet, workers
        self._words = np.empty((len(smiles), N_WORDS), np.int64)
        self._has_words, self.is_vetted, self._is_out = np.zeros((3, len(smiles)), bool)
        self._compounds: set[str] = set()
        self.taken: list[int] = []
        self.closest_pair = 0.0

    def words(self, positions: Array) -> Array:
        new = positions[~self._has_words[positions]]
        self._words[new] = fingerprints(
            self._smiles.take(new).to_pylist(), self._standard, self._workers
        )
        self._has_words[new] = True
        return self._words[positions]

    def vet(self, positions: Array) -> None:
        if len(new := positions[~self.is_vetted[positions]]):
            self.is_vetted[new], self._is_out[new] = True, ~self._vet(new)

    def _take(self, at: int, to_picks: float) -> bool:
        """Take a candidate that passes, unless it is another drawing of an earlier pick."""
        is_out, self._is_out[at] = self._is_out[at], True
        if (
            is_out
            or (compound := self._standard.smiles(self._smiles[at].as_py())) in self._compounds
        ):
            return False
        self._compounds.add(compound)
        self.taken.append(at)
        self.closest_pair = max(self.closest_pair, float(to_picks))
        return True

    def add_furthest(self, positions: Array, owned: Array, count: int, limit: float) -> None:
        """Take, up to ``count`` in all, whichever is least like anything owned or taken: MaxMin.

        None is more similar to another pick than ``limit``.
        """
        words = self.words(positions)
        to_owned, to_picks = _closest(words, owned), _closest(words, self._words[self.taken])
        while len(self.taken) < count:
            is_open = ~self._is_out[positions] & (to_picks <= limit)
            positions, words, to_owned, to_picks = (
                part[is_open] for part in (positions, words, to_owned, to_picks)
            )
            if not len(positions):
                return
            closest, before = np.maximum(to_owned, to_picks), len(self.taken)
            order = np.argsort(closest, kind="stable")
            size = int(np.clip(4 * (count - before), _FEWEST_VETTED, _ROUND))
            best, bound = order[:size], closest[order[size]] if len(order) > size else 1
            self._round(positions[best], closest[best], to_picks[best], bound, count, limit)
            to_picks = np.maximum(to_picks, _closest(words, self._words[self.taken[before:]]))

    def _round(
        self,
        positions: Array,
        closest: Array,
        to_picks: Array,
        bound: float,
        count: int,
        limit: float,
    ) -> None:
        """Take from these candidates for as long as no other can be further, by the ``bound``."""
        words = self._words[positions]
        sizes = _bit_counts(words)
        while len(self.taken) < count and closest[at := closest.argmin()] <= bound:
            if not self.is_vetted[positions[at]]:
                waiting = np.flatnonzero(~self.is_vetted[positions] & (closest <= bound))
                most = max((count - len(self.taken)) // 2, _FEWEST_VETTED)
                self.vet(positions[waiting[np.argsort(closest[waiting], kind="stable")[:most]]])
            if self._take(int(positions[at]), to_picks[at]):
                to_picks = np.maximum(to_picks, _similarities(words, sizes, int(at)))
                closest = np.where(to_picks > limit, np.inf, np.maximum(closest, to_picks))
            closest[at] = np.inf

    def add_first(self, count: int, limit: float) -> None:
        """Take, in order, each candidate that is no more similar to a pick than ``limit``."""
        for start in range(0, len(self._smiles), _ROUND):
            if len(self.taken) == count:
                return
            positions = np.arange(start, min(start + _ROUND, len(self._smiles)))
            words = self.words(positions)
            to_picks, sizes = (
                _closest(words, self._words[self.taken]),
                _bit_counts(words),
            )
            for at in np.flatnonzero((to_picks <= limit) & ~self._is_out[positions]).tolist():
                if to_picks[at] > limit or len(self.taken) == count:
                    continue
                if not self.is_vetted[positions[at]]:
                    self.vet(positions[at:][to_picks[at:] <= limit][:_FEWEST_VETTED])
                if self._take(int(positions[at]), to_picks[at]):
                    to_picks = np.maximum(to_picks, _similarities(words, sizes, at))

    def add_first_unlike(self, count: int) -> None:
        """Do as ``add_first`` does, under a limit that rises until there are enough."""
        limit, step = _FIRST_LIMIT, _STEP
        while len(self.taken) < count and limit < 1:
            self.add_first(count, limit)
            limit, step = (
                1 if limit == _NOT_THE_SAME else min(limit + step, _NOT_THE_SAME),
                2 * step,
            )


def _bit_counts(words: Array) -> Array:
    return np.bitwise_count(words.view(np.uint64)).sum(1)


def _similarities(words: Array, sizes: Array, at: int) -> Array:
    shared = _bit_counts(words & words[at])
    return shared / (sizes + sizes[at] - shared).clip(min=1)


def _closest(words: Array, others: Array) -> Array:
    return (
        most_similar(words, others, 1)[0][:, 0]
        if len(others) and len(words)
        else np.zeros(len(words))
    )
