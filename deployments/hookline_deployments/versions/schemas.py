"""JSON Schemas of the YAML files, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from hookline.definitions.reading.strict import Strict
from hookline.definitions.workflow import Workflow
from hookline_deployments.cases.conversations import Conversation
from hookline_deployments.cases.samples import Sample
from hookline_deployments.config.config import Config
from hookline_deployments.routing.deployment import Deployment

FILES: dict[str, type[Strict]] = {
    "workflow": Workflow,
    "deployment": Deployment,
    "hookline": Config,
    "case": Conversation,
    "deployment-case": Sample,
}

_SCALARS = ("string", "integer", "number", "boolean")
_VAR = {
    "description": "A value that is declared under `vars` in hookline.yaml.",
    "type": "object",
    "properties": {"var": {"type": "string"}},
    "required": ["var"],
    "additionalProperties": False,
}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(name: str) -> JsonSchemaValue:
    schema = FILES[name].model_json_schema(schema_generator=_Generator)
    if name in ("deployment", "hookline"):
        schema = _allowing_vars(schema)
        schema["$defs"]["Var"] = _VAR
    if "required" not in schema:
        schema["type"] = ["object", "null"]  # A file of comments alone is valid.
    return {"$schema": _Generator.schema_dialect, **schema}


def _allowing_vars(node: Any) -> Any:
    if isinstance(node, list):
        return [_allowing_vars(item) for item in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") in _SCALARS:
        notes = {key: node.pop(key) for key in ("description", "default") if key in node}
        return {"anyOf": [node, {"$ref": "#/$defs/Var"}], **notes}
    # A tag that is a variable fits several members of a union, so `oneOf` would refuse it.
    return {
        "anyOf" if key == "oneOf" else key: _allowing_vars(value)
        for key, value in node.items()
        if key != "discriminator"
    }
