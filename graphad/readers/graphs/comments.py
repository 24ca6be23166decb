"""Tell a comment from a line whose first node is named like one, such as the tag ``#python``."""

import re
from collections.abc import Sequence

_SEPARATORS = re.compile(r"[\s,;]+")
_MAY_BE_NODE = re.compile(r"[#%]\w[^\s,;:=]*(?:[\s,;]|$)")


def comment_lines(lines: Sequence[str], marks: str) -> set[int]:
    """The positions of the comments among stripped lines. Each starts with one of ``marks``."""
    marked = {at for at, line in enumerate(lines) if line and line[0] in marks}
    doubtful = {at for at in marked if _MAY_BE_NODE.match(lines[at])}
    # NetworkX writes the command that made a file above its date.
    if len(lines) > 1 and lines[1].startswith("# GMT "):
        doubtful.discard(0)
    if not doubtful:
        return marked
    words = {at: _SEPARATORS.split(line) for at, line in enumerate(lines) if line}
    plain = [at for at in words if at not in marked]
    nodes = {word for at in plain for word in words[at]}
    targets = {word for at in (*plain, *doubtful) for word in words[at][1:]}
    widths = {len(words[at]) for at in plain}
    is_numbered = bool(plain) and all(words[at][0].isdigit() for at in plain)

    def is_data(at: int) -> bool:
        first, *others = words[at]
        if first in targets or not plain:
            return True
        # An edge that was commented out starts with a node that is there without the mark.
        if is_numbered or first[1:] in nodes:
            return False
        if others and (others[0] in nodes or others[0][:1] == first[0]):
            return True
        return at > plain[0] and len(words[at]) in widths

    return marked - {at for at in doubtful if is_data(at)}
