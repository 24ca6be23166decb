"""All that only older model files need. Nothing but ``loading`` imports from here.

``upgrade_file`` rewrites what it can as a file is read. The rest is code that old models keep
running on, which ``narrow_engine`` and ``upgrade_model`` put in place.
"""

from dataclasses import replace
from typing import Any

from graphad.evidence.likeness import Likeness
from graphad.kinds import KINDS
from graphad.kinds.base import Kind
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.model.adapter import Adapter, Tensors
from graphad.model.file.migrations.content_hashes import with_content_hashes
from graphad.model.file.migrations.ego import EgoKind
from graphad.model.file.migrations.heads import old_head
from graphad.model.file.migrations.molecules import FirstStandard
from graphad.model.file.migrations.networks import old_network
from graphad.model.file.migrations.verdicts import UncheckedLikeness
from graphad.model.file.migrations.windows import OldWindowKind
from graphad.model.model import Model
from graphad.model.recipe import Blueprint
from graphad.nn.network import Network
from graphad.nn.scoring import Head


def kind_in(header: dict[str, Any]) -> Kind:
    """Return the kind that reads and packs records as this file's model needs them."""
    if header["kind"] == "window" and "is_utc" in header["schema"]:
        return OldWindowKind()
    return EgoKind() if "ego_radius" in header["read_options"] else KINDS[header["kind"]]


def is_narrow_engine(blueprint: Blueprint) -> bool:
    """Say whether a model is from before the projection kept every direction."""
    return "whitening" not in blueprint


def narrow_engine(header: dict[str, Any], arrays: Tensors, given: object) -> tuple[Network, Head]:
    """Build the unfitted network and head of a model for which ``is_narrow_engine`` holds."""
    blueprint, typical_node = header["blueprint"], arrays.get("overview/typical_node")
    return old_network(blueprint, given), old_head(blueprint, header["kind"], typical_node)


def upgrade_model(model: Model[Any], header: dict[str, Any]) -> Model:
    """Make a rebuilt model standardise and identify records as its file says."""
    adapter: Adapter[Any] = model.adapter
    if isinstance(adapter, MoleculeAdapter) and header["schema"].get("rules", 1) == 1:
        adapter = replace(adapter, standard=FirstStandard(**vars(adapter.standard)))
        model = replace(model, adapter=adapter)
    return with_content_hashes(model) if header["format_version"] < 3 else model


def likeness_for(arrays: Tensors) -> Likeness:
    """Build the unfitted module that these saved arrays belong to."""
    return UncheckedLikeness() if "handicap" in arrays else Likeness()
