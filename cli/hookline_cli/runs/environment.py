"""The variables and the environment that a run with no server has."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hookline.core.errors import Invalid
from hookline.core.values import to_json
from hookline.services import harnesses
from hookline.services.pii.policy import POLICY
from hookline.services.pii.tokens import KEY as PII_KEY
from hookline_cli.local.data import PII_KEY_FILE, kept_key
from hookline_cli.local.variables import ProcessVariables
from hookline_cli.runs.folder import RUNS, Setup
from hookline_deployments.versions.directories import read_directory
from hookline_deployments.versions.version import CONFIG

MODEL = "HOOKLINE_MODEL"


def variables_for(setup: Setup, enabled: list[str] | None = None) -> dict[str, str]:
    """With no list, every harness is enabled: whoever types the command is the operator."""
    given = dict(ProcessVariables(Path(setup.directory)))
    inherited = (name for name in os.environ if not name.startswith("HOOKLINE_"))
    variables = {harnesses.VARIABLES: " ".join(inherited)} | given
    names = list(harnesses.known_harnesses(given)) if enabled is None else enabled
    variables[harnesses.ENABLED] = " ".join([*names, given.get(harnesses.ENABLED, "")])
    if POLICY in given and PII_KEY not in given:
        variables[PII_KEY] = kept_key(RUNS / PII_KEY_FILE)
    if (model := _model(setup, given)) and model.get("api_key"):
        variables["HOOKLINE_SECRET_RUN_MODEL"] = given[f"{model['provider'].upper()}_API_KEY"]
    return variables


def files_for(setup: Setup, variables: Mapping[str, str]) -> dict[str, bytes]:
    directory = Path(setup.directory)
    if any((directory / f"{CONFIG}.{suffix}").is_file() for suffix in ("yaml", "yml")):
        if setup.model:
            raise Invalid(f"--model is for a folder with no {CONFIG}.yaml. Name the model there.")
        return read_directory(directory)
    model = _model(setup, variables)
    config = to_json({"models": {"default": model} if model else {}}).encode()
    return (read_directory(directory) if setup.is_environment else {}) | {f"{CONFIG}.yaml": config}


def _model(setup: Setup, variables: Mapping[str, str]) -> dict[str, Any] | None:
    if not (given := setup.model or variables.get(MODEL)):
        return None
    provider, _, name = given.partition("/")
    if provider not in ("openai", "anthropic") or not name.strip():
        raise Invalid(f"write the model as openai/NAME or anthropic/NAME, not {given!r}")
    model: dict[str, Any] = {"provider": provider, "name": name}
    if base_url := variables.get(f"{provider.upper()}_BASE_URL"):
        # An environment's own address never gets the provider's key. This one is the user's.
        has_key = f"{provider.upper()}_API_KEY" in variables
        model |= {"base_url": base_url} | ({"api_key": {"secret": "run_model"}} if has_key else {})
    return model
