"""The names under which people and services act. They are compared in lower case."""

import re

from hookline.core.access import SERVER_OWNER
from hookline.definitions.signatures import is_email

# No colon, so that none passes for `deployment:<name>` or `session:<id>`.
_SERVICE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


def is_address(text: str) -> bool:
    # Beyond ASCII, different addresses share a lower case: the Kelvin sign's is `k`.
    return text.isascii() and is_email(text)


def is_owner(text: str) -> bool:
    return is_address(text) or (bool(_SERVICE.fullmatch(text)) and text.lower() != SERVER_OWNER)
