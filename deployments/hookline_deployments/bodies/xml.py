"""XML as a mapping: `@name` is an attribute, `#text` the text beside it, and repeats a list."""

from typing import Any
from xml.parsers import expat

import xmltodict

from hookline.core.errors import Unreadable
from hookline.core.values import MAX_DEPTH

MAX_XML_DEPTH = MAX_DEPTH // 2  # Each level may become a list as well as a mapping.
MAX_ELEMENTS = 500_000


def read_xml(document: str | bytes) -> Any:
    """Bytes are in the encoding that they declare."""
    try:
        _check(document)
        return xmltodict.parse(document)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise Unreadable(f"the XML is malformed: {str(error)[:200]}") from None


def _check(document: str | bytes) -> None:
    """A first pass that builds nothing, since xmltodict has no limits and takes a DTD."""
    depth = count = 0

    def enter(*_: object) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        if depth > MAX_XML_DEPTH:
            raise Unreadable(f"the XML is nested more than {MAX_XML_DEPTH} levels deep")
        if count > MAX_ELEMENTS:
            raise Unreadable(f"the XML has more than {MAX_ELEMENTS:,} elements")

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse(*_: object) -> None:
        raise Unreadable("the XML has a DOCTYPE, which could declare entities. Leave it out.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.StartDoctypeDeclHandler = refuse
    parser.Parse(document, True)
