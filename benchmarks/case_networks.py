"""A seeded marketplace with six planted groups, to confirm the finding of cases on.

It shares nothing with a bank's payments: members of 40 communities pay each other by a power law,
in round sums, with monthly subscriptions and no payroll. ``pattern`` marks the planted edges.
"""

import numpy as np
import pandas as pd

START, DAYS = pd.Timestamp("2025-05-05"), 60
PATTERNS = ("chain", "clique", "layers", "sweep", "collector", "structuring")


def marketplace(seed: int, n_accounts: int = 8_000, plants: bool = True) -> pd.DataFrame:
    rng, parts = np.random.default_rng(seed), []

    def add(sources, targets, amounts, days, pattern: str = "") -> None:
        columns = np.broadcast_arrays(np.atleast_1d(sources), targets, amounts, days)
        rows = pd.DataFrame(dict(zip(("payer", "payee", "amount", "day"), columns, strict=True)))
        parts.append(rows.assign(pattern=pattern))

    activity, wealth = rng.pareto(1.6, n_accounts) + 0.3, rng.normal(3.5, 0.7, n_accounts)
    popular = rng.choice(n_accounts, (n_accounts, 8), p=activity / activity.sum())
    friends = np.where(
        rng.random(popular.shape) < 0.7,
        popular // 40 * 40 + np.arange(n_accounts)[:, None] % 40,
        popular,
    )
    payers = rng.choice(n_accounts, 15 * n_accounts, p=activity / activity.sum())
    payees = friends[payers, rng.geometric(0.35, len(payers)) % 8]
    payees = np.where(rng.random(len(payers)) < 0.15, rng.permutation(payers), payees)
    amounts = np.exp(wealth[payers] + 0.7 * rng.standard_t(6, len(payers)))
    amounts = np.where(rng.random(len(payers)) < 0.4, np.ceil(amounts / 10) * 10, amounts)
    add(payers, payees, amounts, DAYS * rng.random(len(payers)) ** 0.8)
    subscribers, first = rng.choice(n_accounts, n_accounts // 2), 30 * rng.random(n_accounts // 2)
    for month in (0, 30):
        add(subscribers, subscribers % 5, 9.99 + 5 * (subscribers % 5), first + month)
    pool = iter(rng.permutation(np.flatnonzero((activity > 0.5) & (activity < 3))))

    def take(count: int) -> np.ndarray:
        return np.array([next(pool) for _ in range(count)])

    if plants:
        day = iter(rng.uniform(5, DAYS - 5, len(PATTERNS)))
        chain = take(9)
        add(
            chain[:-1],
            chain[1:],
            600 * 0.96 ** np.arange(8),
            next(day) + 0.3 * np.arange(8),
            "chain",
        )
        clique, (a, b) = take(8), np.nonzero(~np.eye(8, dtype=bool) & (rng.random((8, 8)) < 0.6))
        add(
            clique[a],
            clique[b],
            np.exp(wealth[clique[a]]),
            next(day) + 4 * rng.random(len(a)),
            "clique",
        )
        tree, start = take(13), next(day)
        add(tree[0], tree[1:4], 1500.0, start + 0.1 * rng.random(3), "layers")
        add(tree[1:4].repeat(3), tree[4:], 490.0, start + 0.5 + rng.random(9), "layers")
        add(take(1), take(25), 1.0, next(day) + 0.02 * rng.random(25), "sweep")
        add(
            take(15),
            take(1),
            rng.uniform(150, 250, 15),
            next(day) + 2 * rng.random(15),
            "collector",
        )
        add(
            take(1),
            take(2).repeat(9),
            rng.uniform(450, 499, 18),
            next(day) + 2 * rng.random(18),
            "structuring",
        )
    edges = pd.concat(parts, ignore_index=True).query("payer != payee").sort_values("day")
    times = (START + pd.to_timedelta(edges.pop("day"), "D")).dt.floor("s")
    return edges.assign(amount=edges["amount"].round(2), time=times).reset_index(drop=True)
