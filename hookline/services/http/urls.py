"""Guards match a URL as it is written, so one that a server could read otherwise is refused."""

import re
from urllib.parse import unquote

from hookline.core.actions import ActionFailed

MAX_LENGTH = 16_000

_ABSOLUTE = re.compile(r"https?://(?P<authority>[^/?]+)(?P<rest>.*)")
_HAS_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:/")
_ENCODED_LETTER = re.compile(r"%(3[0-9]|[46][1-9a-f]|[57][0-9a]|2d|5f)", re.IGNORECASE)
_MAX_DECODINGS = 4


def resolve(url: str, base: str | None) -> str:
    """The URL to request. With a connection's `base`, `url` is appended to it."""
    if len(url) > MAX_LENGTH:
        raise ActionFailed(f"the url is longer than {MAX_LENGTH:,} characters")
    if not url.isprintable() or url != url.strip() or "\\" in url:
        raise ActionFailed("the url holds a backslash, a control character or an outer space")
    if "#" in url:
        raise ActionFailed("the url holds a #. Remove the fragment, or write %23.")
    if base is None:
        _check_path(_after_authority(url))
        return url
    if url.startswith("//") or _HAS_SCHEME.match(url):
        raise ActionFailed("through a connection the url is relative. Write one like /orders/7.")
    _check_path(url)
    return base + url if url[:1] in ("", "?") else f"{base.rstrip('/')}/{url.removeprefix('/')}"


def climbs(path: str) -> bool:
    """Whether some server would find a dot segment or a backslash in `path`."""
    # Each proxy on the way may decode once more.
    for _ in range(_MAX_DECODINGS):
        path, before = unquote(path), path
        if path == before:
            # Servlet containers drop what follows a semicolon, and C what follows a NUL.
            names = (re.split("[;\0?#]", segment)[0].strip() for segment in path.split("/"))
            return "\\" in path or any(name in (".", "..") for name in names)
    return True


def _after_authority(url: str) -> str:
    if not (match := _ABSOLUTE.fullmatch(url)):
        raise ActionFailed("without a connection, the url must start with https:// or http://")
    if "@" in match["authority"] or "%" in match["authority"]:
        raise ActionFailed("the url's host holds an @ or a %. Credentials belong in a connection.")
    # `https://*.example.com/**` would match `https://elsewhere?.example.com/`.
    if match["rest"].startswith("?"):
        raise ActionFailed("the url has no path. Write a / before the ?.")
    return match["rest"]


def _check_path(target: str) -> None:
    path = target.partition("?")[0]
    if climbs(path):
        raise ActionFailed("the url's path holds a . or .. segment, or a backslash. Remove it.")
    if encoded := _ENCODED_LETTER.search(path):
        raise ActionFailed(f"the url's path holds {encoded[0]}. Write {unquote(encoded[0])}.")
