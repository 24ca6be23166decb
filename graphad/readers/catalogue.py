"""Data sets by name, downloaded once to the user's cache."""

import os
import re
import sys
import zipfile
from pathlib import Path

import pandas as pd

from graphad.errors import InputError, listed
from graphad.readers.graphs.ogb import import_ogb
from graphad.support.files import replacing

_TU_ADDRESS = "https://www.chrsmrrs.com/graphkerneldatasets"
_NAME = re.compile(r"(tu|ogb):([A-Za-z0-9][\w.-]*)", re.IGNORECASE)


def is_catalogue_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not os.path.exists(name)


def _ogb_address(name: str) -> str:
    listing = Path(import_ogb("ogb").__file__).parent / "graphproppred" / "master.csv"
    catalogue = pd.read_csv(listing, index_col=0)
    if name not in catalogue:
        raise InputError(f"ogb:{name} is not in OGB's catalogue, which has {listed(catalogue, 20)}")
    return str(catalogue[name]["url"]).replace("http://", "https://")


def fetch(name: str) -> Path:
    """Return the zip file of ``tu:NAME`` or ``ogb:NAME``."""
    import pooch  # Slow to import, and needed for nothing else.

    collection, _, title = name.partition(":")
    collection = collection.lower()
    address = _ogb_address(title) if collection == "ogb" else f"{_TU_ADDRESS}/{title}.zip"
    if mirror := os.environ.get("GRAPHAD_MIRROR"):
        address = f"{mirror.rstrip('/')}/{collection}/{title}.zip"
    folder = Path(os.environ.get("GRAPHAD_CACHE") or pooch.os_cache("graphad")) / collection
    target = folder / f"{title}.zip"
    # A zip's directory is at its end, so one that was cut short is no zip.
    if zipfile.is_zipfile(target):
        return target
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(target) as temporary:
            download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=30)
            download(address, str(temporary), None)
            if not zipfile.is_zipfile(temporary):
                raise ValueError("what came back is not a zip file, or was cut short")
        return target
    except (OSError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = (
            "no connection" if isinstance(error, OSError) and hasattr(error, "request") else error
        )
        raise InputError(
            f"{name}: the download failed ({f'HTTP {status}' if status else cause}); check the "
            f"name, or fetch {address} yourself and save it as {target}"
        ) from None
