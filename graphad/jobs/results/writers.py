"""Write results as CSV, TSV, Parquet or SDF."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from graphad.errors import SettingError
from graphad.jobs.results.table import Scored
from graphad.kinds.molecule.sdf import sdf_record
from graphad.readers.source import Family
from graphad.readers.streams import data_suffix
from graphad.support.files import Location, replacing, standard_output
from graphad.support.spreadsheets import csv_lines

_SDF_SUFFIXES = (".sdf", ".sd")
_NOT_WRITTEN = {".xlsx", ".xls", ".json", ".zip", ".xz", ".zst"}
_ROW_GROUP = 65_536


def is_sdf(path: Location | None) -> bool:
    return path is not None and data_suffix(Path(path)) in _SDF_SUFFIXES


def check_format(output: Location | None, family: Family, also_not: Iterable[str] = ()) -> None:
    """Refuse a name whose format results of this family cannot be written in."""
    path = Path(output or "-")
    if is_sdf(path) and family != "molecules":
        raise SettingError(f"{path}: only molecules can be written as SDF")
    packed_parquet = data_suffix(path) == ".parquet" and path.suffix.lower() != ".parquet"
    if packed_parquet or {path.suffix.lower(), data_suffix(path)} & {*_NOT_WRITTEN, *also_not}:
        raise SettingError(
            f"{path}: results are written as .csv, .tsv or .sdf (also .gz or .bz2), or .parquet"
        )


def write_results(chunks: Iterable[Scored], output: Location, verbatim: bool) -> None:
    """Write in the format that the name implies. ``-`` is CSV on standard output."""
    if not is_sdf(output):
        write_tables((chunk.table for chunk in chunks), output, verbatim)
        return
    with replacing(output) as temporary, _text_file(temporary) as stream:
        _write_sdf(chunks, stream)


def write_tables(tables: Iterable[pa.Table], output: Location, verbatim: bool) -> None:
    """Write one or more tables with the same columns, as Parquet, TSV or else CSV."""
    suffix = data_suffix(Path(output))
    if str(output) == "-":
        with standard_output() as stream:
            _write_csv(tables, stream, ",", verbatim)
        return
    with replacing(output) as temporary:
        if suffix == ".parquet":
            _write_parquet(tables, temporary)
            return
        with _text_file(temporary) as stream:
            _write_csv(tables, stream, "\t" if suffix == ".tsv" else ",", verbatim)


@contextmanager
def _text_file(path: Path) -> Iterator[IO[str]]:
    with (
        path.open("wb") as raw,
        pa.output_stream(raw, {".gz": "gzip", ".bz2": "bz2"}.get(path.suffix.lower())) as packed,
        io.TextIOWrapper(packed, "utf-8", newline="") as text,
    ):
        yield text


def _text_rows(table: pa.Table) -> Iterator[tuple[str, ...]]:
    columns = (column.cast(pa.string()).fill_null("").to_pylist() for column in table.columns)
    return zip(*columns, strict=True)


def _write_csv(tables: Iterable[pa.Table], stream: IO[str], delimiter: str, verbatim: bool) -> None:
    for position, table in enumerate(tables):
        if not position:
            header = pa.table([[name] for name in table.column_names], table.column_names)
            stream.write(csv_lines(header, delimiter, verbatim))
        stream.write(csv_lines(table, delimiter, verbatim))
        stream.flush()


def _write_parquet(tables: Iterable[pa.Table], path: Path) -> None:
    stream = iter(tables)
    group = [next(stream)]
    with pyarrow.parquet.ParquetWriter(path, group[0].schema, compression="zstd") as writer:
        for table in stream:
            if sum(map(len, group)) >= _ROW_GROUP:
                writer.write_table(pa.concat_tables(group))
                group = []
            group.append(table)
        writer.write_table(pa.concat_tables(group))


def _write_sdf(chunks: Iterable[Scored], stream: IO[str]) -> None:
    for chunk in chunks:
        for molfile, cells in zip(chunk.molfiles.to_pylist(), _text_rows(chunk.table), strict=True):
            row = dict(zip(chunk.table.column_names, cells, strict=True))
            stream.write(sdf_record(molfile, row))
