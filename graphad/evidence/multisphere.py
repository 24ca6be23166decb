"""The default head: many small spheres around normal records and nodes, and other evidence."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from graphad.evidence.nodes import NodeMeasure
from graphad.evidence.rarity import Rarity
from graphad.evidence.records import Evidence, Fingerprints, KnnDistance, Measure
from graphad.evidence.sphere import SphereDistance
from graphad.evidence.tails import Tail
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import Head, LeftOut
from graphad.support.arrays import Array, usual_reach

EVIDENCE: dict[str, type[Evidence]] = {
    "measure": Measure,
    "sphere": SphereDistance,
    "knn": KnnDistance,
    "fingerprints": Fingerprints,
    "node_measure": NodeMeasure,
    "rarity": Rarity,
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
        evidence_type: type[Evidence],
        weight: float,
        beyond: float | None = None,
        doubled_past: float | None = None,
        least_spread: float = _LEAST_SPREAD,
        by_rank: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        self.evidence, self.weight, self.beyond = evidence_type(**options), weight, beyond
        self.doubled_past, self.least_spread = doubled_past, least_spread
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

    def weighted(self, values: Tensor) -> Tensor:
        deviations = self.standardised(values)
        if self.doubled_past is not None:
            deviations = deviations + (deviations - self.doubled_past).relu()
        return self.weight * (
            deviations if self.beyond is None else (deviations - self.beyond).relu()
        )


class Multisphere(Head):
    """A weighted sum of terms, each standardised on normal records alone."""

    evidence_types: Mapping[str, type[Evidence]] = EVIDENCE

    def __init__(self, terms: dict[str, dict[str, Any]]) -> None:
        super().__init__()
        self.terms = cast(dict[str, Term], nn.ModuleDict())
        for name, term in terms.items():
            options = dict(term)
            self.terms[name] = Term(self.evidence_types[options.pop("type")], **options)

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

    def extend_reference(self, encodings: Iterable[Encoding], order: Array, n_old: int) -> None:
        growing = [term.evidence for term in self.terms.values() if term.evidence.has_reference]
        rows = [[evidence.collect(encoding)[0] for evidence in growing] for encoding in encodings]
        for evidence, batches in zip(growing, zip(*rows, strict=True), strict=True):
            evidence.extend_reference(torch.cat(batches), order, n_old)

    def rescale(self, records: Iterable[tuple[Encoding, LeftOut | None]]) -> None:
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

    def node_scores(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        """Share out what each term adds to the score of one graph among its nodes.

        Some of the sphere's part is always shared, so that an ordinary graph's nodes differ too.
        """
        shared = []
        for term in self.terms.values():
            if (shares := term.evidence.node_shares(encoding, left_out)) is not None:
                part = term(encoding, left_out)
                shared.append(shares * (softplus(part) if term.beyond is None else part))
        return torch.stack(shared).sum(0)
