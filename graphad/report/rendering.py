"""Templates and inline pictures, which every page is made with."""

import base64
import io
from collections.abc import Callable
from typing import Any

import jinja2
from matplotlib.figure import Figure


def data_address(content: str | bytes) -> str:
    """Encode SVG text or PNG bytes as a data URL for an ``img``, in which nothing can run."""
    media, raw = ("svg+xml", content.encode()) if isinstance(content, str) else ("png", content)
    return f"data:image/{media};base64,{base64.b64encode(raw).decode()}"


def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("graphad.report", "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"count": "{:,}".format, "address": data_address}
    environment.policies["json.dumps_kwargs"] = {}
    return environment.get_template(name)


def picture(draw: Callable[..., Any], *arguments: Any, width: float = 4.6) -> str:
    figure = Figure(figsize=(width, 3.1), layout="constrained")
    draw(figure.subplots(), *arguments)
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=160, metadata={"Software": None})
    return data_address(stream.getvalue())
