"""Rewrite the JSON and the arrays of an older file as today's would be."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from graphad.model.adapter import Tensors
from graphad.model.file.archive import group_of
from graphad.model.file.migrations.backbones import published_weights
from graphad.model.memory.library import text_arrays
from graphad.model.recipe import Terms

Header = dict[str, Any]
_ARRAY_NAMES = {
    r"^network/head\.": "head/",
    r"evidence\.(anchors|examples)$": "evidence.reference",
    r"^roster/examples$": "index/reference",
    r"^roster/": "index/",
    r"^reference/": "overview/",
    r"^typical/": "reference_sample/",
    r"/identities$": "/content_hashes",
}
_TERM_TYPES = {"spheres": "knn", "reading": "measure", "node_reading": "node_measure"}
_TERM_OPTIONS = dict.fromkeys(("max_anchors", "max_examples", "most_examples"), "max_reference")


def upgrade_file(header: Header, arrays: Tensors) -> tuple[Header, Tensors]:
    """Return a file's header and arrays under today's names, with every part that it lacked."""
    if header["kind"] == "window" and header["schema"].get("is_utc"):
        # These models cut their windows in UTC, and took any small number for seconds.
        options = header.get("read_options") or header["reading"]
        options |= {"time_zone": "UTC"} | (
            {"time_format": "%s"} if header["schema"]["end"] < 1e8 else {}
        )
    if "overview" in header:
        return header, arrays
    header = {"identifies_by_features": False, "extrapolates": False, "normal_label": None} | header
    header["read_options"] = header["told" if header["format_version"] == 1 else "reading"]
    header["overview"] = header.pop("reference")
    header["training"].pop("anchors", None)
    if header["kind"] == "molecule":
        # Tautomers were kept as drawn before there was a setting for them.
        header |= {
            name: {"tautomers": "keep"} | header[name] for name in ("settings", "parameters")
        }
    arrays = {_renamed(name): array for name, array in arrays.items()}
    _upgrade_terms(header["blueprint"]["head"].get("terms", {}), arrays)
    _move_sphere(header["blueprint"]["head"]["type"], arrays)
    _move_structures(header["overview"], arrays)
    backbone = header["schema"].get("backbone")
    if backbone and "pooling" not in backbone["preparation"]:
        backbone["preparation"]["pooling"] = "first token"
        weights = published_weights(backbone["config"], group_of(arrays, "adapter"))
        arrays = {name: array for name, array in arrays.items() if not name.startswith("adapter/")}
        arrays |= {f"adapter/{name}": array for name, array in weights.items()}
    return header, arrays


def _renamed(name: str) -> str:
    for old, new in _ARRAY_NAMES.items():
        name = re.sub(old, new, name)
    return name


def _upgrade_terms(terms: Terms, arrays: Tensors) -> None:
    for name, term in terms.items():
        terms[name] = {_TERM_OPTIONS.get(option, option): value for option, value in term.items()}
        terms[name]["type"] = _TERM_TYPES.get(term["type"], term["type"])
        if term["type"] == "node_spheres":
            owners = f"head/terms.{name}.evidence.sole_owners"
            arrays.setdefault(owners, torch.zeros(0, dtype=torch.int64))


def _move_sphere(method: str, arrays: Tensors) -> None:
    """Move the centre and radii of the paper's heads, which had two even if they used one."""
    if "head/centre" in arrays:
        radii = arrays.pop("head/radii")
        arrays["head/sphere.center"] = arrays.pop("head/centre")
        arrays["head/sphere.radii"] = radii[1:] if method == "dohsc" else radii


def _move_structures(overview: Header, arrays: Tensors) -> None:
    """Make a library of the reference set, which is all that a model of format 1 kept."""
    structures = overview.pop("structures")
    if structures and "library/rows" not in arrays:
        library = {
            "rows": np.arange(len(structures)),
            "content_hashes": np.zeros(len(structures), np.int64),
            "is_partial": np.array(True),
            **text_arrays("ids", pa.array(overview["ids"], pa.string())),
            **text_arrays("structures", pa.array(structures, pa.string())),
        }
        arrays |= {f"library/{name}": torch.tensor(array) for name, array in library.items()}
