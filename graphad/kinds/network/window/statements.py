"""Explain a window's score by who did what in it, beside what they usually do."""

from collections.abc import Iterator

import numpy as np

from graphad.kinds.network.base import event_noun
from graphad.kinds.network.window.adapter import MEASURES, WindowAdapter
from graphad.kinds.network.window.packed import PackedWindows, most_surprising
from graphad.kinds.network.window.stream import Stream
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import add_facts, add_neighbours
from graphad.model.model import Model
from graphad.readers.times import DAY
from graphad.support.text import counted, spell_number


class Window:
    """One window's parties and their surprises, which is all that statements and pictures need."""

    def __init__(self, adapter: WindowAdapter, stream: Stream, position: int) -> None:
        self.adapter, self.stream = adapter, stream
        self.parties, self.surprises, content_hashes = adapter.surprises(
            stream, np.array([position])
        )
        self.n_others = adapter.n_windows - int(content_hashes[0] in adapter.known)
        self.noun = event_noun(stream.network) if adapter.keep_repeats else "links"

    def top_pairs(self, most: int) -> np.ndarray:
        """The most surprising pairs, those with the oddest amounts among them."""
        pair = self.surprises["pair"]
        firsts = [
            np.abs(s.deviation).argmax()
            for n, s in self.surprises.items()
            if n.startswith("amount")
        ]
        order = most_surprising(self.parties["pair"], pair, most)
        return np.array([*dict.fromkeys([order[0], *firsts, *order])][:most])

    def _name(self, sort: str, at: int, end: str) -> str:
        return self.stream.network.names([self.parties[sort][end].iloc[at]])[0]

    def _usually(self, sort: str, at: int, subject: str, usual: str) -> str:
        if not (seen := round(self.surprises[sort].seen[at])):
            return (
                f", {subject} in none of the {self.n_others:,} windows of history"
                if self.is_training
                else f", {subject} never seen before"
            )
        return f"; usually about {usual}, in {seen:,} of {self.n_others:,} windows"

    @property
    def is_training(self) -> bool:
        """Then its history holds later windows too, and "before" would not be the whole truth."""
        return self.n_others < self.adapter.n_windows

    def sentence(self, sort: str, at: int) -> str:
        rows, directed = self.parties[sort], self.adapter.directed
        size, level = rows["size"].iloc[at], self.surprises[sort].usual[at]
        usual = spell_number(round(np.expm1(level), 1)) if not sort.startswith("amount") else ""
        if "source" in rows and "target" in rows:
            source, target = (self._name(sort, at, end) for end in ("source", "target"))
            events = counted(self.parties["pair"]["size"].iloc[at], self.noun)
            text = (
                f"{source} sent {events} to {target}"
                if directed
                else f"{source} had {events} with {target}"
            )
            if sort != "pair":
                amount = self.adapter.amounts[int(sort.split()[1])]
                text += f", with a total {amount.title} of {spell_number(size)}"
                usual = spell_number(np.sinh(level) * amount.unit)
            return text + self._usually(sort, at, "a pair", usual)
        end = "source" if "source" in rows else "target"
        verb, preposition = (
            {"source": ("sent", "to"), "target": ("received", "from")}[end]
            if directed
            else ("had", "with")
        )
        partners = counted(rows["partners"].iloc[at], "nodes")
        events = counted(self.parties[end]["size"].iloc[at], self.noun)
        text = f"{self._name(sort, at, end)} {verb} {events} {preposition} {partners}"
        usual += f" {self.noun if sort == end else 'nodes'}"
        return text + self._usually(sort, at, f"a {end if directed else 'node'}", usual)

    def facts(self, parts: dict[str, float]) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Sentences, with the terms that they account for. A party gets one, for its highest."""
        about: dict[tuple[str, int], list[tuple[float, str, str]]] = {}
        for term, (sort, name) in MEASURES.items():
            at = int(getattr(self.surprises[sort], name).argmax())
            party = {"fan_out": "source", "fan_in": "target"}.get(sort, sort)
            party = party if self.adapter.directed or party == "pair" else "node"
            about.setdefault((party, at), []).append((parts.get(term, 0), term, sort))
        deviations = {
            n: np.abs(s.deviation) for n, s in self.surprises.items() if n.startswith("amount")
        }
        if deviations:
            sort = max(deviations, key=lambda name: deviations[name].max())
            at = int(deviations[sort].argmax())
            about.setdefault(("pair", at), []).append((np.inf, "amounts", sort))
        for (_, at), terms in about.items():
            yield self.sentence(max(terms)[2], at), tuple(term for _, term, _ in terms)
        pairs, whole = self.surprises["pair"], self.surprises["time_of_day"]
        if new := int((pairs.seen < 0.5).sum()):
            history = self.adapter.histories["pair"].sums[:, 0]
            usually_new = (history == 1).sum() / history.sum()
            yield (
                f"{new:,} of its {counted(len(pairs.seen), 'pairs')} ({new / len(pairs.seen):.0%}) "
                f"are in no other window of history; usually {usually_new:.0%}",
                ("strangers",),
            )
        events = counted(self.parties["time_of_day"]["size"].iloc[0], self.noun)
        text = f"it has {events} between {counted(len(pairs.seen), 'pairs')}"
        if whole.seen[0] > 0.5:
            when = (
                "at this time of day"
                if self.adapter.length < DAY
                else "on this day of the week"
                if self.adapter.length % (7 * DAY)
                else "in a window"
            )
            text += f"; usually about {counted(np.expm1(whole.usual[0]).round(), self.noun)} {when}"
        elif self.adapter.length < DAY:
            text += "; no other window of history has an edge at this time of day"
        yield text, ("time_of_day", "volume")


def explain(
    model: Model[WindowAdapter], subject: Subject[PackedWindows], explanation: Explanation
) -> None:
    window = Window(model.adapter, *subject.sample)
    pairs = window.parties["pair"].assign(surge=window.surprises["pair"].surge)
    nodes = pairs.melt("surge", ["source", "target"]).groupby("value")["surge"].max()
    explanation.node_scores = nodes.to_numpy()
    top = pairs[["source", "target"]].to_numpy()[window.top_pairs(2)].ravel()
    explanation.top_nodes = [*dict.fromkeys(window.stream.network.names(top))]
    add_facts(explanation, list(window.facts(explanation.parts)))
    add_neighbours(explanation, model.memory.overview, subject)
