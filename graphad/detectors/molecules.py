"""The detector for molecules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from rdkit import rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from graphad.detectors.fitting import TrainingSet
from graphad.detectors.graphs import GINDetector, size_column
from graphad.detectors.recipes import Terms, molecule_terms
from graphad.explaining.explanation import Explanation
from graphad.explaining.molecules import explain_molecule
from graphad.inputs.atoms import N_ATOM_FEATURES, N_BOND_FEATURES
from graphad.inputs.batching import Batches
from graphad.inputs.chemistry import as_smiles, standardise
from graphad.inputs.molecules import MoleculeAdapter
from graphad.nn.encoder import Encoding
from graphad.records import Array, Kind, Record


@dataclass(kw_only=True, eq=False, repr=False)
class MoleculeDetector(GINDetector):
    """Ranks molecules, given as SMILES, RDKit molecules or files. See ``Detector`` for the rest.

    Parameters
    ----------
    keep_salts
        Leave counter-ions, solvents and charges as they are drawn.
    calibration_split : {"random", "scaffold"}
        With ``scaffold`` whole scaffolds are held out, so that the false-alarm rate holds for
        normal molecules of new series.

    Examples
    --------
    >>> normal = [f"{'C' * a}C(=O)N{'C' * b}" for a in range(1, 8) for b in range(1, 8)]
    >>> detector = MoleculeDetector(epochs=5).fit(normal)
    >>> int(detector.anomaly_score(["CCC(=O)NCC", "Brc1ccccc1"]).argmax())
    1
    """

    kind: ClassVar[Kind] = "molecule"
    _multisphere_readout: ClassVar[str] = "mean_max"
    keep_salts: bool = False
    calibration_split: str = "random"

    def _new_adapter(self) -> MoleculeAdapter:
        return MoleculeAdapter(self.keep_salts)

    def _encoder(self) -> dict[str, Any]:
        own = {"node_dim": N_ATOM_FEATURES, "edge_dim": N_BOND_FEATURES}
        return super()._encoder() | own | {"spots_swaps": self.method == "multisphere"}

    def _terms(self) -> Terms:
        return molecule_terms(self.epochs != 0, self.mutual_information)

    def _groups(self, training: TrainingSet) -> Array:
        if self.calibration_split == "random":
            return training.identities
        with rdBase.BlockLogs():
            molecules = (standardise(r.sample, self.keep_salts)[0] for r in training.records)
            scaffolds = [MurckoScaffoldSmiles(mol=molecule) for molecule in molecules]
        # Chains have no scaffold, and would otherwise count as one huge series.
        is_chain = np.array([not scaffold for scaffold in scaffolds])
        return np.where(is_chain, training.identities, pd.factorize(np.array(scaffolds, object))[0])

    def _remember(self, training: TrainingSet, fitted: Array, anchors: Array) -> None:
        super()._remember(training, fitted, anchors)
        self.reference_.count_fragments(Batches(training.packed, fitted, 2048, torch.device("cpu")))
        if self.keep_reference:
            self.reference_.structures = as_smiles([training.records[i].sample for i in anchors])

    def _columns(
        self, records: Sequence[Record], packed: Any, usable: Array
    ) -> dict[str, pa.Array]:
        sizes = np.diff(packed.node_offsets) if packed else []
        smiles = pa.array(as_smiles([record.sample for record in records]), pa.string())
        return {"smiles": smiles, "n_nodes": size_column(len(records), usable, sizes)}

    def _explain(self, record: Record, packed: Any, encoding: Encoding, found: Explanation) -> None:
        scores = self._node_scores(encoding)
        explain_molecule(
            found,
            record.sample,
            scores,
            encoding,
            self.reference_,
            self.settings_["keep_salts"],
            self.training_["fitted"],
        )
