"""Each check takes a page, and yields what it names that the product does not have."""

import os
import re
from fnmatch import fnmatchcase
from functools import cache
from unittest.mock import Mock

import typer
from starlette.routing import Route

from hookline.services.oidc import OidcSettings
from hookline.store.kafka.settings import KafkaSettings
from hookline.store.store import StoreSettings
from hookline.telemetry.logs import LogSettings
from hookline_cli.main import app
from hookline_cli.serving.probes import probe_routes
from hookline_gateway.api.app import describe_api
from hookline_gateway.app import create_app
from hookline_gateway.gateway import GatewaySettings
from tests.docs.pages import ROOT, SHELLS, blocks, inline_code, shell_lines, simple_commands

_API = "/api/v1/{env}"
SETTINGS = {
    "HOOKLINE_": (GatewaySettings, LogSettings, StoreSettings),
    "HOOKLINE_OIDC_": (OidcSettings,),
    "HOOKLINE_KAFKA_": (KafkaSettings,),
    "HOOKLINE_SOURCE_KAFKA_": (KafkaSettings,),
}
_NAMED_BY_USERS = ("HOOKLINE_SECRET_", "HOOKLINE_HARNESS_COMMAND_")
_PRODUCT = ("cli/", "deployments/", "gateway/", "hookline/", "runtime/")


def _calls(program, page):
    """Each one's arguments, and whether it is there to be run rather than only mentioned."""
    synopses = [text for language, text in blocks(page) if not language]
    for mention in (*inline_code(page), *"".join(synopses).splitlines()):
        if re.match(rf"(\w+=\S* )*{program} ", mention):
            plain = re.sub(r"[\[\]]", "", re.sub(r"<[\w-]+>", "X", mention))
            choice = re.search(r"[\w-]+(\|[\w-]+)+", plain)
            for each in choice[0].split("|") if choice else [None]:
                line = plain.replace(choice[0], each) if choice else plain
                yield from ((words, False) for words in _arguments(program, line))
    for block in blocks(page):
        for line in shell_lines(block.text) if block.language in SHELLS else ():
            yield from ((words, True) for words in _arguments(program, line))


def _arguments(program, line):
    for words in simple_commands(re.sub(r"docker compose exec \S+", "", line)):
        if words and words[0].rpartition("/")[2] == program:
            yield words[1:]


@cache
def _tree():
    return typer.main.get_command(app)


def commands(page):
    for words, is_whole in _calls("hookline", page):
        if fault := _misuse(_tree(), words, is_whole):
            yield f"hookline {' '.join(words)}: {fault}"


def _misuse(command, words, is_whole):
    below = getattr(command, "commands", {})
    if below and words and not words[0].startswith("-"):
        if words[0] in below:
            return _misuse(below[words[0]], words[1:], is_whole)
        return None if words == ["…"] else f"no command {words[0]}"
    # The parser alone, since converting the values would open the files that they name.
    parser = command.make_parser(typer.Context(command))
    try:
        given, extra, _ = parser.parse_args(list(words))
    except typer.TyperException as error:
        return error.format_message()
    if extra := [word for word in extra if word != "…"]:
        return f"{extra[0]} is one argument too many"
    missing = [each.name for each in command.params if each.required and not given.get(each.name)]
    return f"{missing[0]} is missing" if missing and is_whole else None


def make_targets(page):
    targets = re.findall(r"(?m)^([a-z]+):(?!=)", (ROOT / "Makefile").read_text())
    for words, _ in _calls("make", page):
        yield from (f"make {word}" for word in words if "=" not in word and word not in targets)


@cache
def _repository():
    """Every file and folder."""
    paths = set()
    for folder, folders, files in os.walk(ROOT):
        folders[:] = set(folders) - {".git", ".venv", "node_modules", "__pycache__"}
        paths |= {os.path.relpath(f"{folder}/{name}", ROOT) for name in (*folders, *files)}
    return paths


@cache
def known_variables():
    sources = (path for path in _repository() if path.startswith(_PRODUCT) and path.endswith(".py"))
    text = "".join((ROOT / path).read_text() for path in sources)
    return {*re.findall(r'"(HOOKLINE_\w+)"', text)} | {
        prefix + field.upper()
        for prefix, kinds in SETTINGS.items()
        for kind in kinds
        for field in kind.model_fields
    }


def variables(page):
    for name, goes_on in re.findall(r"\b(HOOKLINE_[A-Z0-9_]*)([…*<]?)", page):
        fits = (known.startswith(name) if goes_on else known == name for known in known_variables())
        if not name.startswith(_NAMED_BY_USERS) and not any(fits):
            yield name


@cache
def served_routes():
    """The methods of each path. Hooks, pages and probes are outside the OpenAPI document."""
    api, plain = describe_api(), create_app(Mock(), probe_routes(Mock(), Mock())).routes
    found = {each.path: each.methods or {"POST"} for each in plain if isinstance(each, Route)}
    found[api.openapi_url] = {"GET"}
    for path, operations in api.openapi()["paths"].items():
        found[path] = {method.upper() for method in operations}
    return found


def routes(page):
    areas = {path.split("/")[1] for path in served_routes()}
    areas |= {path.removeprefix(_API).split("/")[1] for path in served_routes()}
    for code in inline_code(page):
        if named := re.fullmatch(r"(?:(GET|POST|PUT|PATCH|DELETE) )?(/[^\s?]*)\S*", code):
            method, path = named.groups()
            # With no method, it may be a file's path, or only the beginning of some routes.
            is_ours = method or path.split("/")[1] in areas
            if is_ours and not (_is_served(path, method) or _is_served(_API + path, method)):
                yield code
    for start, path in re.findall(r"(:8400|\$api)(/[^\s?#\"'`)]*)", page):
        if not _is_served(_API + path if start == "$api" else path, None):
            yield path


def _is_served(path, method):
    named = path.rstrip("/").split("/")
    for route, methods in served_routes().items():
        parts = route.rstrip("/").split("/")
        fits = all(part == name or "{" in part for part, name in zip(parts, named, strict=False))
        is_whole = method in methods and len(named) == len(parts)
        if fits and (is_whole if method else len(named) <= len(parts)):
            return True
    return False


def paths(page):
    shown = {block.path for block in blocks(page)}
    for word in {word for code in inline_code(page) for word in code.split()} - shown:
        if not re.fullmatch(r"[\w.*][\w./*-]*", word):
            continue
        top, slash, _ = word.partition("/")
        # An environment has a folder of this name too.
        is_users = top == "deployments" and not word.startswith("deployments/hookline_")
        if slash and top in _repository() and not is_users:
            pattern = re.sub(r"\b[A-Z]+\b", "*", word.rstrip("/"))  # Capitals stand for any name.
        elif re.search(r"[\w*]\.(py|tsx?)$", word):
            pattern = f"*/{word}"  # A source file may be named by the end of its path.
        else:
            continue
        if not any(fnmatchcase(path, pattern) or path == word for path in _repository()):
            yield word
