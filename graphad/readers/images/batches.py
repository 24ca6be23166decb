"""Images in IDX and CIFAR-10 files."""

import math
import re
import struct
from pathlib import Path

import numpy as np

from graphad.errors import InputError
from graphad.readers.arrays import Part
from graphad.readers.streams import InputFile
from graphad.support.arrays import Array

IDX_IMAGES = re.compile(r".*images[-.]idx3-ubyte(\.gz)?")
CIFAR_BATCH = re.compile(r"(data_batch_\d|test_batch)\.bin")
_CIFAR_BYTES = 1 + 3 * 32 * 32


def _idx_array(file: InputFile) -> Array:
    content = file.content()
    axes = content[3] if len(content) > 3 and content[:3] == b"\0\0\x08" else 0
    start = 4 + 4 * axes
    shape = struct.unpack(f">{axes}I", content[4:start]) if len(content) >= start else ()
    if not shape or math.prod(shape) != len(content) - start:
        raise InputError(f"{file.name}: not an IDX file of bytes, or cut short")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def idx_part(file: InputFile) -> Part:
    name = file.path.name
    labels = file.path.with_name(re.sub(r"images([-.])idx3", r"labels\1idx1", name))
    has_labels = labels.name != name and labels.is_file()
    split = "train" if "train" in name else "test"
    return split, _idx_array(file), _idx_array(InputFile(labels)) if has_labels else None


def cifar_part(file: InputFile) -> Part:
    content = file.content()
    if len(content) % _CIFAR_BYTES:
        raise InputError(f"{file.name}: not a CIFAR-10 binary file of {_CIFAR_BYTES}-byte records")
    rows = np.frombuffer(content, np.uint8).reshape(-1, _CIFAR_BYTES)
    images = rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return "test" if "test" in file.path.name else "train", images, rows[:, 0]


def is_batch_file(path: Path) -> bool:
    return bool(
        IDX_IMAGES.fullmatch(path.name.replace("labels-idx1", "images-idx3"))
        or CIFAR_BATCH.fullmatch(path.name)
    )


def batch_files(files: list[Path]) -> list[Part]:
    """The IDX or CIFAR-10 files among a folder's, training images first."""
    parts = [idx_part(InputFile(path)) for path in files if IDX_IMAGES.fullmatch(path.name)]
    parts += [cifar_part(InputFile(path)) for path in files if CIFAR_BATCH.fullmatch(path.name)]
    return sorted(parts, key=lambda part: part[0] != "train")
