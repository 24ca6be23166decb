"""Draw a molecule with its unusual atoms shaded."""

from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from graphad.errors import GraphadError
from graphad.kinds.molecule.chemistry import as_smiles, parse, standardise
from graphad.kinds.shading import HEIGHT, WIDTH, shades
from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration

MOST_DRAWN_ATOMS = 300


def illustrate(sample: Any, found: Explanation, keep_salts: bool) -> Illustration:
    with rdBase.BlockLogs():
        molecule = standardise(sample, keep_salts, track_atoms=True)[0]
        size = molecule.GetNumAtoms()
        scaffold = (
            size <= MOST_DRAWN_ATOMS and MurckoScaffoldSmiles(mol=molecule)
        ) or "no scaffold"
    pictures = [(draw_molecule(sample, found), "Unusual atoms shaded")]
    for nearest in found.neighbours[:1]:
        caption = f"Nearest in training: {nearest.id}, Tanimoto {nearest.similarity:.2f}"
        pictures.append((nearest.smiles and draw_molecule(nearest.smiles), caption))
    return Illustration(pictures, [], {"smiles": as_smiles([sample])[0]}, scaffold, size)


def draw_molecule(sample: Any, found: Explanation | None = None, png: bool = False) -> Any:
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
        if found is not None:
            for index, shade in enumerate(shades(found.node_scores).tolist()):
                if shade > 0.12:
                    colours[index] = (1.0, 0.92 - 0.5 * shade, 0.8 - 0.45 * shade)
            for top in found.top_nodes:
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
