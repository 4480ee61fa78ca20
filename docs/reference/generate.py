"""Writes this folder's pages and `schemas/` from the code. Run it with `make reference`."""

import json
from pathlib import Path

from docs.reference.api_page import api_page
from docs.reference.commands_page import commands_page
from docs.reference.file_pages import TITLES, file_page
from hookline_deployments.versions.schemas import FILES, json_schema
from hookline_gateway.api.app import describe_api

ROOT = Path(__file__).parent.parent.parent
NOTE = "<!-- Generated from the code by `make reference`. -->\n"


def generated() -> dict[str, str]:
    """Each file's text, by its path in the project."""
    openapi = describe_api().openapi()
    pages = {kind: file_page(kind) for kind in TITLES}
    pages |= {"commands": commands_page(), "api": api_page(openapi)}
    documents = {f"{kind}.schema": json_schema(kind) for kind in FILES} | {"openapi": openapi}
    return {f"docs/reference/{name}.md": NOTE + text for name, text in pages.items()} | {
        f"schemas/{name}.json": json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        for name, document in documents.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).write_text(text)
