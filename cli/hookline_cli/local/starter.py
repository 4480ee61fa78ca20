"""The environment that `init` writes and `demo` serves."""

import json
import secrets
import shutil
from pathlib import Path

from hookline.core.errors import Conflict
from hookline_deployments.versions.schemas import json_schema

_SOURCE = Path(__file__).parents[1] / "example"
_YAML_FILES = {
    "hookline": ["hookline.yaml"],
    "deployment": ["deployments/stripe.yaml"],
    "workflow": ["workflows/dispute/workflow.yaml"],
    "case": [f"workflows/dispute/tests/{name}.test.yaml" for name in ("large", "small")],
    "deployment-case": [
        f"deployments/stripe/tests/{name}.test.yaml" for name in ("dispute", "other-event")
    ],
}
PAYLOAD = "samples/dispute.json"
DEPLOYMENT = "stripe"


def write_starter(directory: Path) -> None:
    files = [path.relative_to(_SOURCE) for path in sorted(_SOURCE.rglob("*")) if path.is_file()]
    files = [path for path in files if not any(part.startswith(".") for part in path.parts)]
    if taken := [str(path) for path in files if (directory / path).exists()]:
        raise Conflict(f"{directory} already has {', '.join(taken)}. Nothing was written.")
    for path in files:
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_SOURCE / path, directory / path)
    _add_schemas(directory)
    _append(directory / ".gitignore", ".env\n.hookline/\n")
    (directory / ".env").touch(mode=0o600)
    _append(directory / ".env", f"HOOKLINE_SECRET_STRIPE=whsec_{secrets.token_hex(24)}\n")


def _add_schemas(directory: Path) -> None:
    """Points each YAML file at its schema, which editors with a YAML language server pick up."""
    (directory / ".schemas").mkdir(exist_ok=True)
    for kind, paths in _YAML_FILES.items():
        schema = f".schemas/{kind}.schema.json"
        (directory / schema).write_text(json.dumps(json_schema(kind), indent=2) + "\n")
        for path in paths:
            line = f"# yaml-language-server: $schema={'../' * path.count('/')}{schema}\n"
            (directory / path).write_bytes(line.encode() + (directory / path).read_bytes())


def _append(file: Path, lines: str) -> None:
    before = file.read_bytes() if file.exists() else b""
    if lines.partition("=")[0].encode() not in before:
        file.write_bytes(before + (b"\n" if before else b"") + lines.encode())
