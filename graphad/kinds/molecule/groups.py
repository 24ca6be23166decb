"""Functional groups and rings by name, as SMARTS of neutral molecules."""

from functools import cache

from rdkit import Chem

GROUPS = {
    "carboxylic acid": "[CX3](=O)[OX2H1]",
    "ester": "[#6][CX3](=O)[OX2][#6]",
    "lactone": "[#6][CX3;R](=O)@[OX2][#6]",
    "amide": "[#6][CX3](=O)[NX3]",
    "lactam": "[#6][CX3;R](=O)@[NX3]",
    "beta-lactam": "O=C1CCN1",
    "imide": "[CX3](=O)[NX3][CX3]=O",
    "urea": "[NX3][CX3](=O)[NX3]",
    "carbamate": "[NX3][CX3](=O)[OX2]",
    "carbonate": "[OX2][CX3](=O)[OX2]",
    "anhydride": "[CX3](=O)[OX2][CX3]=O",
    "acyl halide": "[CX3](=O)[F,Cl,Br,I]",
    "hydroxamic acid": "[CX3](=O)[NX3][OX2H1]",
    "hydrazide": "[CX3](=O)[NX3][NX3]",
    "aldehyde": "[CX3H1](=O)[#6]",
    "ketone": "[#6][CX3](=O)[#6]",
    "enone": "C=C[CX3](=O)[#6]",
    "acrylamide": "C=C[CX3](=O)[NX3]",
    "quinone": "O=C1[#6]=,:[#6]C(=O)[#6]=,:[#6]1",
    "alcohol": "[CX4][OX2H1]",
    "1,2-diol": "[OX2H1][CX4][CX4][OX2H1]",
    "phenol": "c[OX2H1]",
    "catechol": "[OX2H1]cc[OX2H1]",
    "ether": "[#6;!$(C=O)][OX2][#6;!$(C=O)]",
    "acetal": "[OX2][CX4][OX2][#6]",
    "epoxide": "C1OC1",
    "oxetane": "C1COC1",
    "peroxide": "[OX2][OX2]",
    "amino acid": "[NX3H2][CX4][CX3](=O)[OX2H1]",
    "primary amine": "[NX3H2][CX4]",
    "secondary amine": "[CX4][NX3H1][CX4]",
    "tertiary amine": "[CX4][NX3]([CX4])[CX4]",
    "quaternary ammonium": "[NX4+;H0;!$(N[O-])]",
    "aniline": "c[NX3;!$(N[C,S]=O);!$(N=O)]",
    "amidine": "[#6][CX3](=[NX2])[NX3]",
    "guanidine": "[NX3][CX3](=[NX2])[NX3]",
    "imine": "[#6][NX2]=[CX3;!$(C[NX3])]",
    "oxime": "[CX3]=[NX2][OX2]",
    "hydrazone": "[CX3]=[NX2][NX3]",
    "nitrile": "[NX1]#[CX2]",
    "isocyanate or isothiocyanate": "[NX2]=C=[O,S]",
    "nitro": "[#6][N+](=O)[O-]",
    "nitrate ester": "[OX2][N+](=O)[O-]",
    "nitroso": "[NX2]=O",
    "N-oxide": "[#7+;!$(N=O)][O-]",
    "azo": "[#6][NX2]=[NX2][#6]",
    "azide": "[NX2]=[N+]=[N-]",
    "aziridine": "C1NC1",
    "thiol": "[#6][SX2H1]",
    "thioether": "[#6][SX2][#6]",
    "disulfide": "[SX2][SX2]",
    "thiocarbonyl": "[#6]=[SX1]",
    "sulfoxide": "[#6][SX3](=O)[#6]",
    "sulfone": "[#6][SX4](=O)(=O)[#6]",
    "sulfonamide": "[SX4](=O)(=O)[NX3]",
    "sulfonic acid or sulfate": "[SX4](=O)(=O)[OX2]",
    "sulfonyl halide": "[SX4](=O)(=O)[F,Cl]",
    "phosphorus": "[#15]",
    "phosphate": "[OX2][PX4](=O)([OX2])[OX2]",
    "phosphonate": "[#6][PX4](=O)([OX2])[OX2]",
    "boron": "[#5]",
    "silicon": "[#14]",
    "selenium": "[#34]",
    "metal or metalloid": (
        "[!#0;!#1;!#2;!#5;!#6;!#7;!#8;!#9;!#10;!#14;!#15;!#16;!#17;!#18;!#34;!#35;!#36;!#53;!#54]"
    ),
    "fluorine": "[#9]",
    "trifluoromethyl": "[CX4](F)(F)F",
    "chlorine": "[#17]",
    "bromine": "[#35]",
    "iodine": "[#53]",
    "alkyl halide": "[CX4][Cl,Br,I]",
    "alkene": "[CX3]=[CX3]",
    "diene": "C=CC=C",
    "alkyne": "[CX2]#[CX2]",
    "long chain": "[CH2;!R][CH2;!R][CH2;!R][CH2;!R][CH2;!R][CH2;!R][CH2;!R][CH2;!R]",
    "cyclopropane": "C1CC1",
    "spiro centre": "[X4;x4;R2]",
    "large ring": "[R;!r3;!r4;!r5;!r6;!r7;!r8;!r9;!r10;!r11]",
    "steroid core": (
        "[#6]1~[#6]~[#6]~[#6]2~[#6](~[#6]~1)~[#6]~[#6]~[#6]"
        "1~[#6]~2~[#6]~[#6]~[#6]2~[#6]~[#6]~[#6]~[#6]~1~2"
    ),
    "benzene": "c1ccccc1",
    "pyridine": "c1ccncc1",
    "pyrimidine": "c1cncnc1",
    "pyrrole": "c1ccnc1",
    "imidazole": "c1cncn1",
    "pyrazole": "c1cnnc1",
    "triazole": "[$(c1cnnn1),$(c1nncn1)]",
    "tetrazole": "c1nnnn1",
    "oxazole or isoxazole": "[$(o1cncc1),$(o1nccc1)]",
    "oxadiazole": "[$(o1cnnc1),$(o1ncnc1),$(o1nccn1)]",
    "thiazole": "c1cscn1",
    "thiophene": "c1ccsc1",
    "furan": "c1ccoc1",
    "piperidine": "C1CCNCC1",
    "piperazine": "C1CNCCN1",
    "morpholine": "C1COCCN1",
}


@cache
def group_patterns() -> dict[str, Chem.Mol]:
    return {name: Chem.MolFromSmarts(smarts) for name, smarts in GROUPS.items()}


def group_at(molecule: Chem.Mol, atom: int) -> str | None:
    """Name the largest group of several atoms that holds this one, if any does."""
    found = [
        (pattern.GetNumAtoms(), name)
        for name, pattern in group_patterns().items()
        if pattern.GetNumAtoms() > 1
        and any(atom in match for match in molecule.GetSubstructMatches(pattern))
    ]
    return max(found)[1] if found else None
