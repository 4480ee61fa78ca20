"""An environment's folder on this machine: its `.env`, its data and its key."""

import getpass
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

from dotenv import dotenv_values

from hookline.core.access import Actor
from hookline.core.errors import Invalid
from hookline.core.values import clean_text

DATA = ".hookline"
KEY_FILE = "api-key"

# An empty variable counts as unset, but a slip in a script must not switch this one off.
_POLICY = "HOOKLINE_PII_POLICY"


class Variables(Mapping[str, str]):
    """The process's variables, over those in a folder's `.env`."""

    def __init__(self, directory: Path, *, inherit: bool = True) -> None:
        self._file = directory / ".env"
        self._inherited = dict(os.environ) if inherit else {}
        self.reload()

    def reload(self) -> None:
        try:
            # Without interpolation, since a secret may hold a dollar sign.
            saved = dotenv_values(self._file, interpolate=False, encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError):
            raise Invalid(f"{self._file} cannot be read as UTF-8 text") from None
        given = (*saved.items(), *self._inherited.items())
        self._values = {name: value or "" for name, value in given if value or name == _POLICY}

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def local_user() -> Actor:
    """For the audit. It is only a claim: whoever reaches the database can write anything."""
    try:
        return Actor(clean_text(getpass.getuser()), "command_line")
    except (KeyError, OSError):
        return Actor(f"uid {os.getuid()}", "command_line")


def prepare_data(data: Path) -> None:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if data.name == DATA:
            (data / ".gitignore").write_text("*\n")
    except OSError as error:
        raise Invalid(f"cannot use {data} for data: {error.strerror}") from None


def write_or_remove(file: Path, content: bytes | None) -> None:
    try:
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    except OSError as error:
        raise Invalid(f"cannot write {file}: {error.strerror}") from None


def saved_key(data: Path, name: str = KEY_FILE) -> str | None:
    file = data / name
    return file.read_text().strip() if file.is_file() else None


def kept_key(data: Path, name: str = KEY_FILE) -> str:
    """Made on first use."""
    if not (key := saved_key(data, name)):
        key = f"hl_{secrets.token_urlsafe(32)}"
        (data / name).touch(mode=0o600)
        (data / name).write_text(f"{key}\n")
    return key
