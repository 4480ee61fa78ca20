"""Builds the console into the wheel. Where that cannot be done, the wheel goes without."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ConsoleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A checkout builds it with `make console`.
        if version == "editable":
            return
        self._scratch = tempfile.TemporaryDirectory()
        source, bundle = Path(self._scratch.name, "console"), Path(self._scratch.name, "static")
        shutil.copytree(
            Path(self.root, "console"), source, ignore=shutil.ignore_patterns("node_modules")
        )
        try:
            for arguments in (
                ("ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit"),
                ("run", "build", "--", "--outDir", str(bundle)),
            ):
                subprocess.run(["npm", *arguments], cwd=source, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"The console is left out. It needs Node.js 20.19: {error}")
        else:
            build_data["force_include"][str(bundle)] = "hookline_gateway/static"
