"""The settings, network and score for molecules."""

from dataclasses import dataclass
from typing import Any

from graphad.kinds import gin
from graphad.kinds.molecule.atoms import N_ATOM_FEATURES, N_BOND_FEATURES
from graphad.model.recipe import DEFAULT_METHOD, Plan, Recipe, term
from graphad.model.settings import Values

MEANINGS = {
    "fingerprint": "its set of substructures differs from every training record's",
    "rare_fragment": "it has a fragment that is rare in training",
    "odd_atom": "one atom's surroundings are unlike any common in training",
    "misplaced_atom": "one atom is not what its surroundings would predict",
    "incoherence": "its parts do not usually go together",
}


@dataclass(kw_only=True, eq=False, repr=False)
class MoleculeSettings(gin.GINSettings):
    keep_salts: bool = False
    calibration_split: str = "random"


def recipe(settings: Values, adapter: Any) -> Recipe:
    terms = {
        "embedding": term("spheres", 0.5, view="projected", k=5, angular=True),
        "odd_atom": term("node_spheres", 0.5, view="first_layer", radius=1, max_examples=4096),
        "fingerprint": term("fingerprints", 4, radius=2, k=3, bits=1024),
        "rare_fragment": term("rarity", 2, radius=1),
    }
    if settings["epochs"] != 0:
        terms["misplaced_atom"] = term("node_reading", 1, view="swap_chance")
        if settings["mutual_information"]:
            terms["incoherence"] = term("node_reading", 1.5, view="disagreement", reduction="mean")
    widths = {"node_dim": N_ATOM_FEATURES, "edge_dim": N_BOND_FEATURES}
    is_default = settings["method"] == DEFAULT_METHOD
    encoder = gin.encoder(settings, "mean_max", **widths, spots_swaps=is_default)
    return Recipe(encoder, terms, Plan((32, 2, 32), (600, 0, 0)), gin.PAPER_PLAN)
