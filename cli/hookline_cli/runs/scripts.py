"""Finding scripts by their paths and names."""

from pathlib import Path
from typing import Any

from hookline.core.errors import Invalid
from hookline.definitions import ready
from hookline.definitions.script_files import SUFFIXES, BadScript, read_script
from hookline_deployments.versions.script_paths import read_file, read_within


def script_of(ref: str, directory: Path, within: Path | None = None) -> dict[str, Any]:
    """What stands for a name or a path in the body of a start."""
    is_path = "/" in ref or ref.endswith(SUFFIXES)
    path = Path(ref) if is_path else directory / "workflows" / f"{ref}.mjs"
    if not is_path and (path.with_suffix("").is_dir() or not path.is_file()):
        return {"name": ref}
    source = read_within(path, within) if within else read_file(path)
    try:
        read_script(source)
    except BadScript as fault:
        raise Invalid(str(fault.in_file(str(path)))) from None
    return {"source": source, "path": str(path.absolute())}


def named_scripts(directory: Path) -> list[dict[str, Any]]:
    """Hookline's own, and the folder's, which take their places."""
    folder = directory / "workflows"
    found: dict[str, Path | None] = dict.fromkeys(ready.NAMES)
    found |= {path.stem: path for path in sorted(folder.glob("*.mjs"))}
    found |= {path.parent.name: path for path in sorted(folder.glob("*/workflow.mjs"))}
    records = []
    for name, path in found.items():
        try:
            meta = read_script(read_file(path) if path else ready.source_of(name) or "").meta
        except Invalid as fault:
            meta = {"description": str(fault)}
        about = {"description": meta["description"], "when_to_use": meta.get("whenToUse")}
        records.append({"name": name, "from": str(path or "hookline")} | about)
    return records
