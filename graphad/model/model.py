"""A fitted model, and what it does with records."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from graphad.arrays import Array
from graphad.devices import CPU, full_precision, resolve_device
from graphad.errors import GraphadError, InputError, RecordError
from graphad.evidence.likeness import NORMAL_PART, Likeness
from graphad.evidence.multisphere import Multisphere
from graphad.model import results
from graphad.model.adapter import Adapter, Chunk
from graphad.model.calibration import Calibration
from graphad.model.explanation import Case, Explanation
from graphad.model.kind import Kind
from graphad.model.library import Library
from graphad.model.privacy import privacy_line
from graphad.model.recipe import DEFAULT_METHOD, Blueprint
from graphad.model.reference import Reference
from graphad.model.roster import Roster
from graphad.model.stating import say_parts
from graphad.model.verdicts import Verdicts
from graphad.nn.batching import Batches, Packed
from graphad.nn.encoder import Encoding
from graphad.nn.network import Network
from graphad.nn.scoring import Boundary, Head, LeftOut
from graphad.readers.blocks import Block
from graphad.readers.source import Source

SCORING_BATCH = 512
_NOT_YET: Any = None


def new_head(blueprint: Blueprint) -> Head:
    options = dict(blueprint["head"])
    if (method := options.pop("type")) == DEFAULT_METHOD:
        return Multisphere(**options).eval()
    return Boundary(is_shell=method == "do2hsc", **options).eval()


def _points(encoding: Encoding, views: list[str]) -> torch.Tensor:
    return torch.cat([encoding[name].double().asinh() for name in views], 1)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A value: the stages in ``stages.py`` each return a new one, with one more part filled in.

    Attributes
    ----------
    settings, reading
        The settings of training with their defaults, and the options that its data was read by.
    held_out
        The packed records behind ``calibration``, if they may be kept. A dirty model holds
        nothing out, and keeps a sample of its training records here.
    held_out_terms
        The terms of their scores that no verdict changes.
    typical
        A few packed examples, for judged records to be told from.
    verdicts, likeness
        The judged records, and what was learned from them.
    library
        The training records, if they may be kept, among which the nearest is found.
    normal_label
        The one label of the training records, if they were chosen by it.
    device, batch_size, adds_nearest
        How it scores. No score depends on them, and they are not saved.
    """

    kind: Kind
    settings: Mapping[str, Any]
    reading: Mapping[str, Any]
    adapter: Adapter
    blueprint: Blueprint
    device: torch.device = CPU
    batch_size: int = SCORING_BATCH
    adds_nearest: bool = False
    network: Network = _NOT_YET
    head: Head = _NOT_YET
    calibration: Calibration = _NOT_YET
    reference: Reference = _NOT_YET
    roster: Roster = field(default_factory=Roster.empty)
    library: Library | None = None
    held_out: Any = None
    held_out_terms: Mapping[str, Array] = field(default_factory=dict)
    typical: Any = None
    verdicts: Verdicts | None = None
    likeness: Likeness | None = None
    normal_label: str | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    counts: Mapping[str, int] = field(default_factory=dict)

    @property
    def whitens(self) -> bool:
        """Whether a record can be left out of its projection, as it can from format 3 on."""
        return "whitening" in self.blueprint

    @property
    def calibrates_left_out(self) -> bool:
        """Whether the ``held_out`` records are in the model, and are scored as if they were not."""
        return self.blueprint.get("calibrates_left_out", False)

    @property
    def likeness_weights(self) -> dict[str, float]:
        """The views in which two records are alike for a reviewer, with their weights."""
        weights = self.kind.likeness(self.settings)
        if self.whitens:
            weights["compact"] = weights.pop("projected")
        return weights

    def on(self, device: torch.device) -> "Model":
        if device == self.device:
            return self
        network, head = copy.deepcopy(self.network).to(device), copy.deepcopy(self.head).to(device)
        adapter = self.adapter.on(device)
        likeness = self.likeness and copy.deepcopy(self.likeness).to(device)
        return replace(
            self, network=network, head=head, likeness=likeness, adapter=adapter, device=device
        )

    def ready(self, device: str, batch_size: int | None, nearest: bool = False) -> "Model":
        """Set to score on this device, in these batches."""
        model = replace(self.on(resolve_device(device)), batch_size=batch_size or SCORING_BATCH)
        return model.with_nearest() if nearest else model

    def blocks(self, source: Source) -> Iterator[Block]:
        """Cut an input for packing, and refuse one that this model cannot take."""
        checked, empty = False, True
        for block in self.adapter.cut(source.blocks):
            empty = False
            if not checked and (checked := len(samples := block.readable()[1]) > 0):
                try:
                    self.adapter.check(samples)
                except InputError as error:
                    raise InputError(f"{source.name}: {error}") from None
            yield block
        if empty:
            raise InputError(f"{source.name}: there are no records")

    def faultless_chunks(self, source: Source) -> Iterator[Chunk]:
        """Pack an input, and raise on its first bad record."""
        for chunk in self.adapter.pack_each(self.blocks(source)):
            if errors := chunk.remarks.errors:
                name = chunk.block.ids[first := min(errors)]
                raise RecordError(
                    f"{source.name}: record {chunk.start + first + 1} (id {name!r}): "
                    f"{errors[first]}; score_table keeps a row for each bad record"
                )
            yield chunk

    def encodings(self, packed: Packed, indices: Array | None = None) -> Iterator[Encoding]:
        chosen = np.arange(len(packed)) if indices is None else indices
        return map(self.network, Batches(packed, chosen, self.batch_size, self.device))

    def left_out_encodings(
        self, packed: Packed, identities: Array
    ) -> Iterator[tuple[Encoding, LeftOut]]:
        """Give each batch, with what its records have put into the model."""
        start = 0
        for encoding in self.encodings(packed):
            own = identities[start : (start := start + len(encoding.embeddings))]
            yield encoding, self.roster.left_out(own, self.device)

    def gather(
        self, packed: Packed, read: Callable[[Encoding], torch.Tensor], indices: Array | None = None
    ) -> Array:
        """Join what ``read`` takes from each batch."""
        with torch.no_grad(), full_precision():
            return torch.cat(list(map(read, self.encodings(packed, indices)))).cpu().numpy()

    def embed(self, packed: Packed, projected: bool) -> Array:
        view = self.blueprint.get("embedding", "projected")
        return self.gather(packed, lambda e: (e[view] if projected else e.embeddings).double())

    def points(self, packed: Packed) -> Array:
        """Place records where their neighbours are found."""
        return self.gather(packed, lambda encoding: encoding.points)

    def boundary(self) -> tuple[Array, Array]:
        """Return a centre in the space of ``embed``, and the radii about it.

        The default's own sphere lies in a wider space, so it gives the mean of its examples there.
        """
        if isinstance(self.head, Boundary):
            return self.head.sphere.center.cpu().numpy(), self.head.sphere.radii.cpu().numpy()
        return self.reference.center, np.array([self.reference.radius])

    def without_records(self) -> "Model":
        """Drop the hashes and scores of training records, if its file is to hold only sums."""
        if not self.blueprint.get("only_sums"):
            return self
        roster = replace(Roster.empty(), anomalies=self.roster.anomalies)
        return replace(self, roster=roster, adapter=self.adapter.without_records())

    def views(self, packed: Packed, names: Iterable[str]) -> list[torch.Tensor]:
        """Views in which records are alike, with their long tails drawn in."""
        with torch.no_grad(), full_precision():
            found = [[_points(e, [name]) for name in names] for e in self.encodings(packed)]
        return [torch.cat(batches) for batches in zip(*found, strict=True)]

    def parts(
        self,
        packed: Packed,
        identities: Array | None = None,
        known: Mapping[str, Array] | None = None,
    ) -> dict[str, Array]:
        """The terms whose sum is the score.

        Parameters
        ----------
        identities
            Those of the records, if any that the model was trained on is to be left out of it.
        known
            Terms that have been worked out already.
        """
        found, start, is_copy = [], 0, self._is_known_anomaly(packed, identities)
        with torch.no_grad(), full_precision():
            for encoding in self.encodings(packed):
                batch = slice(start, start := start + len(encoding.embeddings))
                own = None if identities is None else identities[batch]
                left_out = None if own is None else self.roster.left_out(own, self.device)
                given = {
                    n: torch.from_numpy(v[batch]).to(self.device) for n, v in (known or {}).items()
                }
                copies = None if is_copy is None else is_copy[batch]
                found.append(self._batch_parts(encoding, left_out, given, copies))
        return {n: torch.cat([part[n] for part in found]).cpu().numpy() for n in found[0]}

    def _is_known_anomaly(self, packed: Packed, identities: Array | None) -> torch.Tensor | None:
        """Mark the copies of known anomalies, if the model holds the identities of any."""
        if not len(self.roster.anomalies):
            return None
        identities = packed.identities() if identities is None else identities
        return torch.from_numpy(np.isin(identities, self.roster.anomalies)).to(self.device)

    def _batch_parts(
        self,
        encoding: Encoding,
        left_out: LeftOut | None,
        known: dict[str, torch.Tensor],
        is_copy: torch.Tensor | None,
    ) -> dict[str, torch.Tensor]:
        parts = self.head.parts(encoding, left_out, skipped=known) | known
        if self.likeness is None:
            return parts
        terms = torch.stack([parts[name] for name in self.blueprint["head"].get("terms", parts)], 1)
        return parts | self.likeness(_points(encoding, self.blueprint["likeness"]), terms, is_copy)

    def _likest(self, encoding: Encoding) -> dict[str, str]:
        """For each sort of verdict, the judged record that this one is close to, if any."""
        if self.likeness is None:
            return {}
        found = {}
        for name, (at, is_close) in self.likeness.nearest(
            _points(encoding, self.blueprint["likeness"])
        ).items():
            if is_close and self.verdicts:
                found[name] = self.verdicts.ids[
                    int(at) + self.verdicts.n_anomalies * (name == NORMAL_PART)
                ]
            elif is_close:
                found[name] = "(its id was not kept)"
        return found

    def parts_without_network(self, packed: Packed) -> dict[str, Array]:
        """The terms that a processor works out, whatever device the network is on."""
        batches = Batches(packed, np.arange(len(packed)), self.batch_size, self.device)
        found = list(map(self.head.parts_without_network, batches))
        return {name: torch.cat([part[name] for part in found]).numpy() for name in found[0]}

    def scores(self, packed: Packed, identities: Array | None = None) -> Array:
        return np.sum(list(self.parts(packed, identities).values()), 0)

    def score_chunk(self, chunk: Chunk, known: Mapping[str, Array] | None = None) -> pa.Table:
        """The result columns that depend on nothing but the records and the model."""
        scores, trained_on = np.full(len(chunk.block), np.nan), np.zeros(len(chunk.block), bool)
        if chunk.packed:
            trained_on[chunk.usable] = self.roster.has(chunk.packed.identities())
            scores[chunk.usable] = sum(self.parts(chunk.packed, known=known).values())
        own = self.adapter.result_columns(chunk) | {results.TRAINED_ON: pa.array(trained_on)}
        own |= self._nearest_columns(chunk) if self.adds_nearest else {}
        return results.scored_chunk(chunk, scores, own)

    def check_library(self) -> Library:
        if self.library is None:
            cause = (
                "saved by an earlier release"
                if self.settings["keep_reference"]
                else "trained with --no-reference"
            )
            raise GraphadError(
                f"--nearest needs the training records, and the model was {cause}; train it again"
            )
        return self.library

    def with_nearest(self) -> "Model":
        self.kind.searched(self)
        return replace(self, adds_nearest=True)

    def _nearest_columns(self, chunk: Chunk) -> dict[str, pa.Array]:
        library, found = self.kind.searched(self), (np.zeros(0, int), np.zeros(0))
        if chunk.packed:
            found = self.kind.nearest(self, chunk, np.full(len(chunk.usable), -1))
        return library.columns(chunk, *found)

    def score_block(self, block: Block) -> pa.Table:
        return self.score_chunk(self.adapter.pack_block(block))

    def explain(self, chunk: Chunk, rate: float, left_out: bool = False) -> Iterator[Explanation]:
        """Explain each usable record. With ``left_out``, as if the model had never seen it."""
        records = chunk.block.take(chunk.usable)
        for position, (record, at) in enumerate(zip(records, chunk.usable.tolist(), strict=True)):
            alone = chunk.packed.take(np.array([position]))
            identities = alone.identities() if left_out else None
            own = None if identities is None else self.roster.left_out(identities, self.device)
            with torch.no_grad(), full_precision():
                encoding = next(self.encodings(alone))
                terms = self._batch_parts(encoding, own, {}, self._is_known_anomaly(alone, None))
                parts = {name: float(value) for name, value in terms.items()}
                score = sum(parts.values())
                p_value = float(self.calibration.p_values(np.array([score]))[0])
                is_anomaly = score > self.calibration.threshold(rate)
                note = chunk.remarks.notes.get(at, "")
                found = Explanation(record.id, score, p_value, is_anomaly, parts, note)
                known = "typical" if self.settings["dirty"] else "training"
                say_parts(found, self.kind.meanings, known, self._likest(encoding))
                copies = self._own_examples(record.id, alone.identities()[0], left_out)
                case = Case(record.sample, alone, encoding, identities, own, copies, known)
                self.kind.explain(self, case, found)
            yield found

    def _own_examples(self, name: str, identity: int, left_out: bool) -> Array:
        """Find the examples that are this record, where it must not be its own neighbour."""
        own = np.zeros(0, np.int64)
        if left_out or self.settings["dirty"]:
            own = np.flatnonzero(self.roster.examples == identity)
        # A node is the same one in a later network, however much it has changed.
        if self.kind.is_part:
            own = np.union1d(own, np.flatnonzero(np.array(self.reference.ids, object) == name))
        return own

    def describe_verdicts(self) -> list[str]:
        judged = self.likeness and self.likeness.counts.tolist()
        return ["verdicts: {:,.0f} anomaly, {:,.0f} normal".format(*judged)] if judged else []

    def _describe_encoder(self) -> list[str]:
        if not self.whitens:
            return []
        start = "the paper's" if self.settings["preset"] else "not pretrained"
        if self.blueprint["encoder"]["type"] == "given":
            start = "your own"
        if weights := self.settings.get("pretrained"):
            start = "pretrained" if weights is True else f"pretrained, from {weights}"
        steps = self.history[-1]["step"] if self.history else 0
        return [f"encoder: {start}, and " + (f"trained for {steps:,} steps" if steps else "frozen")]

    def describe(self, rate: float) -> list[str]:
        counts = "{fitted:,} fitted, {held_out:,} held out, {skipped:,} skipped"
        if self.calibrates_left_out:
            counts = (
                "{fitted:,} fitted, {skipped:,} skipped; p-values come from the left-out scores of "
                "{calibrating:,}"
            )
        elif self.settings["dirty"]:
            counts = (
                "{fitted:,} that may hold anomalies, {skipped:,} skipped; p-values are "
                "estimated from the {normal:,} taken as normal"
            )
        calibration = self.calibration
        return [
            f"model: {self.settings['method']} for {self.kind.name} input",
            *self._describe_encoder(),
            f"training records: {counts.format(**self.counts)}",
            *self.describe_verdicts(),
            *(
                f"read with --{name.replace('_', '-')}" + f" {value}" * (value is not True)
                for name, value in self.reading.items()
            ),
            *self.adapter.describe(),
            f"calibration: scores above {calibration.threshold(rate):.4g} are flagged, at a "
            f"false-alarm rate of {calibration.attainable(rate):.3g}; "
            + calibration.describe_floor(),
            privacy_line(self),
        ]
