"""Respell a column of numbers a shape at a time, as a million amounts have only a few hundred.

A shape is a cell with most of its digits made 1: that of $4,507.25 is $1,111.21.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.support.arrays import Array, bytes_of, texts_of

_ZERO, _ONE, _THREE, _NINE = b"0139"
_DIGIT = re.compile("[0-9]")


def respelled_by_shape(cells: pa.Array, respell: Callable[[str], str | None]) -> pa.Array:
    """Apply ``respell`` to each of some filled cells.

    Of a digit's value it may ask only whether a run starts with 0, 2 or 3, as 007 and m2 do.
    Where it does not keep all of a shape's digits, it is given the cells themselves.
    """
    shapes = _shapes(cells).dictionary_encode()
    distinct = shapes.dictionary.to_pylist()
    templates = list(map(respell, distinct))
    is_kept = pa.array(map(_keeps_digits, distinct, templates), pa.bool_())
    templates = pc.if_else(is_kept, pa.array(templates, pa.string()), shapes.dictionary)
    (offsets, content), own = bytes_of(templates.take(shapes.indices)), bytes_of(cells)[1]
    content = content.copy()
    content[_is_digit(content)] = own[_is_digit(own)]
    is_left = pc.invert(is_kept).take(shapes.indices)
    left = cells.filter(is_left).dictionary_encode()
    singly = pa.array(map(respell, left.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(texts_of(offsets, content), is_left, singly.take(left.indices))


def _keeps_digits(shape: str, text: str | None) -> bool:
    return text is not None and _DIGIT.findall(text) == _DIGIT.findall(shape)


def _shapes(cells: pa.Array) -> pa.Array:
    offsets, content = bytes_of(cells)
    is_digit = _is_digit(content)
    follows_digit = np.roll(is_digit, 1)
    follows_digit[offsets[:-1]] = False
    is_masked = is_digit & (follows_digit | (content > _THREE))
    return texts_of(offsets, np.where(is_masked, _ONE, content))


def _is_digit(content: Array) -> Array:
    return (content >= _ZERO) & (content <= _NINE)
