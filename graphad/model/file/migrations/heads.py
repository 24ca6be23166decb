"""The heads of the narrow engine of formats 1 and 2, whose projection held no sums."""

from typing import Any, cast

import torch
from torch import Tensor

from graphad.evidence.multisphere import Multisphere
from graphad.evidence.nodes import NodeEvidence
from graphad.model.file.migrations.terms import OLD_EVIDENCE
from graphad.model.recipe import DEFAULT_METHOD, Blueprint
from graphad.nn.encoder import Encoding
from graphad.nn.paper_gin import GINEncoder
from graphad.nn.scoring import Boundary, Head, LeftOut

_MEANINGS = {
    "graph": {
        "size": "few {known} graphs have this many nodes with this many edges",
        "bulk": "it is far larger or smaller than most {known} graphs",
        "isolation": "its shape sets it apart from nearly all the others",
        "foreign_parts": "its substructures set it apart from nearly all the others",
        "odd_node": "one node's surroundings are unlike any common in {known} graphs",
        "extreme_amounts": (
            "its extreme amounts or counts are beyond those of nearly all the others"
        ),
    },
    "image": {
        "pixels": "its colours and brightness differ from those of the nearest {known} images",
        "foreign_edges": "its outlines set it apart from nearly all the others",
        "foreign_pixels": "its colours and brightness set it apart from nearly all the others",
    },
    "table": {
        "relations": "its values break the usual relations between columns",
    },
    "node": {
        "attributes": "its attributes lie far from those of the nearest {known} nodes",
        "isolation": "its attributes set it apart from nearly all the others",
        "embedding": "with its neighbours, it lies far from the nearest {known} nodes",
    },
    "window": {
        "embedding": "the graph of its surprising pairs is unlike those of {known} windows",
    },
    "molecule": {
        "composition": "its mix of atoms sets it apart from nearly all the others",
        "rare_fragment": "it has a fragment that is rare in {known} molecules",
        "rare_atom": "it has an atom of a sort that few {known} molecules have",
        "odd_atom": "one atom's surroundings are unlike any common in {known} molecules",
        "unexpected_atom": (
            "one atom is bonded as such atoms hardly ever are, as in a drawing error"
        ),
        "large": "it is larger than most {known} molecules",
        "incoherence": "its parts do not usually go together",
    },
}


class OldMultisphere(Multisphere):
    """The default head, with the terms that it had then."""

    evidence_types = OLD_EVIDENCE

    def __init__(self, terms: dict[str, dict[str, Any]], kind: str) -> None:
        super().__init__(
            {name: {k: v for k, v in term.items() if k != "sharp"} for name, term in terms.items()}
        )
        self._sharp = {name for name, term in terms.items() if term.get("sharp")}
        self.meanings = _MEANINGS[kind]

    def node_scores(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        """Sum, for each node, the terms in which a graph is as strange as its strangest node."""
        scores = []
        for name, term in self.terms.items():
            if isinstance(term.evidence, NodeEvidence) and term.evidence.reduction == "max":
                values = term.evidence.node_values(encoding, left_out)
                # Without its threshold, a term tells nodes apart even where it is silent.
                ungated = term.weight * term.standardised(values)
                scores.append(term.weighted(values) if name in self._sharp else ungated)
        return torch.stack(scores).sum(0)


class OldBoundary(Boundary):
    """The paper's heads, which could not leave a record out."""

    # Records that were fitted have much shorter tails than new ones.
    training_margin = 2

    def __init__(self, is_shell: bool, nu: float, typical_node: Tensor | None) -> None:
        super().__init__(is_shell, nu)
        self._typical_node = typical_node

    def _distances(self, encoding: Encoding, left_out: LeftOut | None) -> Tensor:
        return self.sphere.distances(encoding.projected)

    def node_scores(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        """Estimate how far the score would fall if each node were typical."""
        batch, encoder = encoding.batch, cast(GINEncoder, encoding.encoder)
        with torch.enable_grad():
            nodes = encoding["nodes"].detach().requires_grad_()
            embeddings = encoder.read_out(batch, nodes)
            traced = Encoding(batch, embeddings, projection=encoding.projection)
            (gradient,) = torch.autograd.grad(self.parts(traced)["distance"].sum(), nodes)
        offsets = nodes.detach() - cast(Tensor, self._typical_node).to(nodes.device)
        return (gradient * offsets).sum(1)


def old_head(blueprint: Blueprint, kind: str, typical_node: Tensor | None) -> Head:
    options = blueprint["head"]
    if options["type"] == DEFAULT_METHOD:
        return OldMultisphere(options["terms"], kind).eval()
    return OldBoundary(options["type"] == "do2hsc", options["nu"], typical_node).eval()
