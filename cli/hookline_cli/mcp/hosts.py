"""Adding the MCP server and its skill to a coding agent's settings. The rest stays as it is."""

import json
import sys
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from hookline.core.errors import Invalid
from hookline_deployments.packages.disk import write_whole

NAME = "hookline"
LONGEST_CALL_SECONDS = 330


class _Host(NamedTuple):
    project_settings: str
    user_settings: str
    skills: str
    servers: str = "mcpServers"
    extra: dict[str, Any] = {}


_HOSTS = {
    "claude": _Host(".mcp.json", ".claude.json", ".claude/skills"),
    "cursor": _Host(".cursor/mcp.json", ".cursor/mcp.json", ".cursor/skills"),
    "codex": _Host(
        *(".codex/config.toml", ".codex/config.toml", ".agents/skills", "mcp_servers"),
        extra={"tool_timeout_sec": LONGEST_CALL_SECONDS},
    ),
}


def install(name: str, harness: str, *, for_user: bool) -> list[Path]:
    host, (settings, skill) = _HOSTS[name], _places(name, for_user)
    # By its whole path, since a host seldom has this virtual environment on its PATH.
    command = str(Path(sys.argv[0]).absolute())
    entry = {"command": command, "args": ["mcp", "--harness", harness]} | host.extra

    def add(servers: MutableMapping[str, Any]) -> None:
        # Such keys as `env`, which the user has added, stay.
        servers[NAME] = {**servers.get(NAME, {}), **entry}

    _edit(settings, host.servers, add)
    _write(skill, Path(__file__).with_name("SKILL.md").read_text("utf-8"))
    return [settings, skill]


def uninstall(name: str, *, for_user: bool) -> list[Path]:
    settings, skill = _places(name, for_user)
    changed = (
        [settings] if _edit(settings, _HOSTS[name].servers, lambda s: s.pop(NAME, None)) else []
    )
    if skill.is_file():
        skill.unlink()
        changed.append(skill.parent.parent)
        with suppress(OSError):
            skill.parent.rmdir()
    return changed


def _places(name: str, for_user: bool) -> tuple[Path, Path]:
    host, root = _HOSTS[name], Path.home() if for_user else Path()
    settings = host.user_settings if for_user else host.project_settings
    return root / settings, root / host.skills / NAME / "SKILL.md"


def _edit(path: Path, key: str, change: Callable[[MutableMapping[str, Any]], object]) -> bool:
    """False when there was nothing to change."""
    is_toml = path.suffix == ".toml"
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        document = tomlkit.parse(text) if is_toml else json.loads(text.strip() or "{}")
        servers = document.setdefault(key, tomlkit.table(True) if is_toml else {})
        before = json.dumps(servers, default=str)
        change(servers)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise Invalid(f"{path} cannot be read as settings, and is left as it is: {error}") from None
    if has_changed := json.dumps(servers, default=str) != before:
        as_json = f"{json.dumps(document, indent=2, ensure_ascii=False, default=str)}\n"
        _write(path, tomlkit.dumps(document) if is_toml else as_json)
    return has_changed


def _write(path: Path, text: str) -> None:
    """Through a link, as a folder of dotfiles has them."""
    write_whole(path.resolve(), text.encode())
