"""One explained record, ready for the page."""

import base64
from dataclasses import dataclass
from typing import Any

from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration
from graphad.spreadsheets import guarded


def data_address(content: str | bytes) -> str:
    """SVG text or PNG bytes for an ``img`` element, in which nothing can run."""
    media, raw = ("svg+xml", content.encode()) if isinstance(content, str) else ("png", content)
    return f"data:image/{media};base64,{base64.b64encode(raw).decode()}"


@dataclass
class Card:
    row: int
    explanation: Explanation
    shown: Illustration

    def exported(self, series_noun: str) -> dict[str, Any]:
        found = self.explanation
        texts = self.shown.notation | ({series_noun: self.shown.series} if series_noun else {})
        texts |= {"causes": "; ".join(found.causes), "context": "; ".join(found.context)}
        return {
            "row": self.row,
            "id": guarded(found.id),
            "anomaly_score": found.anomaly_score,
            "p_value": found.p_value,
            "is_anomaly": bool(found.is_anomaly),
        } | {name: guarded(text) for name, text in texts.items()}
