"""A pass stands for the server's own key for a day, so that a link need not carry the key."""

import hmac
import re

from hookline.core import clock

LIFETIME = clock.DAY

_SHAPE = re.compile(r"hlc_([0-9]{1,15})_[0-9a-f]{64}")


def issue(key: str) -> str:
    return _signed(key, clock.now() + LIFETIME)


def is_valid(key: str, token: str) -> bool:
    expires_at = int(found[1]) if (found := _SHAPE.fullmatch(token)) else 0
    return expires_at > clock.now() and hmac.compare_digest(token, _signed(key, expires_at))


def _signed(key: str, expires_at: int) -> str:
    signature = hmac.new(key.strip().encode(), f"console pass {expires_at}".encode(), "sha256")
    return f"hlc_{expires_at}_{signature.hexdigest()}"
