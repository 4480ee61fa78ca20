"""Finds the tools and hook kinds that are installed beside Hookline."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from hookline.core.errors import Invalid
from hookline.definitions.governance import tool_names
from hookline.plugins import Context, _Declaration

GROUP = "hookline.plugins"
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""What every model provider accepts."""

_OWN_PREFIXES = ("archmax_", "rest__", "files__", "sessions__", "channels__")
_HOOK_KEYS = ("script", "rubric", "max_iterations")


class BadPlugin(Invalid):
    """The operator must mend or uninstall it."""


@dataclass(frozen=True)
class Plugin:
    """A tool or a hook kind."""

    declared: _Declaration
    function: Callable[..., Any]
    description: str
    contexts: list[str]
    """The parameters that take the Context."""


@dataclass(frozen=True)
class PluginTool(Plugin):
    arguments: type[BaseModel]
    """Each field's alias is a parameter's name."""
    parameters: dict[str, Any]


@dataclass
class Plugins:
    tools: dict[str, PluginTool] = field(default_factory=dict)
    hooks: dict[str, Plugin] = field(default_factory=dict)


def is_reserved(name: str) -> bool:
    return name in (*tool_names.BUILT_IN, *tool_names.ALWAYS_BLOCKED) or name.startswith(
        _OWN_PREFIXES
    )


@cache
def load_plugins() -> Plugins:
    """Imports every plugin, once. Raises BadPlugin."""
    plugins = Plugins()
    for entry in entry_points(group=GROUP):
        try:
            if not (functions := list(_declared_in(entry.load()))):
                raise BadPlugin("it holds no function marked with @tool() or @hook()")
            for function in functions:
                _add(plugins, function, vars(function)["__hookline__"])
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, BadPlugin) else f"{type(error).__name__}: {error}"
            package = entry.dist.name if entry.dist else entry.module
            raise BadPlugin(
                f"the plugin {entry.name!r} ({entry.value}) cannot be loaded: {cause}. "
                f"Mend it, or uninstall {package}."
            ) from None
    return plugins


def _declared_in(loaded: object) -> Iterator[Callable[..., Any]]:
    for each in vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]:
        if declared := inspect.getattr_static(each, "__hookline__", None):
            if not inspect.isfunction(each):
                raise BadPlugin(f"{declared.name} must be a function, not a {type(each).__name__}")
            yield each


def _takes_context(hint: object) -> bool:
    """Also `Context | None`, since a model must never be able to say who is calling."""
    is_wrapped = get_origin(hint) in (Annotated, Union, UnionType)
    return any(map(_takes_context, get_args(hint))) if is_wrapped else hint is Context


def _add(plugins: Plugins, function: Callable[..., Any], declared: _Declaration) -> None:
    name, is_tool = declared.name, declared.kind == "tool"
    if earlier := (plugins.tools if is_tool else plugins.hooks).get(name):
        if earlier.function is function:
            return
        raise BadPlugin(f"{earlier.function.__module__} has a {declared.kind} {name!r} too")
    if not TOOL_NAME.fullmatch(name):
        raise BadPlugin(f"the name {name!r} must be up to 64 letters, digits, - and _")
    if is_reserved(name) or (not is_tool and name in _HOOK_KEYS):
        raise BadPlugin(f"the name {name!r} is Hookline's own")
    if not 0 < declared.timeout <= 3600:
        raise BadPlugin(f"the timeout of {name} must be above 0 and at most 3600 seconds")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise BadPlugin(f"{name} must return its result, not yield it")
    description = inspect.getdoc(function) or ""
    hints = get_type_hints(function, include_extras=True)
    signature = inspect.signature(function)
    contexts = [each for each in signature.parameters if _takes_context(hints.get(each))]
    if is_tool:
        if not description:
            raise BadPlugin(f"{name} needs a docstring, which tells a model what it does")
        given = [each for each in signature.parameters.values() if each.name not in contexts]
        model = _arguments(name, given, hints)
        schema = model.model_json_schema()
        plugins.tools[name] = PluginTool(declared, function, description, contexts, model, schema)
        return
    try:
        signature.bind("text", "input", **dict.fromkeys(contexts))
    except TypeError:
        raise BadPlugin(f"the hook kind {name} must take (text, input)") from None
    plugins.hooks[name] = Plugin(declared, function, description, contexts)


def _arguments(tool: str, given: list[inspect.Parameter], hints: dict[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for each in given:
        by_name = each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        if not by_name or each.name not in hints:
            raise BadPlugin(f"the parameter {each.name!r} of {tool} needs a type, and no * or /")
        # By alias, since a model's fields cannot have names like `json` or `copy`.
        default = ... if each.default is each.empty else each.default
        fields[f"field_{each.name}"] = Annotated[hints[each.name], Field(alias=each.name)], default
    return create_model(tool, __config__=ConfigDict(extra="forbid"), **fields)
