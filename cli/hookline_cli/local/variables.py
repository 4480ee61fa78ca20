"""The variables that set a command up."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from hookline.core.errors import Invalid
from hookline.core.texts import clean_text
from hookline.services.secrets import DEFAULT_ENVIRONMENT

# An empty variable counts as unset, but a slip in a script must not switch this one off.
_POLICY = "HOOKLINE_PII_POLICY"


class ProcessVariables(Mapping[str, str]):
    """The process's own, over those in the `.env` of a folder, if one is given."""

    def __init__(self, directory: Path | None = None, *, inherit: bool = True) -> None:
        self._directory = directory
        self._inherited = dict(os.environ) if inherit else {}
        self.reload()

    def reload(self) -> None:
        saved = _read(self._directory / ".env") if self._directory else {}
        given = (*saved.items(), *self._inherited.items())
        for name, value in self._inherited.items():
            if name.startswith("HOOKLINE_") and value != clean_text(value):
                raise Invalid(f"{name} is not UTF-8 text")
        self._values = {name: value for name, value in given if value or name == _POLICY}

    def environment(self, flag: str | None) -> str:
        """An empty --env stays empty, so that a slip in a script does not act on `default`."""
        return self.get("HOOKLINE_ENV", DEFAULT_ENVIRONMENT) if flag is None else flag

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _read(file: Path) -> dict[str, str]:
    """`dotenv_values` would pass over a broken line, and the setting in it."""
    try:
        content = file.read_bytes()
        # PowerShell's `>` writes UTF-16.
        text = content.decode(json.detect_encoding(content))
    # A folder of this name is a virtual environment.
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return {}
    except OSError as error:
        raise Invalid(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Invalid(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    lines = list(parse_stream(io.StringIO(text, newline=None)))
    for broken, first in (line.original for line in lines if line.error):
        number = first + broken.removesuffix(broken.lstrip()).count("\n")
        raise Invalid(f"{file}:{number}: write this line as NAME=value, and close any quote")
    return {line.key: line.value or "" for line in lines if line.key}
