"""One drawing for groups that can be drawn with or without charges, and which charges are pH."""

from typing import NamedTuple

from rdkit import Chem

from graphad.support.limits import MAX_ATOMS


class _Edit(NamedTuple):
    """The change in charge of each atom of a pattern, and in order of the bond after each."""

    pattern: Chem.Mol
    charges: tuple[int, ...]
    orders: tuple[int, ...]


def _edit(smarts: str, charges: tuple[int, ...], orders: tuple[int, ...]) -> _Edit:
    return _Edit(Chem.MolFromSmarts(smarts), charges, orders)


_SALT_METALS = "Li,Na,K,Rb,Cs,Mg,Ca,Sr,Ba,Zn,Al,Ag"
_EDITS = (
    # A salt drawn with a bond. A metal that also holds a carbon is a reagent, not a salt.
    _edit(f"[{_SALT_METALS};!$(*~[#6])]-[#7,#8,#16,F,Cl,Br,I]", (1, -1), (-1,)),
    _edit(f"[#7,#8,#16]->[{_SALT_METALS};!$(*~[#6])]", (0, 0), (-1,)),
    # Sulfoxides, sulfones, phosphine oxides and ylides.
    _edit("[#16,#34,#15,#33;+,+2,+3]-[O,S,N,C;-]", (-1, 1), (1,)),
    # Azides and diazo compounds.
    _edit("[#7,#6;-]-[N+]#[N+0]", (1, 0, -1), (1, -1)),
    # Amides and ketones drawn as zwitterions.
    _edit("[O,S;-]-C=[NX3+;!$(N~[O-])]", (1, 0, -1), (1, -1)),
    _edit("[C+;X3]-[O-]", (-1, 1), (1,)),
    # Protonated amidines and azoles, with the charge on the nitrogen that has no hydrogen.
    _edit("[NX3+;H0;!$(N~[O-])]=C-[NX3+0;!H0]", (-1, 0, 1), (-1, 1)),
    _edit("[nX3+;H0;!$(n~[O-]);r5]:c:[nH+0]", (-1, 0, 1), ()),
    # Aminopyridines and the like, with the charge outside the ring.
    _edit("[NX3+;!$(N~[O-])]=c:[nX3+0]", (-1, 0, 1), (-1,)),
    _edit("[NX3+;!$(N~[O-])]=c:c:c:[nX3+0]", (-1, 0, 0, 0, 1), (-1,)),
)
_MAY_NEED_EDITS = Chem.MolFromSmarts(f"[!+0,{_SALT_METALS}]")
_SHARED_CHARGE, _MOST_SHARED_CHARGES = Chem.MolFromSmarts("[nX3+;H0;r5;!$(n~[O-])]:c:[nX3+0;H0]"), 8
_ORDERS = {1: Chem.BondType.SINGLE, 2: Chem.BondType.DOUBLE, 3: Chem.BondType.TRIPLE}
_UNPAIRED_ANION = "[#7,#8,#16,#34,F,Cl,Br,I;-;!$(*~[+,+2,+3]),$([O-]S),$([O-]P)]"
_ACID = (
    "[$([O,S,Se]-[a,$(*=[#6,#7,#8,#16]),#7]),$([S,Se]),$([F,Cl,Br,I]),n,"
    "$(N-S=O),$(N(-[#6]=[O,S])-[#6]=[O,S]),$(N-C#N)]"
)
_BASE = "[#7;+;!H0;!$([NX4]-[#6,#16,#15]=[O,S]);!$([nX4]);!$(N#*);!$(*~[-])]"
_CARBON_ACID = "[#6;-;$([#6](-,:[#6,#16]=O)-,:[$([#6,#16]=O),$(C#N)]),X1&$(C#N)]"
# By whether a counter-ion shows that the charge is meant.
_ANIONS = {
    False: Chem.MolFromSmarts(f"[$({_UNPAIRED_ANION})&$({_ACID}),$({_CARBON_ACID})]"),
    True: Chem.MolFromSmarts(f"[$({_UNPAIRED_ANION}),$({_CARBON_ACID})]"),
}
_CATIONS = {
    False: Chem.MolFromSmarts(_BASE),
    True: Chem.MolFromSmarts("[#7,#15;+;!H0;!$(*~[-])]"),
}
_CHARGED = Chem.MolFromSmarts("[!+0]")
_DOUBTFUL = Chem.MolFromSmarts(
    "[!+0;#6,#7,#8,#9,#15,#16,#17,#35,#53;"
    "!$([#7,#15,#16,#53,o;+;H0]);!$([-]~[+,+2,+3]);!$([+,+2,+3]~[-]);!$([P-](F)F)]"
)


def _atoms(molecule: Chem.Mol, pattern: Chem.Mol) -> list[int]:
    return [at for (at,) in molecule.GetSubstructMatches(pattern, maxMatches=MAX_ATOMS)]


def set_hydrogens(atom: Chem.Atom, count: int) -> None:
    atom.SetNumExplicitHs(count)
    atom.SetNoImplicit(True)


def if_sound(edited: Chem.RWMol, otherwise: Chem.Mol) -> Chem.Mol:
    return otherwise if Chem.SanitizeMol(edited, catchErrors=True) else edited.GetMol()


def redrawn(molecule: Chem.Mol) -> Chem.Mol:
    """Return the same atoms and hydrogens, with each group in its one drawing."""
    if not molecule.HasSubstructMatch(_MAY_NEED_EDITS):
        return molecule
    edited = None
    for pattern, charges, orders in _EDITS:
        while match := (edited or molecule).GetSubstructMatch(pattern):
            edited = edited or Chem.RWMol(molecule)
            for atom, change in zip(map(edited.GetAtomWithIdx, match), charges, strict=True):
                set_hydrogens(atom, atom.GetTotalNumHs())
                atom.SetFormalCharge(atom.GetFormalCharge() + change)
                atom.SetNumRadicalElectrons(0)
            for start, end, change in zip(match, match[1:], orders, strict=False):
                bond = edited.GetBondBetweenAtoms(start, end)
                if order := int(bond.GetBondTypeAsDouble()) + change:
                    bond.SetBondType(_ORDERS[order])
                else:
                    edited.RemoveBond(start, end)
            edited.UpdatePropertyCache(strict=False)
            Chem.FastFindRings(edited)
    return _with_one_resonance_form(molecule if edited is None else if_sound(edited, molecule))


def _with_one_resonance_form(molecule: Chem.Mol) -> Chem.Mol:
    """Choose the resonance form whose SMILES sorts first.

    A ring with two substituted nitrogens, such as imidazolium, can have its charge on either.
    """
    for ends in molecule.GetSubstructMatches(_SHARED_CHARGE, maxMatches=_MOST_SHARED_CHARGES):
        other = Chem.RWMol(molecule)
        other.GetAtomWithIdx(ends[0]).SetFormalCharge(0)
        other.GetAtomWithIdx(ends[-1]).SetFormalCharge(1)
        molecule = min(molecule, if_sound(other, molecule), key=Chem.MolToSmiles)
    return molecule


def neutralised(molecule: Chem.Mol, is_salt: bool = False) -> Chem.Mol:
    """Undo what pH does to acids and bases. Any other charge stays, as it may be a mistake."""
    if not molecule.HasSubstructMatch(_CHARGED):
        return molecule
    charged = _atoms(molecule, _ANIONS[is_salt]) + _atoms(molecule, _CATIONS[is_salt])
    if not charged:
        return molecule
    edited = Chem.RWMol(molecule)
    Chem.Kekulize(edited, clearAromaticFlags=True)
    for atom in map(edited.GetAtomWithIdx, charged):
        set_hydrogens(atom, atom.GetTotalNumHs() - atom.GetFormalCharge())
        atom.SetFormalCharge(0)
    return if_sound(edited, molecule)


def doubtful_charges(molecule: Chem.Mol) -> list[str]:
    """List the charges that neither a quaternary atom nor an opposite neighbour accounts for."""
    atoms = _atoms(molecule, _DOUBTFUL)
    return sorted({Chem.MolFragmentToSmiles(molecule, [at], allHsExplicit=True) for at in atoms})
