"""One explained record, ready for the page."""

from dataclasses import dataclass, field
from typing import Any

from rdkit import rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from graphad.detectors.base import Detector
from graphad.explaining.explanation import Explanation
from graphad.inputs.chemistry import as_smiles, standardise
from graphad.records import Record
from graphad.report import drawings
from graphad.spreadsheets import guarded


@dataclass
class Card:
    """``pictures`` pairs each drawing with its caption, and ``bars`` each column with its share."""

    row: int
    explanation: Explanation
    size: int = 0
    smiles: str = ""
    scaffold: str = ""
    pictures: list[tuple[str, str]] = field(default_factory=list)
    bars: list[tuple[str, float]] = field(default_factory=list)

    def show(self, drawing: str | bytes | None, caption: str) -> None:
        if drawing:
            self.pictures.append((drawings.data_address(drawing), caption))

    @property
    def exported(self) -> dict[str, Any]:
        found = self.explanation
        texts = {"smiles": self.smiles, "scaffold": self.scaffold} if self.smiles else {}
        texts |= {"causes": "; ".join(found.causes), "context": "; ".join(found.context)}
        return {
            "row": self.row,
            "id": guarded(found.id),
            "anomaly_score": found.anomaly_score,
            "p_value": found.p_value,
            "is_anomaly": bool(found.is_anomaly),
        } | {name: guarded(text) for name, text in texts.items()}


def make_card(detector: Detector, row: int, record: Record, found: Explanation) -> Card:
    card = Card(row, found)
    _ILLUSTRATORS[detector.kind](card, detector, record.sample)
    return card


def _molecule(card: Card, detector: Detector, sample: Any) -> None:
    with rdBase.BlockLogs():
        molecule = standardise(sample, detector.settings_["keep_salts"], track_atoms=True)[0]
        is_drawn = molecule.GetNumAtoms() <= drawings.MOST_DRAWN_ATOMS
        card.scaffold = (is_drawn and MurckoScaffoldSmiles(mol=molecule)) or "no scaffold"
    card.smiles, card.size = as_smiles([sample])[0], molecule.GetNumAtoms()
    card.show(drawings.draw_molecule(sample, card.explanation), "Unusual atoms shaded")
    for nearest in card.explanation.neighbours[:1]:
        caption = f"Nearest in training: {nearest.id}, Tanimoto {nearest.similarity:.2f}"
        card.show(nearest.smiles and drawings.draw_molecule(nearest.smiles), caption)


def _graph(card: Card, detector: Detector, sample: Any) -> None:
    card.size = sample.n_nodes
    part = "; only the part around the oddest is drawn" * (card.size > drawings.MOST_DRAWN_NODES)
    drawing = drawings.draw_graph(sample, card.explanation, detector.settings_["directed"])
    card.show(drawing, f"{card.size:,} nodes, the odd ones marked{part}")


def _table(card: Card, detector: Any, sample: Any) -> None:
    falls = card.explanation.node_scores
    named = zip((column.name for column in detector.adapter_.columns), falls.tolist(), strict=True)
    largest = sorted(named, key=lambda pair: -pair[1])[:5]
    card.bars = [(name, fall / falls.max()) for name, fall in largest if fall > 0]


def _image(card: Card, detector: Detector, sample: Any) -> None:
    card.show(drawings.draw_image(sample), "The image")
    card.show(drawings.draw_image(sample, card.explanation.node_scores), "What raises its score")
    for nearest in card.explanation.neighbours[:1]:
        thumbnail = detector.reference_.arrays["thumbnails"][nearest.position].numpy()
        card.show(drawings.draw_image(thumbnail), f"Nearest in training: {nearest.id}")


_ILLUSTRATORS = {"molecule": _molecule, "graph": _graph, "table": _table, "image": _image}
