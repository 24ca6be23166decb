"""What explanations and reports say about a molecule."""

from graphad.kinds.molecule.drawing import illustrate
from graphad.kinds.molecule.statements import explain
from graphad.kinds.shared.wording import Wording

_MEANINGS = {
    "sphere": "it has features, or a mix of them, that {known} molecules hardly have",
    "embedding": "as a whole it is unlike even the nearest {known} molecules",
    "fingerprint": "its set of substructures differs from those of the nearest {known} molecules",
    "foreign_atom": "it has an element or a charge that few {known} molecules have",
    "misplaced_atom": "one atom is not what its surroundings would predict",
}

WORDING = Wording(
    explain,
    illustrate,
    _MEANINGS,
    size_noun="heavy atoms",
    series_noun="scaffold",
    is_not="toxic or inactive",
    card_hint=(
        "Atoms are numbered from 0 in the order that the input writes them, and shading is "
        "relative within each molecule."
    ),
)
