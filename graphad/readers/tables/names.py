"""What the name of a column, or the look of a cell, says that it holds."""

import re
from collections import Counter
from collections.abc import Iterable

from graphad.readers.records import INCHI_START
from graphad.support.text import plain_name

USUAL_NAMES = {
    "source": (
        "source",
        "src",
        "from",
        "sourceid",
        "srcid",
        "fromid",
        "sender",
        "node1",
        "startid",
        "fromnodeid",
        *("payer", "payerid", "payeraccount", "senderid", "senderaccount", "senderaccountid"),
        *("fromaccount", "sourceaccount", "originator", "nameorig", "debtor", "fromaddress"),
    ),
    "target": (
        *("target", "dst", "to", "targetid", "dstid", "toid"),
        *("dest", "destination", "receiver", "node2", "endid", "tonodeid"),
        *("payee", "payeeid", "payeeaccount", "receiverid", "receiveraccount", "receiveraccountid"),
        *("toaccount", "targetaccount", "destinationaccount", "beneficiary", "namedest"),
        *("creditor", "toaddress", "recipient", "recipientid"),
    ),
    "group": ("groupid", "group", "graphid", "graph"),
    "label_column": (
        "label",
        "class",
        "isanomaly",
        "anomaly",
        "outlier",
        "isoutlier",
        "isfraud",
        "groundtruth",
    ),
    "id_column": ("id",),
}
# A column of such a name is a label if it holds only truths. Otherwise it may be a measurement.
_FLAG_NAME = re.compile(
    r"(is)?(fraud(ulent)?|attack|anomal(y|ous)|abnormal|outlier|malicious|intrusion|defect(ive)?"
    r"|faulty?|laundering)(flag|label|indicator)?|is(normal|inlier|benign|legit(imate)?|genuine)"
)
_TRUTH = re.compile(r"[01]([.,]0+)?|true|false|yes|no|[tfyn]", re.IGNORECASE)
TIME_NAMES = (
    *("time", "timestamp", "datetime", "date", "ts", "t", "when", "createdat", "eventtime"),
    *("starttime", "unixtime", "epoch"),
)
MISSING_TEXTS = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "?", "<na>"})
_SMILES_LIKE = re.compile(
    r"(?:Cl|Br|[BCNOPSFIcnops*]|\[[^\]\s]+\])(?:Cl|Br|[BCNOPSFIbcnops*\d()=#$:/\\.%>+-]|\[[^\]\s]+\])*+"
)
_INDEX_NAME = re.compile(
    r"Unnamed: \d+(\.\d+)?|index|level_\d|__index_level_\d__|\.\.\.1|row\.?names?"
)


def looks_like_smiles(cell: str) -> bool:
    """Whether the text uses SMILES's symbols only. A broken SMILES does, and InChI counts."""
    return cell.startswith(INCHI_START) or bool(
        _SMILES_LIKE.fullmatch(cell.partition(" |")[0].strip())
    )


def names_smiles(cell: str) -> bool:
    """Whether a cell is the name of a SMILES column, rather than a sentence about one."""
    mentions = "smiles" in cell.casefold() or plain_name(cell) in ("smile", "smi")
    return mentions and len(cell.split()) < 4


def flags_anomalies(name: str, cells: Iterable[str]) -> bool:
    """Whether a column says which rows are anomalies, as ``fraud`` does with yes and no."""
    return bool(_FLAG_NAME.fullmatch(plain_name(name))) and all(map(_TRUTH.fullmatch, cells))


def is_index_name(name: str) -> bool:
    """What pandas and R call the column that they write a row's label in."""
    return bool(_INDEX_NAME.fullmatch(name))


def distinct_names(header: list[str]) -> list[str]:
    while len(header) > 1 and not header[-1].strip():
        header = header[:-1]
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header):
        name = " ".join(cell.split()).removeprefix("#").strip() or f"Unnamed: {position}"
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names
