"""The parts of DOHSC and DO2HSC as torch modules. The detectors are built from these very ones.

Equation numbers are those of Zhang, Sun, Cai and Fan, "Deep Orthogonal Hypersphere Compression
for Anomaly Detection", ICLR 2024.
"""

from graphad.nn.gin import GIN
from graphad.nn.heads import BiHypersphere, Hypersphere
from graphad.nn.infograph import infograph_loss
from graphad.nn.projection import OrthogonalProjection

__all__ = ["GIN", "BiHypersphere", "Hypersphere", "OrthogonalProjection", "infograph_loss"]
