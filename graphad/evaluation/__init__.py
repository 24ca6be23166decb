"""``evaluate``: protocols, metrics, and the baselines that graphad is compared with."""
