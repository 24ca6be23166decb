"""Measure false alarms on clean streams of seven sorts, and flags on ten sorts of planted hour."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

import graphad
from suites import markdown

START, WEEK = pd.Timestamp("2025-01-06"), 168
TRAINED, SCORED, SEEDS = 8 * WEEK, 3 * WEEK, 3
SORTS = ("thin", "regular", "flat", "growing", "newcomers", "office", "payday")
_ACCOUNTS = 150


def clean(sort: str, seed: int, n_hours: int = TRAINED + SCORED) -> pd.DataFrame:
    """Make a stream in which each account mostly pays its own few partners."""
    rng, hours = np.random.default_rng(seed), np.arange(n_hours)
    is_working = (hours % 24 >= 9) & (hours % 24 < 17) & (hours // 24 % 7 < 5)
    rates = {"thin": 0.7, "flat": 40, "growing": 15 * 1.08 ** (hours / WEEK)}
    counts = rng.poisson(rates.get(sort, 12 + 70 * is_working), n_hours)
    if sort == "regular":
        counts = 4 + 6 * is_working
    at = np.repeat(hours, counts)
    payers = (_ACCOUNTS * rng.random(len(at)) ** 2).astype(int)
    if sort == "newcomers":
        payers = (rng.random(len(at)) * (40 + at / 12)).astype(int)
    payees = (7 * payers + rng.integers(4, size=len(at))) % _ACCOUNTS
    payees = np.where(rng.random(len(at)) < 0.03, rng.integers(_ACCOUNTS, size=len(at)), payees)
    if sort == "regular":
        payers = pd.Series(at).groupby(at).cumcount().to_numpy()
        payees = payers + 1
    edges = _rows(at, payers, payees, rng.lognormal(4, 0.5, len(at)), rng)
    if sort == "payday":
        at = np.repeat(hours[4 * 24 + 6 :: 2 * WEEK], _ACCOUNTS)
        staff = np.arange(len(at)) % _ACCOUNTS
        edges = pd.concat([edges, _rows(at, 999, staff, 1500 + 5 * staff, rng)], ignore_index=True)
    return edges


def _rows(hours, payers, payees, amounts, rng: np.random.Generator) -> pd.DataFrame:
    times = START + pd.to_timedelta(3600 * hours + rng.integers(3600, size=len(hours)), "s")
    return pd.DataFrame({"time": times, "source": payers, "target": payees, "amount": amounts})


def _added(hour: pd.DataFrame, size: int, **columns: object) -> pd.DataFrame:
    return pd.concat([hour, hour.sample(size, replace=True, random_state=0).assign(**columns)])


# Each takes the edges of one working hour, and a number that is that hour's own.
CHANGES: dict[str, Callable[[pd.DataFrame, int], pd.DataFrame]] = {
    "outage": lambda hour, _: hour[:0],
    "twice as busy": lambda hour, _: _added(hour, len(hour)),
    "a stranger's flood": lambda hour, n: _added(hour, 15, source=1000 + n, target=1),
    "an account's flood": lambda hour, n: _added(
        hour, 25, source=20 + n % 99, target=7 * (20 + n % 99) % _ACCOUNTS
    ),
    "sweep": lambda hour, n: _added(hour, 15, source=20 + n % 99, target=np.arange(15) + n),
    "gathering": lambda hour, n: _added(hour, 20, source=np.arange(20) + n % 99, target=n % 99),
    "other partners": lambda hour, n: hour.assign(target=(hour["target"] + 9 + n % 99) % _ACCOUNTS),
    "fortune": lambda hour, _: _added(hour, 1, amount=50_000),
    "nightly job by day": lambda hour, _: _added(hour, 15, source=997, target=0, amount=20),
    "silent account": lambda hour, _: hour[hour["source"] != 998],
}


def planted(change: str, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """Change six working hours of an office's last weeks, and return their ids too."""
    edges, rng = clean("office", seed), np.random.default_rng(seed)
    at = np.repeat(np.arange(TRAINED + SCORED), 5)
    nightly = np.repeat(np.arange(2, TRAINED + SCORED, 24), 15)
    regulars = [_rows(at, 998, 0, 20, rng), _rows(nightly, 997, 0, 20, rng)]
    edges = pd.concat([edges, *regulars], ignore_index=True)
    days = rng.choice(np.flatnonzero(np.arange(SCORED // 24) % 7 < 5), 6, replace=False)
    chosen = TRAINED + 24 * days + rng.integers(9, 17, 6)
    starts, floors = START + pd.to_timedelta(chosen, "h"), edges["time"].dt.floor("h")
    changed = [
        CHANGES[change](edges[floors == start], n) for start, n in zip(starts, chosen, strict=True)
    ]
    return pd.concat([edges[~floors.isin(starts)], *changed]), [
        start.isoformat() for start in starts
    ]


def halves(edges: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    is_past = edges["time"] < START + pd.Timedelta(hours=TRAINED)
    return edges[is_past], edges[~is_past]


def flags(edges: pd.DataFrame) -> dict[str, pd.Series]:
    past, new = halves(edges)
    tables = {
        "train and score": graphad.WindowDetector(window="1h").fit(past).score_table(new),
        "scan": graphad.scan(edges, window="1h"),
    }
    return {job: table.set_index("id")["is_anomaly"] for job, table in tables.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    rows = []
    for seed in range(SEEDS):
        for sort in SORTS:
            found = flags(clean(sort, seed))
            rows.append({"stream": sort} | {job: marks.mean() for job, marks in found.items()})
        for change in CHANGES:
            edges, odd = planted(change, seed)
            rows.append(
                {"stream": change} | {job: marks[odd].mean() for job, marks in flags(edges).items()}
            )
    print(markdown(pd.DataFrame(rows).groupby("stream", sort=False).mean()))
