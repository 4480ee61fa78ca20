"""What is kept of a request that failed verification: no body, and no header that may be secret."""

import re
from itertools import islice

from starlette.requests import Request

from hookline.core import clock
from hookline.core.errors import Unauthorized
from hookline.core.texts import clean_text, excerpt
from hookline.store.deliveries.refusals import Sample
from hookline_gateway.gateway import Gateway

MAX_HEADER_NAMES = 40


def note_refusal(
    gateway: Gateway, environment: str, deployment: str, refusal: Unauthorized, http: Request
) -> None:
    length, agent = http.headers.get("content-length", ""), http.headers.get("user-agent")
    names = islice(dict.fromkeys(http.headers.keys()), MAX_HEADER_NAMES)
    sample = Sample(
        clock.now(),
        _brief(http.client.host, 64) if http.client else None,
        agent and _brief(agent, 200),
        int(length) if re.fullmatch(r"[0-9]{1,15}", length) else None,
        sorted(_brief(name, 64) for name in names),
    )
    gateway.store.refusals.note(environment, deployment, _brief(str(refusal), 300), sample)


def _brief(text: str, length: int) -> str:
    return clean_text(excerpt(text, length))
