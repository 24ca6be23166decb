"""Explain a window's score by who did what in it, beside what was expected."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from graphad.kinds.network.base import event_noun
from graphad.kinds.network.calendar import FIRST_MONDAY, WEEK
from graphad.kinds.network.packed import MeasuredGraphs
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.network.window.counts import counts_of
from graphad.kinds.network.window.graphs import most_surprising
from graphad.kinds.network.window.history import Surprise
from graphad.kinds.network.window.measures import MEASURES, Measures, oddest_amount
from graphad.kinds.network.window.rhythms import BASES
from graphad.kinds.network.window.stream import Stream
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import Fact, add_facts, add_neighbours
from graphad.model.model import Model
from graphad.readers.times import DAY
from graphad.support.arrays import Array
from graphad.support.text import counted, spell_number

# Where an ordinary fact ends: in units of a count's noise, and as a ratio to the usual size.
_NOTABLE_DEVIATION, _NOTABLE_RATIO = 2, 2
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Window:
    """One window's parties and their surprises, which is all that its picture needs."""

    def __init__(self, adapter: WindowAdapter, stream: Stream, position: int) -> None:
        self.adapter, self.stream = adapter, stream
        self.windows = adapter.windows(stream, np.array([position]))
        self.parties = self.windows.parties
        self.is_own = bool(self.windows.hashes[0] in adapter.past.known)
        self.noun = event_noun(stream.network) if adapter.keep_repeats else "links"

    @cached_property
    def surprises(self) -> dict[str, Surprise]:
        """Each party against all the rest of the history, which is what sentences quote."""
        return self.adapter.past.surprises(self.windows)

    @cached_property
    def unexpected(self) -> dict[str, Surprise]:
        """Each party as the score takes it."""
        return self.adapter.unexpected(self.windows)

    def top_pairs(self, most: int, parts: Mapping[str, float]) -> Array:
        """Find the most surprising pairs, after that of the party which adds most to the score."""
        pairs = self.parties["pair"]
        if pairs.empty:
            return np.zeros(0, int)
        ranked = most_surprising(pairs, self.surprises["pair"], len(pairs))
        measures = {
            name: measure
            for name, measure in {**MEASURES, **oddest_amount(self.parties)}.items()
            if measure[0]
        }
        sort, at = self.greatest(*measures[max(measures, key=lambda name: parts.get(name, 0))])
        party = self.parties[sort].iloc[at]
        is_its = (
            (
                pairs[[end for end in ("source", "target") if end in party]]
                == party.filter(["source", "target"])
            )
            .all(axis=1)
            .to_numpy()
        )
        return np.array(
            [*dict.fromkeys([*ranked[is_its[ranked]][: (most + 1) // 2], *ranked[:most]])][:most]
        )

    def greatest(self, sorts: Sequence[str], name: str) -> tuple[str, int]:
        """Find the party of these sorts with the most of one sort of surprise."""
        sort = max(sorts, key=lambda sort: getattr(self.unexpected[sort], name).max())
        return sort, int(getattr(self.unexpected[sort], name).argmax())

    def name(self, sort: str, at: int, end: str) -> str:
        return self.stream.network.names([self.parties[sort][end].iloc[at]])[0]

    def deed(self, sort: str, at: int) -> str:
        """Say what a party did, such as 'a sent 3 edges to b'."""
        rows, directed = self.parties[sort], self.adapter.directed
        if "source" in rows and "target" in rows:
            source, target = (self.name(sort, at, end) for end in ("source", "target"))
            events = counted(self.parties["pair"]["size"].iloc[at], self.noun)
            return (
                f"{source} sent {events} to {target}"
                if directed
                else f"{source} had {events} with {target}"
            )
        end = "source" if "source" in rows else "target"
        verb, preposition = self.wording(end)
        events = counted(self.parties[end]["size"].iloc[at], self.noun)
        return (
            f"{self.name(sort, at, end)} {verb} {events} {preposition} "
            f"{counted(rows['partners'].iloc[at], 'nodes')}"
        )

    def wording(self, end: str) -> tuple[str, str]:
        """Give the verb for the edges at one end, and the preposition for the other."""
        if not self.adapter.directed:
            return "had", "with"
        return ("sent", "to") if end == "source" else ("received", "from")

    def against_history(self, sort: str, at: int) -> str:
        """Set what a party did beside what it does in the other windows that have it."""
        text, surprise = self.deed(sort, at), self.surprises[sort]
        subject = {
            "source": "source",
            "fan_out": "source",
            "target": "target",
            "fan_in": "target",
        }.get(sort, "pair")
        noun = "nodes" if sort.startswith("fan") else self.noun
        usual = counted(round(np.expm1(surprise.usual[at]), 1), noun)
        if sort.startswith("amount"):
            amount = self.adapter.amounts[int(sort.split()[1])]
            text += (
                f", with a total {amount.title} of "
                f"{spell_number(self.parties[sort]['size'].iloc[at])}"
            )
            usual = spell_number(np.sinh(surprise.usual[at]) * amount.unit)
        if not surprise.seen[at] > 0:
            noun = subject if self.adapter.directed or subject == "pair" else "node"
            return f"{text}, a {noun} " + (
                "in no other window of history" if self.is_own else "never seen before"
            )
        share = surprise.seen[at] / max(self.adapter.past.n_windows - self.is_own, 1)
        often = f"{share:.0%}" if share >= 0.01 else "under 1%"
        return f"{text}; usually about {usual}, in {often} of windows"

    def is_notable(self, sort: str, at: int) -> bool:
        """Say whether a party is seldom seen, or did far more or less than it usually does."""
        surprise = self.surprises[sort]
        is_seldom = surprise.rarity[at] > self.adapter.past.histories[sort].priors[2] + np.log(
            _NOTABLE_RATIO
        )
        return bool(
            is_seldom
            or abs(surprise.deviation[at]) > _NOTABLE_DEVIATION
            or not surprise.seen[at] > 0
        )

    def history_facts(self, measures: Measures, parts: Mapping[str, float]) -> Iterator[Fact]:
        """Describe each party that sets one of these measures, or has the oddest amount."""
        if self.parties["pair"].empty:
            return
        about: dict[tuple[str, int], list[tuple[float, str, str]]] = {}
        for term, (sorts, name) in {**measures, **oddest_amount(self.parties)}.items():
            if not sorts:
                continue
            sort, at = self.greatest(sorts, name)
            party = (
                "pair"
                if term == "amounts"
                else {"fan_out": "source", "fan_in": "target"}.get(sort, sort)
            )
            party = party if self.adapter.directed or party == "pair" else "node"
            # The sentence on an amount gives the count too.
            size = np.inf if term == "amounts" else parts.get(term, 0)
            about.setdefault((party, at), []).append((size, term, sort))
        for (_, at), found in about.items():
            terms = tuple(term for _, term, sort in found if self.is_notable(sort, at))
            yield self.against_history(max(found)[2], at), terms
        seen, history = self.surprises["pair"].seen, self.adapter.past.histories["pair"].sums[:, 0]
        if new := int((seen <= 0).sum()):
            share, usual = new / len(seen), history[history <= 1].sum() / history.sum()
            yield (
                f"{new:,} of its {counted(len(seen), 'pairs')} ({share:.0%}) are in no other "
                f"window of history; usually {usual:.0%}",
                ("strangers",)
                if new > 2 and share > min(_NOTABLE_RATIO * usual, (1 + usual) / 2)
                else (),
            )


def _occasion(window: Window, basis: str) -> str:
    """Name the windows that this one is set against, such as 'on Tuesdays at 14:00'."""
    length, start = window.adapter.past.length, int(window.windows.times[0])
    if basis == "nothing" or window.adapter.in_steps or not length % WEEK:
        return (
            "in the windows around it"
            if basis == "nothing" or not length % WEEK
            else "at this point of the cycle"
        )
    weekday, (hours, minutes) = (start - FIRST_MONDAY) // DAY % 7, divmod(start % DAY // 60, 60)
    clock = f" at {hours:02}:{minutes:02}" if length % DAY else ""
    days = {
        "week": f"{_WEEKDAYS[weekday]}s",
        "sort of day": "weekdays" if weekday < 5 else "weekend days",
    }
    return f"on {days.get(basis, 'other days')}{clock}"


def _tracked_deed(window: Window, sort: str, key: int) -> str:
    """Say what a regular party did, which may be nothing."""
    if len(found := np.flatnonzero(window.parties[sort]["key"] == key)):
        return window.deed(sort, int(found[0]))
    # The model knows parties by their hashes, so the name must come from this file.
    stream, adapter = window.stream, window.adapter
    everyone = adapter.windows(stream, np.arange(len(stream))).parties[sort]
    rows = everyone[everyone["key"] == key][:1]
    if sort == "pair":
        if rows.empty:
            return f"a regular pair that is nowhere in this file had no {window.noun}"
        source, target = stream.network.names(rows[["source", "target"]].to_numpy()[0])
        verb, preposition = window.wording("source")
        return f"{source} {verb} no {window.noun} {preposition} {target}"
    nodes = np.flatnonzero(stream.keys == key)[:1]
    name = (
        stream.network.names(nodes)[0]
        if len(nodes)
        else f"a regular {sort} that is nowhere in this file"
    )
    return f"{name} {window.wording(sort)[0]} no {window.noun}"


def _calendar_facts(window: Window) -> Iterator[Fact]:
    past = window.adapter.past
    judgement = past.judge(window.windows)
    deviations, usual = (
        judgement.deviations[0],
        counts_of(judgement.expected.usual[0]),
    )
    occasion = _occasion(window, BASES[judgement.expected.basis[0]])

    def beside_usual(text: str, series: int) -> str:
        if np.isnan(usual[series]):
            return text
        count = (
            "usually none"
            if usual[series] < 0.25
            else f"about {spell_number(round(float(usual[series]), int(usual[series] < 10)))}"
        )
        return f"{text}; {count} {occasion}"

    is_far = abs(deviations[0]) > _NOTABLE_DEVIATION
    events = window.parties["pair"]["size"].sum()
    # When all is quiet, so is each party, and that says no more.
    is_all_quiet = is_far and deviations[0] < 0
    terms = ("volume", "sphere", *["lull"] * int(is_all_quiet))
    yield (
        beside_usual(
            f"it has {counted(events, window.noun) if events else f'no {window.noun}'}", 0
        ),
        terms * int(is_far),
    )
    tracked = [(sort, key) for sort, keys in past.tracked.items() for key in keys.tolist()]
    for term, signed in (("surge", deviations[1:]), ("lull", -deviations[1:])):
        if signed.max(initial=0) > _NOTABLE_DEVIATION and events:
            at = int(signed.argmax())
            yield beside_usual(_tracked_deed(window, *tracked[at]), 1 + at), (term,)


def mark_nodes(window: Window, explanation: Explanation) -> None:
    pairs = window.parties["pair"].assign(surge=window.surprises["pair"].surge)
    nodes = pairs.melt("surge", ["source", "target"]).groupby("value")["surge"].max()
    explanation.node_scores = nodes.to_numpy()
    top = pairs[["source", "target"]].to_numpy()[window.top_pairs(2, explanation.parts)].ravel()
    explanation.top_nodes = [*dict.fromkeys(window.stream.network.names(top))]


def explain(
    model: Model[WindowAdapter], subject: Subject[MeasuredGraphs], explanation: Explanation
) -> None:
    window = Window(model.adapter, *subject.sample)
    mark_nodes(window, explanation)
    add_facts(
        explanation, [*_calendar_facts(window), *window.history_facts(MEASURES, explanation.parts)]
    )
    add_neighbours(explanation, model.memory.overview, subject)
