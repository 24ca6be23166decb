"""Split a mol2 file into its molecules, each of which RDKit reads."""

from collections.abc import Iterator

from graphad.errors import InputError
from graphad.readers.blocks import blocks_of
from graphad.readers.records import MOL2_START, Mol2Block, Record
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import InputFile

_MOST_CHARACTERS = 1_000_000


def read_mol2(file: InputFile, options: ReadOptions) -> Source:
    if any((options.id_column, options.label_column, options.keep)):
        raise InputError(f"{file.name}: a mol2 file has no columns to name or keep")

    def records() -> Iterator[Record]:
        for position, text in enumerate(file.whole_text().split(MOL2_START)[1:], 1):
            name = "".join(text[:200].splitlines()[1:2]).strip(" \t*") or str(position)
            if len(text) > _MOST_CHARACTERS:
                yield Record(
                    name, error=f"the record is past the limit of {_MOST_CHARACTERS:,} characters"
                )
            else:
                # RDKit takes a last line with no line break for a file cut short.
                yield Record(name, Mol2Block(f"{MOL2_START}{text}\n"))

    return Source(file.name, "molecules", blocks_of(records()))
