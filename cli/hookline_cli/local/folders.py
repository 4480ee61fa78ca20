"""An environment's folder, read as the version that it would be."""

from collections.abc import Mapping
from pathlib import Path

from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline_deployments.versions.directories import read_directory
from hookline_deployments.versions.version import Version, read_version, version_of


def read_folder(
    directory: Path, values: Mapping[str, str], environment: str = DEFAULT_ENVIRONMENT
) -> Version:
    return read_version(version_of(environment, read_directory(directory), values))
