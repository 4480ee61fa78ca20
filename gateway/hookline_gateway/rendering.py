"""Pages and mails. Whatever a template inserts into HTML is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from hookline.core import clock
from hookline.core.decisions import Choice

_LABELS = {"approve": "Approve", "reject": "Reject", "refine": "Ask for changes"}


def label(choice: Choice) -> str:
    return _LABELS.get(choice.type) or choice.title or choice.id.replace("-", " ").capitalize()


def one_line(text: str) -> str:
    """`text` fit for a mail header or a terminal: no line breaks, and no control codes."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


_TEMPLATES = Environment(
    loader=PackageLoader("hookline_gateway"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["label"] = label
_TEMPLATES.filters["moment"] = lambda at: f"{clock.to_datetime(at):%d %b %Y, %H:%M} UTC"
