"""Generated networks and streams, and ways to plant anomalies in them."""

import numpy as np
import pandas as pd


def transfers(hours=120, seed=0, start="2025-03-03", accounts=200, per_hour=25):
    """Each account pays its own few partners, the same ones whatever the seed."""
    partners = (
        np.arange(accounts)[:, None] + np.random.default_rng(0).integers(1, accounts, (accounts, 4))
    ) % accounts
    rng, size = np.random.default_rng(seed + 1), hours * per_hour
    payers = rng.integers(accounts, size=size)
    return pd.DataFrame(
        {
            "time": pd.Timestamp(start)
            + pd.to_timedelta(np.sort(rng.integers(hours * 3600, size=size)), "s"),
            "source": [f"a{number}" for number in payers],
            "target": [f"a{number}" for number in partners[payers, rng.integers(4, size=size)]],
            "amount": rng.lognormal(4, 0.5, size).round(2),
        }
    )


def with_rows(edges, pairs, time="2025-03-05 10:30", amount=55.0):
    added = pd.DataFrame(pairs, columns=["source", "target"])
    return pd.concat(
        [edges, added.assign(time=pd.Timestamp(time), amount=amount)], ignore_index=True
    )


def ring(size):
    return [(f"r{a}", f"r{b}") for a in range(size) for b in range(a)]


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def by_id(table):
    return table.set_index("id").anomaly_score.sort_index()
