"""The URL of another server, as it is written in an environment's files."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from hookline.definitions.signatures import is_url
from hookline.services.http.urls import climbs


def url_fault(url: str) -> str | None:
    """It never shows the URL, which may hold a password."""
    if not is_url(url) or "#" in url or climbs(urlsplit(url).path):
        return "expected an http or https URL, with no fragment or dot segment"
    if "@" in urlsplit(url).netloc:
        return "a secret is never written out. Write the URL with no user or password."
    return None


def _url(url: str) -> str:
    if fault := url_fault(url):
        raise ValueError(fault)
    return url


def _without_query(url: str) -> str:
    if "?" in url:
        raise ValueError("a base URL has no query, since paths are appended to it")
    return url


Url = Annotated[str, AfterValidator(_url)]
BaseUrl = Annotated[Url, AfterValidator(_without_query)]
