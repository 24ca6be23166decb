"""The default head: many small spheres around normal records and nodes, and other evidence."""

from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from graphad.arrays import Array, usual_reach
from graphad.evidence.nodes import NodeEvidence, NodeReading, NodeSpheres
from graphad.evidence.rarity import Rarity, Surprise
from graphad.evidence.records import Evidence, Fingerprints, Reading, Spheres
from graphad.evidence.sphere import SphereDistance
from graphad.evidence.tails import Tail
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import Head, LeftOut

EVIDENCE: dict[str, type[Evidence]] = {
    "reading": Reading,
    "sphere": SphereDistance,
    "spheres": Spheres,
    "fingerprints": Fingerprints,
    "node_reading": NodeReading,
    "node_spheres": NodeSpheres,
    "rarity": Rarity,
    "surprise": Surprise,
}
_LEAST_SPREAD = 0.01
# A few training records this far out would otherwise silence a term.
_WILD_REACHES = 12


class Term(nn.Module):
    """One piece of evidence, in standard deviations of what training records measure.

    With ``beyond`` it counts only past that many, so that it is silent for ordinary records.
    Past ``doubled_past`` it counts twice.
    ``least_spread`` keeps a small step small where nearly all records measure the same.
    With ``by_rank`` the unit is that of a ``Tail`` instead, for measures that are far from normal.
    """

    mean: Tensor
    spread: Tensor

    def __init__(
        self,
        type: str,
        weight: float,
        beyond: float | None = None,
        doubled_past: float | None = None,
        least_spread: float = _LEAST_SPREAD,
        by_rank: bool = False,
        sharp: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        self.evidence, self.weight, self.beyond = EVIDENCE[type](**options), weight, beyond
        self.doubled_past, self.least_spread, self.sharp = doubled_past, least_spread, sharp
        self.tail = Tail(least_spread) if by_rank else None
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("spread", torch.ones(()))

    def fit(self, collected: list[tuple[Tensor, ...]]) -> Tensor:
        values = self.evidence.fit(*map(torch.cat, zip(*collected, strict=True))).double()
        self.fit_scale(values)
        return self.weighted(values)

    def fit_scale(self, values: Tensor) -> None:
        if self.tail is not None:
            self.tail.fit(values)
        reach = _WILD_REACHES * usual_reach(values.cpu().numpy())
        usual = values[(values - values.median()).abs() <= reach] if reach else values
        self.mean, self.spread = usual.mean(), usual.std(correction=0).clamp(min=self.least_spread)

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        if self.beyond is None or self.tail is not None or left_out is not None:
            return self.weighted(self.evidence(encoding, left_out).double())
        silent_under = self.mean + self.spread * min(self.beyond, self.doubled_past or self.beyond)
        return self.weighted(self.evidence.beyond(encoding, silent_under).double())

    def standardised(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread if self.tail is None else self.tail(values)

    def for_nodes(self, values: Tensor) -> Tensor:
        """Ungated, so that nodes differ even where the term is silent, unless it is ``sharp``."""
        return self.weighted(values) if self.sharp else self.weight * self.standardised(values)

    def weighted(self, values: Tensor) -> Tensor:
        deviations = self.standardised(values)
        if self.doubled_past is not None:
            deviations = deviations + (deviations - self.doubled_past).relu()
        return self.weight * (
            deviations if self.beyond is None else (deviations - self.beyond).relu()
        )


class Multisphere(Head):
    """A weighted sum of terms, each standardised on normal records alone."""

    def __init__(self, terms: dict[str, dict[str, Any]]) -> None:
        super().__init__()
        self.terms: Any = nn.ModuleDict({name: Term(**term) for name, term in terms.items()})

    def tally(self, batches: Iterable[Any]) -> None:
        for batch in batches:
            for term in self.terms.values():
                term.evidence.tally(batch)
        for term in self.terms.values():
            term.evidence.finish_tally()

    def fit(self, encodings: Iterable[Encoding]) -> dict[str, Tensor]:
        collected: dict[str, list[tuple[Tensor, ...]]] = {name: [] for name in self.terms}
        for encoding in encodings:
            for name, term in self.terms.items():
                collected[name].append(term.evidence.collect(encoding))
        return {name: term.fit(collected.pop(name)) for name, term in self.terms.items()}

    def add_examples(self, encodings: Iterable[Encoding], order: Array, n_old: int) -> None:
        growing = [term.evidence for term in self.terms.values() if term.evidence.has_examples]
        rows = [[evidence.collect(found)[0] for evidence in growing] for found in encodings]
        for evidence, batches in zip(growing, zip(*rows, strict=True), strict=True):
            evidence.add_examples(torch.cat(batches), order, n_old)

    def rescale(self, records: Iterable[tuple[Encoding, LeftOut]]) -> None:
        terms = list(self.terms.values())
        rows = [[term.evidence(*record).double() for term in terms] for record in records]
        for term, batches in zip(terms, zip(*rows, strict=True), strict=True):
            term.fit_scale(torch.cat(batches))

    def parts(
        self, encoding: Encoding, left_out: LeftOut | None = None, skipped: Collection[str] = ()
    ) -> dict[str, Tensor]:
        return {
            name: term(encoding, left_out)
            for name, term in self.terms.items()
            if name not in skipped
        }

    def parts_without_network(self, batch: Any) -> dict[str, Tensor]:
        others = [name for name, term in self.terms.items() if term.evidence.needs_network]
        return self.parts(Encoding(batch, torch.zeros(0)), skipped=others)

    def node_shares(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        """Share out what each term adds to the score of one graph among its nodes.

        Some of the sphere's part is always shared, so that an ordinary graph's nodes differ too.
        """
        shared = []
        for term in self.terms.values():
            if (shares := term.evidence.node_shares(encoding, left_out)) is not None:
                part = term(encoding, left_out)
                shared.append(shares * (softplus(part) if term.beyond is None else part))
        return torch.stack(shared).sum(0)

    def node_scores(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        """The terms in which a graph is as strange as its strangest node, for every node."""
        values = [
            term.for_nodes(term.evidence.node_values(encoding, left_out))
            for term in self.terms.values()
            if isinstance(term.evidence, NodeEvidence) and term.evidence.reduction == "max"
        ]
        return torch.stack(values).sum(0)
