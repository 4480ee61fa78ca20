"""The parts of the OpenAPI document that FastAPI cannot read off the routes."""

import json
import re
from typing import Any

from fastapi import FastAPI, Response

from hookline_gateway.api import views
from hookline_gateway.web import downloads, problems

DOWNLOAD: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The bytes", "content": {downloads.MEDIA_TYPE: {}}}},
}
"""The options of a route that answers with a file."""

_REFUSAL = {
    "description": "A problem document",
    "content": {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}
REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": _REFUSAL, "503": _REFUSAL}


class Problem(views.View):
    """As RFC 9457 has it. Some have further keys."""

    type: str
    title: str
    status: int
    detail: str
    """The cause."""


class DocumentedApi(FastAPI):
    def openapi(self) -> dict[str, Any]:
        # Generated clients name their types after these. pydantic would have `Page_Session_`.
        text = re.sub(r'\bPage[_\[](\w+)[_\]]"', r'\1Page"', json.dumps(super().openapi()))
        document: dict[str, Any] = json.loads(text)
        schemas = document["components"]["schemas"] | {"Problem": Problem.model_json_schema()}
        document["components"]["schemas"] = dict(sorted(schemas.items()))
        return document
