"""Draw a molecule with its unusual atoms shaded."""

from typing import Any

from rdkit import Chem, rdBase

from graphad.errors import GraphadError
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.parsing import as_smiles, parse
from graphad.kinds.molecule.sdf import sdf_record
from graphad.kinds.molecule.standard import scaffold_smiles
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.shading import HEIGHT, WIDTH, shades
from graphad.kinds.shared.wording import Illustration
from graphad.model.model import Model
from graphad.readers.records import MolBlock

MOST_DRAWN_ATOMS = 300


def illustrate(
    model: Model[MoleculeAdapter], sample: Any, explanation: Explanation
) -> Illustration:
    with rdBase.BlockLogs():
        molecule = model.adapter.standard.of(sample, track_atoms=True).molecule
        size = molecule.GetNumAtoms()
        core = scaffold_smiles(molecule) if size <= MOST_DRAWN_ATOMS else ""
        scaffold = core or "no scaffold"
    pictures = [(draw_molecule(sample, explanation), "Unusual atoms shaded")]
    for nearest in explanation.neighbours[:1]:
        caption = f"Nearest: {nearest.id}, Tanimoto {nearest.similarity:.2f}"
        pictures.append((nearest.smiles and draw_molecule(nearest.smiles), caption))
    smiles, elements = as_smiles([sample])[0], {atom.GetAtomicNum() for atom in molecule.GetAtoms()}
    table, fields = Chem.GetPeriodicTable(), {"id": explanation.id, "smiles": smiles}
    keywords = [
        word
        for z in sorted(elements)
        for word in (table.GetElementSymbol(z), table.GetElementName(z))
    ]
    exports = {
        "molecules.smi": f"{smiles} {' '.join(explanation.id.split())}\n",
        "molecules.sdf": sdf_record(
            sample if isinstance(sample, MolBlock) else "",
            fields | {"anomaly_score": str(explanation.anomaly_score)},
        ),
    }
    details = _fragments(sample, explanation) if size <= MOST_DRAWN_ATOMS else []
    return Illustration(
        pictures, [], {"smiles": smiles}, scaffold, size, details, keywords, dict(exports)
    )


def _fragments(sample: Any, explanation: Explanation) -> list[tuple[str, str]]:
    with rdBase.BlockLogs():
        molecule = parse(sample)
    return [
        (_draw_fragment(molecule, atom), f"Atom {atom} and its neighbours: {caption}")
        for atom, caption in explanation._fragment_captions.items()
    ]


def _draw_fragment(molecule: Chem.Mol, centre: int) -> str:
    """Draw rDKit's picture of a radius-1 environment, with the bonds that leave it in grey."""
    from rdkit.Chem import Draw

    if not molecule.GetAtomWithIdx(centre).GetDegree():
        return draw_molecule(molecule.GetAtomWithIdx(centre).GetSmarts(allHsExplicit=True))
    flat = Chem.Mol(molecule)
    flat.RemoveAllConformers()
    with rdBase.BlockLogs():
        return Draw.DrawMorganEnv(
            flat, centre, 1, (130, 110), useSVG=True, centerColor=(1, 0.6, 0.5)
        )


def draw_molecule(
    sample: Any,
    explanation: Explanation | None = None,
    png: bool = False,
    pattern: str | None = None,
) -> Any:
    """Return SVG text, or PNG bytes; None for a molecule too large to make out."""
    try:
        from rdkit.Chem.Draw import rdMolDraw2D
    except ImportError as error:
        raise GraphadError(
            f"RDKit cannot draw here ({error}); on Debian, install libxrender1 and libxext6"
        ) from None
    with rdBase.BlockLogs():
        molecule = parse(sample)
        if molecule.GetNumAtoms() > MOST_DRAWN_ATOMS:
            return None
        molecule.RemoveAllConformers()
        colours = {}
        if pattern is not None:
            colours = dict.fromkeys(
                molecule.GetSubstructMatch(Chem.MolFromSmarts(pattern)), (1.0, 0.65, 0.55)
            )
        if explanation is not None:
            for index, shade in enumerate(shades(explanation.node_scores).tolist()):
                if shade > 0.12:
                    colours[index] = (1.0, 0.92 - 0.5 * shade, 0.8 - 0.45 * shade)
            for top in explanation.top_nodes:
                molecule.GetAtomWithIdx(top).SetProp("atomNote", str(top))
        canvas = (rdMolDraw2D.MolDraw2DCairo if png else rdMolDraw2D.MolDraw2DSVG)(WIDTH, HEIGHT)
        canvas.drawOptions().highlightRadius = 0.45
        canvas.drawOptions().annotationFontScale = 0.7
        canvas.drawOptions().fixedBondLength = 32
        rdMolDraw2D.PrepareAndDrawMolecule(
            canvas,
            Chem.Mol(molecule),
            highlightAtoms=list(colours),
            highlightAtomColors=colours,
            highlightBonds=[],
        )
    canvas.FinishDrawing()
    return canvas.GetDrawingText()
