"""The stage that finds the classes of like records, for a score that has peers."""

from dataclasses import replace

import numpy as np
import torch

from graphad.evidence.peers import Peers
from graphad.model.scorer import Scorer
from graphad.model.training_set import TrainingSet
from graphad.support.arrays import Array

_MOST_PEERS = 20_000


def fit_peers(scorer: Scorer, training: TrainingSet, fitted: Array) -> Scorer:
    """Fit the peers to the first of the shuffled ``fitted`` records, the most unusual included."""
    if "peers" not in scorer.blueprint:
        return scorer
    chosen = fitted[:_MOST_PEERS]
    packed = training.packed.take(chosen)
    scores = torch.from_numpy(scorer.scores(packed, training.content_hashes[chosen])).to(
        scorer.device
    )
    measures, peers = (
        packed.batch(scorer.device).measures,
        Peers(**scorer.blueprint["peers"]).to(scorer.device),
    )
    peers.fit(measures, scores, scorer.settings["keep_reference"])
    by_row = np.full_like(scorer.memory.index.scores, np.nan)
    by_row[training.rows[chosen]] = (scores + peers(measures, scores)).cpu().numpy()
    return replace(scorer, peers=peers).with_index(scores=by_row)
