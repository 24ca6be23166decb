"""Write one molecule as a record of an SD file."""

import re
from collections.abc import Mapping

from rdkit import Chem, rdBase

from graphad.errors import RecordError
from graphad.kinds.molecule.parsing import parse

MOST_LAID_OUT = 300


def _molfile(written: str, smiles: str) -> str:
    """Return the record's own molfile, or make one. An error row gets one without atoms."""
    if "M  END" in written:
        return written.rstrip("\n") + "\n"
    try:
        with rdBase.BlockLogs():
            molecule = parse(smiles)
            if molecule.GetNumAtoms() > MOST_LAID_OUT and not molecule.GetNumConformers():
                # Laying out so many atoms takes minutes, so all stay at the origin.
                molecule.AddConformer(Chem.Conformer(molecule.GetNumAtoms()))
            return Chem.MolToMolBlock(molecule)
    except RecordError:
        return Chem.MolToMolBlock(Chem.Mol())


def _field(text: str) -> str:
    """Make text safe for a field, which a blank line would end, as ``$$$$`` would the record."""
    return re.sub(r"(?m)^(\$\$\$\$|>)", r" \1", "\n".join(filter(str.strip, text.splitlines())))


def sdf_record(molfile: str, fields: Mapping[str, str]) -> str:
    """Return one record of an SD file.

    ``fields`` has ``id`` and ``smiles``, which is drawn if there is no ``molfile``.
    """
    body = _molfile(molfile, fields["smiles"]).partition("\n")[2]
    written = (f">  <{name}>\n{_field(text)}\n\n" for name, text in fields.items() if text)
    return f"{_field(' '.join(fields['id'].splitlines()))}\n{body}{''.join(written)}$$$$\n"
