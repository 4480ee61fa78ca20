"""Pages and mails. Whatever a template inserts into HTML is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from hookline_gateway.decisions.wording import (
    call_as_text,
    in_order,
    label,
    moment,
    outcome_in_words,
    standing_in_words,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


_TEMPLATES = Environment(
    loader=PackageLoader("hookline_gateway"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    finalize=in_order,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    each.__name__: each
    for each in (label, moment, outcome_in_words, standing_in_words, call_as_text)
}
