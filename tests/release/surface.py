"""All that users write against, or that a release stores, as JSON documents."""

import inspect
import json
from typing import get_args

import msgspec
from prometheus_client.metrics import MetricWrapperBase

from docs.reference.commands_page import commands
from hookline import plugins
from hookline.core.actions import Action, Exchange
from hookline.core.decisions import Question
from hookline.core.deliveries import Delivery
from hookline.core.events import Event
from hookline.core.inbox import Item
from hookline.core.letters import Message
from hookline.core.snapshots import Snapshot
from hookline.definitions.agents import Agent, Competency
from hookline.definitions.pipelines import Pipeline
from hookline.services.pii.policy import PolicyFile
from hookline.telemetry import metrics
from hookline_deployments.packages.lock import Lock
from hookline_deployments.packages.manifest import Manifest
from hookline_deployments.packages.registry import Index
from hookline_deployments.versions.schemas import FILES, json_schema
from hookline_gateway.api.app import describe_api
from hookline_gateway.mcp.tools import TOOLS
from hookline_runtime import pipeline
from hookline_runtime.machine.progress import Progress
from hookline_runtime.machine.tools.built_in import own_tools
from hookline_runtime.performing.journal import Entry
from hookline_runtime.script import program as script
from tests.docs.names import SETTINGS, known_variables, served_routes

OTHER_FILES = {
    "pipeline": Pipeline,
    "agent": Agent,
    "competency": Competency,
    "pii-policy": PolicyFile,
    "manifest": Manifest,
    "lock": Lock,
    "registry-index": Index,
}
RECORDS = {
    "snapshot": Snapshot,
    "event": Event,
    "inbox": Item,
    "outbox": Message,
    "journal": Entry,
    "question": Question,
    "exchange": Exchange,
    "delivery": Delivery,
    "action": Action,
    "program": Progress | pipeline.PipelineProgress | script.ScriptProgress,
}


def surface():
    """By the name of its file, less `.json`. All but `openapi` are JSON Schemas."""
    documents = {kind: json_schema(kind) for kind in FILES}
    documents |= {kind: model.model_json_schema() for kind, model in OTHER_FILES.items()}
    documents |= {
        "openapi": describe_api().openapi(),
        "commands": _object({name: _arguments(command) for name, command in commands()}),
        "settings": _settings(),
        "plugins": _object({name: _call(getattr(plugins, name)) for name in plugins.__all__}),
        "routes": _object({path: {"enum": sorted(each)} for path, each in served_routes().items()}),
        "tools": _tools({tool.name: tool.parameters for tool in own_tools({})}),
        "mcp-tools": _tools({name: tool.model_json_schema() for name, tool in TOOLS.items()}),
        "metrics": _object({name: _object(labels) for name, labels in _metrics()}),
        "records": _records(),
    }
    return json.loads(json.dumps(documents, default=str))


def _object(properties, required=()):
    return {"type": "object", "properties": properties, "required": list(required)}


def _arguments(command):
    properties, required, place = {}, [], 0
    for each in command.params:
        is_option = each.param_type_name == "option"
        place += not is_option
        names = [*each.opts, *filter(None, [each.envvar])] if is_option else [f"argument {place}"]
        shape = {"type": "boolean" if getattr(each, "is_flag", False) else "string"}
        shape |= {"default": each.default} if each.default is not None else {}
        words = [
            word for word in get_args(each.type_descriptor.annotation) if isinstance(word, str)
        ]
        properties |= dict.fromkeys(names, shape | ({"enum": words} if words else {}))
        required += names[:1] if each.required else []
    return _object(properties, required)


def _settings():
    return _object(
        {name: {} for name in sorted(known_variables())}
        | {
            prefix + name.upper(): {} if field.is_required() else {"default": field.default}
            for prefix, models in SETTINGS.items()
            for model in models
            for name, field in model.model_fields.items()
        }
    )


def _call(function):
    if inspect.isclass(function) and issubclass(function, Exception):
        return {}
    properties, required = {}, []
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        name = each.name if each.kind is each.KEYWORD_ONLY else f"{each.name} (place {place})"
        properties[name] = {} if each.default is each.empty else {"default": each.default}
        required += [name] if each.default is each.empty else []
    return _object(properties, required)


def _metrics():
    for each in vars(metrics).values():
        if isinstance(each, MetricWrapperBase):
            yield each._name, {label: {} for label in each._labelnames}


def _tools(schemas):
    shared = {
        name: each for tool in schemas.values() for name, each in tool.get("$defs", {}).items()
    }
    return _object(schemas) | {"$defs": shared}


def _records():
    schemas, definitions = msgspec.json.schema_components(RECORDS.values())
    return _object(dict(zip(RECORDS, schemas, strict=True))) | {"$defs": definitions}
