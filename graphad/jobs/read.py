"""From any input to records of one kind: as a stream, or by ``read`` as a ``Dataset``."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from graphad.dataset import Dataset
from graphad.errors import GraphadWarning, InputError, NoCasesError, SettingError
from graphad.kinds import KINDS
from graphad.kinds.base import Kind, kind_of
from graphad.kinds.network.parts import Part
from graphad.model.model import Model
from graphad.readers.blocks import blocks_of
from graphad.readers.opening import check_family, only_split, open_source
from graphad.readers.read_before import with_options
from graphad.readers.records import Record
from graphad.readers.source import ReadOptions, Source
from graphad.support.files import is_path


def open_records(data: Any, options: ReadOptions, kind: Kind | None = None) -> tuple[Kind, Source]:
    """Open any input as a stream of records, of this kind or else of their own."""
    if kind and options.part not in (None, kind.name):
        raise SettingError(
            f"the model is for {kind.plural}, so a record cannot be a {options.part}"
        )
    kind = kind or KINDS.get(options.part or "")
    options = replace(options, family=kind.family if kind else None)
    if kind and kind.is_part:
        options = replace(options, per=options.per or kind.name)
        if isinstance(data, tuple) and len(data) == 2 and _is_table(data[1]):
            data, options = data[0], replace(options, nodes=data[1])
    if isinstance(data, Dataset):
        own, source = KINDS[data.kind], data.source()
        kind = kind or own
        check_family(source, options.family)
        if own.is_part and own.name != kind.name:
            raise InputError(f"{data.name} holds {own.plural}, but the model expects {kind.plural}")
        source = with_options(source, options, is_cut=own.is_part)
    elif kind and isinstance(data, list) and data and isinstance(data[0], Record):
        source = Source("the input", kind.family, blocks_of(data), total=len(data))
        source.kind = kind.name if isinstance(data[0].sample, Part) else None
        if options.split:
            source = only_split(source, options.split)
    else:
        source = open_source(data, options)
        kind = kind or next(found for found in KINDS.values() if found.family == source.family)
    return kind, kind.records(source, options)


def _is_table(data: Any) -> bool:
    return is_path(data) or isinstance(data, pd.DataFrame)


def open_any_for(model: Model, data: Any, **options: Any) -> Source | None:
    """Do as ``open_for`` does, but warn and return None if a network has no case."""
    try:
        return open_for(model, data, **options)
    except NoCasesError as error:
        warnings.warn(str(error), GraphadWarning, stacklevel=3)
        return None


def open_for(model: Model, data: Any, **options: Any) -> Source:
    """Read an input as the model's training data was read, wherever ``options`` do not differ."""
    return open_records(
        data,
        ReadOptions(remembered=model.read_options, trained=model.adapter, **options),
        kind_of(model),
    )[1]


def read(
    data: Any,
    *,
    format: str | None = None,
    smiles_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    group: str | None = None,
    source: str | None = None,
    target: str | None = None,
    nodes: Any = None,
    per: str | None = None,
    window: Any = None,
    span: Any = None,
    time: str | None = None,
    weight: str | None = None,
    bipartite: bool = False,
    labels: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header_row: int | str | None = None,
    decimal: str | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    split: str | None = None,
    keep: Sequence[str] = (),
) -> Dataset:
    """Read any input that the command line takes, or a collection of Python objects.

    Parameters
    ----------
    data
        A file, a folder, ``tu:NAME``, ``ogb:NAME``, a DataFrame, an array or a list.
    format
        Overrides what the path and the header suggest.
    smiles_column, id_column, label_column
        The columns, or SDF fields, that hold these.
    group, source, target
        The columns of an edge table.
    nodes
        A table of node attributes, as a file or a DataFrame, to go with an edge table.
    per : {"node", "case"}
        Make one record of each node of a network, or of each connected group of surprising edges.
    span
        How close in time the edges of a case follow each other. By default ``3d``, or less if the
        edges cover under 30 days.
    window, time
        Make one record of each span of this length, such as ``1h``, by the times in this column.
        ``time`` may name two columns, as ``DATE,CLOCK``.
    weight
        The column that says how many events a row stands for.
    bipartite
        Sources and targets are different things, even where their ids coincide.
    labels
        A table of the ids and labels of nodes or windows.
    sheet
        The sheet of a workbook.
    encoding, delimiter, header_row
        Override what is found in a text file. ``header_row`` counts lines from 1, or is ``"none"``.
    time_format
        How times are written, such as ``%d/%m/%Y``, where the values leave it in doubt.
    time_zone
        The zone whose hours and days windows follow, such as ``Europe/Berlin``.
    decimal : {".", ","}
        The decimal mark, where the numbers leave it in doubt.
    split
        Read one of the input's own splits, such as ``train``.
    keep
        Input columns to carry into results; ``*`` stands for all.

    Examples
    --------
    >>> read(["CCO", "C1CC"]).errors
    {1: 'not valid SMILES: ring 1 is not closed'}
    """
    options: dict[str, Any] = dict(locals())
    return _read(options.pop("data"), ReadOptions(**options))


def _read(data: Any, options: ReadOptions) -> Dataset:
    """Read a data set. A split remembers the whole, so that all splits share their features."""
    # A split chooses among graphs before they are cut into nodes or windows.
    if not options.split or options.part:
        return Dataset.of(*open_records(data, options))
    whole = Dataset.of(*open_records(data, replace(options, split=None)))
    return Dataset.of(*open_records(whole, ReadOptions(split=options.split))).as_part_of(whole)
