"""Scored chunks on disk, so that a run can be resumed, and ranked without holding it in memory."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphad.errors import GraphadError
from graphad.jobs.results.table import Scored
from graphad.readers.streams import files_under, naming_read_errors

_PACKING = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)


class Spool:
    """An SQLite file of scored chunks. Each is one transaction, so none is left half written."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, input_index: int, chunk: Scored) -> None:
        layout = chunk.table.schema.serialize()
        contents = map(_serialised, (chunk.table, chunk.hidden))
        row = (input_index, len(chunk), layout, *contents)
        self._connection.execute("insert into chunks values (?, ?, ?, ?, ?)", row)

    def discard(self) -> None:
        """Forget the work so far, so that no file is left to resume from."""
        self._connection.execute("delete from chunks")

    def progress(self) -> dict[int, int]:
        """Return how many records of each input are done."""
        return dict(self._connection.execute("select input, sum(size) from chunks group by input"))

    def schema(self) -> pa.Schema:
        """Return the columns of all the chunks, which differ where inputs keep different ones."""
        rows = self._connection.execute("select layout from chunks group by 1 order by min(rowid)")
        return pa.unify_schemas([pa.ipc.read_schema(pa.py_buffer(layout)) for (layout,) in rows])

    def chunks(self) -> Iterator[tuple[int, Scored]]:
        rows = self._connection.execute("select input, content, hidden from chunks")
        for index, *contents in rows:
            tables = (pa.ipc.open_stream(content).read_all() for content in contents)
            yield index, Scored.of(*tables)


@contextmanager
def spooling(path: Path, run_key: dict[str, Any], resume: bool) -> Iterator[Spool]:
    """Open a spool, whose file is kept only if the block fails with work in it.

    To resume, ``run_key`` must match that of the run which left the file.
    """
    connection, worthless = None, False
    try:
        connection = sqlite3.connect(path, isolation_level=None, timeout=1)
        connection.executescript(
            "pragma locking_mode = exclusive; pragma journal_mode = wal; begin exclusive;"
            "create table if not exists run (identity);"
            "create table if not exists chunks (input, size, layout, content, hidden); commit;"
            "pragma synchronous = normal"
        )
        spool = Spool(connection)
        if spool.progress():
            _check_resumable(path, connection, run_key, resume)
        else:
            connection.execute(
                "replace into run (rowid, identity) values (1, ?)", [json.dumps(run_key)]
            )
        try:
            yield spool
        except BaseException:
            worthless = not spool.progress()
            raise
        worthless = True
    except sqlite3.Error as error:
        remedy = {
            "SQLITE_BUSY": "another run is writing the same output",
            "SQLITE_NOTADB": "remove it to start again",
            "SQLITE_CORRUPT": "remove it to start again",
        }.get(error.sqlite_errorname, "make room on the disk, then run again with --resume")
        raise GraphadError(f"{path}: {error}; {remedy}") from None
    finally:
        if connection:
            connection.close()
        if worthless:
            path.unlink()


def _check_resumable(
    path: Path, connection: sqlite3.Connection, run_key: dict[str, Any], resume: bool
) -> None:
    if not resume:
        raise GraphadError(
            f"{path} holds an unfinished run; add --resume, or remove it to start again"
        )
    earlier = json.loads(connection.execute("select identity from run").fetchone()[0])
    for name, value in json.loads(json.dumps(run_key)).items():
        if earlier.get(name) != value:
            raise GraphadError(f"cannot resume: the {name} changed; remove {path} to start again")


def content_digest(paths: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for path in (Path(name).expanduser() for name in paths):
        for file in files_under(path) if path.is_dir() else filter(Path.is_file, [path]):
            with naming_read_errors(file), file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
            digest.update(os.fsencode(file.relative_to(path)))
    return digest.hexdigest()


def _serialised(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_PACKING) as writer:
        writer.write_table(table)
    return sink.getvalue()
