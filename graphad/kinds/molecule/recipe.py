"""The settings, network and score for molecules."""

from dataclasses import dataclass
from typing import Any

from graphad.kinds import gin
from graphad.kinds.molecule.atoms import N_ATOM_FEATURES, N_BOND_FEATURES, PLAIN_ATOM
from graphad.model.recipe import DEFAULT_METHOD, WIDE, Plan, Recipe, term
from graphad.model.settings import Idle, Values

MEANINGS = {
    "fingerprint": "its set of substructures differs from those of the nearest {known} molecules",
    "composition": "its mix of atoms sets it apart from nearly all the others",
    "rare_atom": "it has an atom of a sort that few {known} molecules have",
    "rare_fragment": "it has a fragment that is rare in {known} molecules",
    "odd_atom": "one atom's surroundings are unlike any common in {known} molecules",
    "unexpected_atom": "one atom is bonded as such atoms hardly ever are, as in a drawing error",
    "foreign_atom": "it has an element or a charge that few {known} molecules have",
    "large": "it is larger than most {known} molecules",
    "misplaced_atom": "one atom is not what its surroundings would predict",
    "incoherence": "its parts do not usually go together",
}


@dataclass(kw_only=True, eq=False, repr=False)
class MoleculeSettings(gin.WholeGraphSettings):
    keep_salts: bool = False
    tautomers: str = "merge"
    calibration_split: str = "random"


IDLE_SPLIT = Idle(
    ("calibration_split",),
    lambda settings: settings["dirty"],
    "on dirty data, as nothing is held out",
)
# Among diverse molecules some rare fragment is the rule, so most terms speak only when far out.
_SHARP = {
    "unexpected_atom": term(
        "surprise", 2.5, radius=1, mask=PLAIN_ATOM, beyond=3, sharp=True, least_spread=0.3
    ),
    "foreign_atom": term(
        "rarity", 2, radius=0, mask=PLAIN_ATOM, beyond=2, sharp=True, least_spread=0.3
    ),
}
_FOR_CLEAN_DATA = {
    # It adds next to nothing, but programs read its column, so it searches only a few examples.
    "embedding": term("spheres", 0.2, view="projected", k=5, angular=True, most_examples=512),
    "odd_atom": term(
        "node_spheres", 1.25, view="first_layer", radius=1, max_examples=4096, beyond=1.5
    ),
    "fingerprint": term("fingerprints", 4, radius=2, k=3, bits=1024, mask=PLAIN_ATOM),
    # At the same Tanimoto distance, a larger molecule has more that is new.
    "large": term("reading", 1.9, view="log_nodes", beyond=0, least_spread=0.1),
    "rare_fragment": term("rarity", 9, radius=1, beyond=1.5, sharp=True, least_spread=0.3),
    **_SHARP,
}
_FOR_DIRTY_DATA = {
    # The top of a scan must not differ between seeds, as the network's terms do.
    "fingerprint": term(
        "fingerprints", 2.5, radius=2, k=6, bits=1024, doubled_past=1.5, mask=PLAIN_ATOM
    ),
    "unexpected_atom": _SHARP["unexpected_atom"] | {"weight": 1.5},
    "composition": term("spheres", 3, view="composition", k=WIDE, beyond=4),
    # A large group of anomalies makes its own fragments common, so being common earns little.
    "rare_atom": term("rarity", 1.5, radius=0, beyond=-1),
    "rare_fragment": term("rarity", 2.5, radius=1, beyond=-1),
}


def recipe(settings: Values, adapter: Any) -> Recipe:
    terms = dict(_FOR_DIRTY_DATA if settings["dirty"] else _FOR_CLEAN_DATA)
    if settings["epochs"] != 0:
        swaps, incoherence = (1.1, 0.5) if settings["dirty"] else (0.4, 0.8)
        terms["misplaced_atom"] = term("node_reading", swaps, view="swap_chance")
        if settings["mutual_information"]:
            gate = {} if settings["dirty"] else {"beyond": 1}
            terms["incoherence"] = term(
                "node_reading", incoherence, view="disagreement", reduction="mean", **gate
            )
    widths = {"node_dim": N_ATOM_FEATURES, "edge_dim": N_BOND_FEATURES}
    is_default = settings["method"] == DEFAULT_METHOD
    encoder = gin.encoder(settings, "mean_max", **widths, spots_swaps=is_default)
    return Recipe(encoder, terms, Plan((32, 2, 32), (600, 0, 0)), gin.PAPER_PLAN, 0.1)
