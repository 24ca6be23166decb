"""What a model remembers of a stream, and how a window measures up to that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, cast

import numpy as np

from graphad.errors import InputError
from graphad.kinds.network.calendar import WEEK
from graphad.kinds.network.window.counts import Noise, counts_of, roots
from graphad.kinds.network.window.history import History, Surprise
from graphad.kinds.network.window.parties import Parties, sums_by_window
from graphad.kinds.network.window.rhythms import FOREVER, Expected, Outlook, Rhythms, Visible, grown
from graphad.kinds.network.window.stream import Stream
from graphad.support.arrays import Array, positions_in, shuffled

TRACKED_SORTS = ("source", "target", "pair")
# Windows times tracked parties, which bounds both the time and the size of the model.
_MOST_CELLS, _MOST_TRACKED = 300_000, 200
_LONGEST_BLOCK = 2 * WEEK
# History counts for half after this long, and at least this many windows.
_HALF_LIFE, _HALF_LIFE_WINDOWS = 8 * WEEK, 60
_PHASE_QUANTILES = 200
# A window is incomplete if so many events were due in the part that the file does not cover.
_MISSED_EVENTS = 4.6


class Windows(NamedTuple):
    """Some windows of a stream, with their parties and their content hashes."""

    stream: Stream
    positions: Array
    parties: Parties
    hashes: Array
    directed: bool

    @property
    def times(self) -> Array:
        return self.stream.local_starts[self.positions]


class Judgement(NamedTuple):
    """Windows beside what the calendar expects, with a column for the total and each tracked party.

    ``deviations`` says how far each count lies outside its range, in units of its noise.
    """

    expected: Expected
    deviations: Array
    is_incomplete: Array


@dataclass(frozen=True, eq=False)
class Past:
    """The history of a stream: sums for every party, and series for the regular ones.

    Attributes
    ----------
    length
        Of a window, in seconds of the local clock.
    is_pile
        Whether its own windows are judged against all the others. If not, they are judged as new
        ones will be, so that they can set the threshold.
    n_windows
        How many windows the sums hold, each counted for less as it fades.
    known
        The content hashes of its own windows.
    tracked
        By sort, the keys of the parties that have a series.
    phases
        The quantiles of how far through its window an event lies.
    trend
        The middle of the history, and the ``growth`` of its rhythms.
    outlook
        What new windows are judged by, in a model that is to keep no window.
    """

    length: int = 0
    is_pile: bool = False
    n_windows: float = 0
    known: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    histories: dict[str, History] = field(default_factory=dict)
    tracked: dict[str, Array] = field(default_factory=dict)
    phases: Array = field(default_factory=lambda: np.zeros(0))
    trend: Array = field(default_factory=lambda: np.zeros(2))
    rhythms: Rhythms | None = None
    noise: Noise | None = None
    outlook: Outlook | None = None

    @property
    def _half_life(self) -> int:
        return max(_HALF_LIFE, _HALF_LIFE_WINDOWS * self.length)

    def joined(self, runs: Sequence[Windows]) -> "Past":
        """Add windows to the history. What it held fades by the time that they add."""
        times = np.concatenate([run.times for run in runs])
        past = self._with_sums(runs, times)
        if not len(self.phases):
            past = replace(past, phases=_phase_quantiles(runs[0]))
        values = np.vstack([past._series(run) for run in runs])
        # What a file holds of a window that it cuts short is no guide to the next.
        missing = 1 - np.concatenate([past._coverage(run) for run in runs])
        values[missing * counts_of(values[:, 0]).mean() > _MISSED_EVENTS] = np.nan
        if self.rhythms is not None:
            recent = slice(-2 * self._half_life // self.length, None)
            times = np.concatenate([self.rhythms.times[recent], times])
            values = np.vstack([self._in_columns_of(past, self.rhythms.values[recent]), values])
        order = np.argsort(times, kind="stable")
        rhythms = Rhythms(times[order], values[order], self.length)
        expected = rhythms.expected(rhythms.times, past._visible_to_own(rhythms.times, times))
        noise, trend = (
            Noise.of(rhythms.values, *expected[:3]),
            np.array([times.mean(), rhythms.growth]),
        )
        return replace(past, rhythms=rhythms, noise=noise, trend=trend)

    def _with_sums(self, runs: Sequence[Windows], times: Array) -> "Past":
        passed = times.max() - self.rhythms.times[-1] if self.rhythms else 0
        # Time that the stream does not cover fades nothing, so that a pause loses no history.
        factor = 0.5 ** (np.clip(passed, 0, len(times) * self.length) / self._half_life)
        n_windows, histories = factor * self.n_windows + len(times), {}
        for sort in runs[0].parties:
            tables = [(run.parties[sort], run.times) for run in runs]
            keys, levels, moments = (
                np.concatenate(column)
                for column in zip(
                    *((rows["key"], rows["level"], at[rows["window"]]) for rows, at in tables),
                    strict=True,
                )
            )
            earlier = self.histories[sort].faded(factor) if self.histories else None
            if not len(keys) and earlier is None:
                raise InputError("none of the windows to learn from has an edge")
            histories[sort] = History.of(keys, levels, moments, n_windows, earlier)
        most = int(
            min(
                _MOST_CELLS / len(TRACKED_SORTS) / max(n_windows, WEEK / self.length), _MOST_TRACKED
            )
        )
        return replace(
            self,
            n_windows=float(n_windows),
            known=np.sort(np.concatenate([self.known, *(run.hashes for run in runs)])),
            histories=histories,
            tracked={sort: _most_regular(histories[sort], most) for sort in TRACKED_SORTS},
        )

    def _in_columns_of(self, later: "Past", values: Array) -> Array:
        """Move series to where a later history has them. One that it newly tracks is not known."""
        old, new = (
            np.concatenate([shuffled(keys + at) for at, keys in enumerate(past.tracked.values())])
            for past in (self, later)
        )
        padded = np.pad(values[:, 1:], ((0, 0), (0, 1)), constant_values=np.nan)
        return np.column_stack([values[:, 0], padded[:, positions_in(old, new)]])

    def _visible_to_own(self, times: Array, all_times: Array) -> Visible:
        """Show a window of the history only what lies beyond its block, toward the middle.

        A new window sees none of the days around it, nor the newcomers in them.
        """
        if self.is_pile:
            return Visible.all_but(times)
        early, middle, late = np.quantile(all_times, [0.25, 0.5, 0.75], method="higher")
        block = np.clip((late - early) // 2, self.length, max(_LONGEST_BLOCK, self.length))
        starts, is_late = middle + (times - middle) // block * block, times >= middle
        return Visible(
            np.where(is_late, starts, -FOREVER), np.where(is_late, FOREVER, starts + block)
        )

    def _visible(self, windows: Windows) -> tuple[Array, Visible]:
        """Mark the history's own windows, and say what each window may see."""
        is_own, visible = np.isin(windows.hashes, self.known), Visible.all_but(windows.times)
        if self.rhythms is not None:
            own = self._visible_to_own(windows.times, self.rhythms.times)
            visible = Visible(*np.where(is_own, own, visible))
        return is_own, visible

    def surprises(self, windows: Windows, hides: bool = False) -> dict[str, Surprise]:
        """Set each party against the other history, or if it ``hides`` what its window sees."""
        (is_own, visible), found = self._visible(windows), {}
        for sort, rows in windows.parties.items():
            keys, levels, owners = (rows[name].to_numpy() for name in ("key", "level", "window"))
            found[sort] = self.histories[sort].surprise(
                keys,
                levels,
                is_own[owners],
                self.n_windows,
                visible.take(owners) if hides else None,
            )
        return found

    def size_factors(self, windows: Windows) -> Array:
        """Say for each new window how many times as busy the stream has grown since its history."""
        (middle, growth), is_new = self.trend, ~np.isin(windows.hashes, self.known)
        logs = (growth * (windows.times - middle)).clip(min=0) * is_new
        return grown(np.ones((len(logs), 1)), logs)[:, 0] ** 2

    def _series(self, windows: Windows) -> Array:
        parties, size = windows.parties, len(windows.positions)
        counts = [sums_by_window(parties["pair"], parties["pair"]["size"], size)[:, None]]
        for sort, keys in self.tracked.items():
            # Untracked parties land in a last column, which is dropped.
            table, rows = np.zeros((size, len(keys) + 1)), parties[sort]
            table[rows["window"], positions_in(keys, rows["key"].to_numpy())] = rows["size"]
            counts.append(table[:, :-1])
        return roots(np.hstack(counts)).astype(np.float32)

    def _coverage(self, windows: Windows) -> Array:
        """Return the share of each window's events that is due within the span of its file."""
        (first, last), phases = windows.stream.covered, self.phases
        if not np.ptp(phases) and (first, last) != (phases[0], phases[0]):
            phases = np.linspace(0, 1, _PHASE_QUANTILES)
        is_first, is_last = windows.positions == 0, windows.positions == len(windows.stream) - 1
        return 1 - is_first * (phases < first).mean() - is_last * (phases > last).mean()

    def judge(self, windows: Windows) -> Judgement:
        is_own, visible = self._visible(windows)
        expected, coverage = self._expected(windows.times, is_own, visible), self._coverage(windows)
        is_incomplete = (1 - coverage) * counts_of(expected.usual[:, 0]) > _MISSED_EVENTS
        low = expected.low.copy()
        low[is_incomplete, 0] *= coverage[is_incomplete]
        # Any one party may act only in the part that is missing.
        low[is_incomplete, 1:] = 0
        deviations = cast(Noise, self.noise).deviations(self._series(windows), low, expected.high)
        spans = np.vstack(
            [self.histories[sort].spans_of(keys) for sort, keys in self.tracked.items()]
        )
        deviations[:, 1:] *= ~is_own[:, None] | visible.take(np.s_[:, None]).meets(*spans.T)
        return Judgement(expected, deviations, is_incomplete)

    def _expected(self, times: Array, is_own: Array, visible: Visible) -> Expected:
        if self.outlook is None:
            return cast(Rhythms, self.rhythms).expected(times, visible)
        expected = self.outlook.expected(times)
        if self.rhythms is not None and is_own.any():
            for part, own in zip(
                expected, self.rhythms.expected(times[is_own], visible.take(is_own)), strict=True
            ):
                part[is_own] = own
        return expected

    def arrays(self) -> dict[str, Array]:
        arrays = {"known": self.known, "phases": self.phases, "trend": self.trend} | cast(
            Noise, self.noise
        )._asdict()
        for sort, history in self.histories.items():
            arrays |= {f"{sort}.{name}": array for name, array in vars(history).items()}
        arrays |= {f"{sort}.tracked": keys for sort, keys in self.tracked.items()}
        if self.rhythms is not None:
            arrays |= {"times": self.rhythms.times, "values": self.rhythms.values}
        if self.outlook is not None:
            arrays |= self.outlook.cycle._asdict()
            arrays |= {
                "start": np.array(self.outlook.start),
                "growth": np.array(self.outlook.growth),
            }
        return arrays | {"n_windows": np.array(self.n_windows)}

    def restored(self, arrays: dict[str, Array]) -> "Past":
        sorts = [name.removesuffix(".keys") for name in arrays if name.endswith(".keys")]
        past = replace(
            self,
            n_windows=float(arrays["n_windows"]),
            known=arrays["known"],
            histories={
                sort: History(*(arrays[f"{sort}.{part.name}"] for part in fields(History)))
                for sort in sorts
            },
            tracked={sort: arrays[f"{sort}.tracked"] for sort in TRACKED_SORTS},
            phases=arrays["phases"],
            trend=arrays["trend"],
            noise=Noise(*(arrays[name] for name in Noise._fields)),
        )
        if "times" in arrays:
            return replace(past, rhythms=Rhythms(arrays["times"], arrays["values"], self.length))
        cycle = Expected(*(arrays[name] for name in Expected._fields))
        return replace(
            past,
            outlook=Outlook(int(arrays["start"]), self.length, float(arrays["growth"]), cycle),
        )


def _most_regular(history: History, most: int) -> Array:
    """Return the keys of the parties that did most, of those seen more than once."""
    order = np.argsort(-history.sums[:, 2].round(6), kind="stable")
    return history.keys[order[history.sums[order, 0] > 1][:most]]


def _phase_quantiles(windows: Windows) -> Array:
    stream, positions = windows.stream, windows.positions
    phases = stream.phases(stream.rows_of(positions), np.repeat(positions, stream.sizes[positions]))
    shares = (np.arange(_PHASE_QUANTILES) + 0.5) / _PHASE_QUANTILES
    weights = stream.network.events(stream.rows_of(positions))
    return np.quantile(phases, shares, method="inverted_cdf", weights=weights)
