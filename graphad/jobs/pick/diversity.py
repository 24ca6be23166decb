"""Go down a ranked list of molecules, and take those that are unlike all taken so far."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from rdkit import rdBase

from graphad.evidence.tanimoto import most_similar
from graphad.jobs.pick.filters import Filters
from graphad.kinds.molecule.similarity import N_WORDS, fingerprints
from graphad.kinds.molecule.standard import Standard
from graphad.support.arrays import Array
from graphad.support.parallel import Workers

_RUN, _LONGEST_RUN = 2_048, 32_768
_MAXMIN_SAMPLE = 20_000
# How much closer than MaxMin's closest pair two picks may be. On a sample MaxMin does worse than on
# the whole list, so there is less to spare.
_SLACK, _SLACK_OF_A_SAMPLE, _STEP = 0.08, 0.05, 0.02
_NOT_THE_SAME = 0.9999


class Candidates:
    """The molecules to pick from, in order of preference.

    Each gets a fingerprint, and is put to the slow filters, only if it is reached.
    """

    def __init__(
        self, smiles: pa.Array, standard: Standard, filters: Filters, workers: Workers
    ) -> None:
        self._workers = workers
        self._smiles, self._standard, self._filters = smiles, standard, filters
        self._words = np.empty((len(smiles), N_WORDS), np.int64)
        self._has_words = np.zeros(len(smiles), bool)
        self._removed_by: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._smiles)

    @property
    def removals(self) -> Counter[str]:
        """The count of molecules that each slow filter removed. An empty name counts passes."""
        return Counter(self._removed_by.values())

    def words(self, positions: Array) -> Array:
        new = positions[~self._has_words[positions]]
        self._words[new] = fingerprints(
            self._smiles.take(new).to_pylist(), self._standard, self._workers
        )
        self._has_words[new] = True
        return self._words[positions]

    def passes(self, at: int) -> bool:
        if at not in self._removed_by:
            with rdBase.BlockLogs():
                molecule = self._standard.of(self._smiles[at].as_py()).molecule
                self._removed_by[at] = self._filters.by_structure(molecule)
        return not self._removed_by[at]

    def _runs(self) -> Iterator[Array]:
        start, size = 0, _RUN
        while start < len(self):
            stop = min(start + size, len(self))
            yield np.arange(start, stop)
            start, size = stop, min(2 * size, _LONGEST_RUN)

    def first_unlike(self, count: int, limit: float) -> list[int]:
        """Take up to ``count`` that pass the filters, with no two more similar than ``limit``."""
        taken: list[int] = []
        compounds = set()
        for run in self._runs():
            words = self.words(run)
            closest = _closest(words, self._words[taken])
            for at in np.flatnonzero(closest <= limit).tolist():
                if closest[at] <= limit and self.passes(int(run[at])):
                    # Two tautomers of one compound can have quite different fingerprints.
                    compound = self._standard.smiles(self._smiles[run[at]].as_py())
                    if compound in compounds:
                        continue
                    compounds.add(compound)
                    taken.append(int(run[at]))
                    if len(taken) == count:
                        return taken
                    to_newest = _closest(words[at:], words[at : at + 1])
                    closest[at:] = np.maximum(closest[at:], to_newest)
        return taken

    def maxmin_limit(self, count: int) -> float:
        """Return a little over the similarity of the closest pair that MaxMin would pick.

        MaxMin takes as each pick the molecule that is furthest from those before.
        """
        step = -(-len(self) // max(_MAXMIN_SAMPLE, 5 * count))
        sample = np.arange(0, len(self), step)
        words, closest, limit = self.words(sample), np.zeros(len(sample)), 0.0
        while count and closest.min() < 1:
            at = int(closest.argmin())
            similarity = closest[at]
            closest[at] = 1
            if self.passes(int(sample[at])):
                closest = np.maximum(closest, _closest(words, words[at : at + 1]))
                count, limit = count - 1, float(similarity)
        return limit + (_SLACK if step == 1 else _SLACK_OF_A_SAMPLE)

    def diverse(self, count: int, least_limit: float) -> tuple[list[int], float]:
        """Take ``count`` under about the tightest limit that allows it, and return that too."""
        limit, step = max(self.maxmin_limit(count) if count < len(self) else 1, least_limit), _STEP
        while True:
            limit = min(round(limit, 3), _NOT_THE_SAME)
            taken = self.first_unlike(count, limit)
            if len(taken) == count or limit == _NOT_THE_SAME:
                return taken, limit
            limit, step = limit + step, 2 * step


def _closest(words: Array, others: Array) -> Array:
    return most_similar(words, others, 1)[0][:, 0] if len(others) else np.zeros(len(words))
