"""Keep users' text from running as a formula when a spreadsheet opens a CSV file."""

import re

import pyarrow as pa
import pyarrow.compute as pc

# A plain signed number is no formula.
_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
_FORMULA = re.compile(rf"[\t\r]|\s*(?!{_NUMBER}\Z)[=+@-]")
# A spreadsheet that splits on semicolons alone ignores a quote in mid-line. The closing quote
# still spoils a formula at the end of a cell, but not one that the cell itself brings to an end.
_BREAK = r"[;\t\r\n]"
_INNER_FORMULA = re.compile(
    rf'(?<={_BREAK})(?= *(?!{_NUMBER}{_BREAK})[=+@-][^;\t\r\n"]*[;\t\r\n"])'
)


def guarded(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet could take for a formula."""
    text = _INNER_FORMULA.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) else text


def csv_lines(table: pa.Table, delimiter: str, verbatim: bool) -> str:
    """Spell a table's rows, quoting each cell that holds any spreadsheet's separator."""
    columns = [_csv_cells(column, delimiter, verbatim) for column in table.columns]
    return "\n".join([*pc.binary_join_element_wise(*columns, delimiter).to_pylist(), ""])


def _csv_cells(column: pa.ChunkedArray, delimiter: str, verbatim: bool) -> pa.ChunkedArray:
    cells = column.cast(pa.string()).fill_null("")
    if pa.types.is_primitive(column.type):
        return cells
    may_be_formula = pc.match_substring_regex(cells, rf"^[^!-~]|(^|{_BREAK} *)[=+@-]")
    if not verbatim and pc.any(may_be_formula).as_py():
        cells = pa.array(map(guarded, cells.to_pylist()), pa.string())
    needs_quotes = pc.match_substring_regex(cells, rf'["{delimiter}]|{_BREAK}|,\s*[=+@-]')
    if not pc.any(needs_quotes).as_py():
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, cells)
