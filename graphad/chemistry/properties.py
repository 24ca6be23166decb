"""A property of each record, for a plot to be coloured by."""

from typing import Any

import pandas as pd
from rdkit import rdBase
from rdkit.Chem import Descriptors

from graphad.dataset import as_dataset, block_of
from graphad.errors import SettingError, listed
from graphad.estimator import Detector
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.reading import open_for
from graphad.records import spelling_of

_DESCRIPTORS = dict(Descriptors.descList)


def property_values(detector: Detector, data: Any, wanted: Any) -> pd.Series:
    """Take the values as they are given, or find the column or RDKit descriptor that is named."""
    if not isinstance(wanted, str):
        return pd.Series(wanted).reset_index(drop=True)
    model = detector.model_
    block = block_of(as_dataset(model.kind, open_for(model, data, keep=["*"])))
    if column := spelling_of(wanted, block.fields):
        return pd.Series(block.fields[column].to_pylist(), name=column).replace("", None)
    if isinstance(model.adapter, MoleculeAdapter) and wanted in _DESCRIPTORS:
        with rdBase.BlockLogs():
            molecules = (model.adapter.standard.as_drawn(s, True)[0] for s in block.samples)
            return pd.Series(map(_DESCRIPTORS[wanted], molecules), name=wanted)
    raise SettingError(
        f"{wanted!r} is no column of the data, and no RDKit descriptor of a molecule; the columns "
        f"are {listed(block.fields)}"
    )
