"""The data folder, and what `up` keeps in it for other commands."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hookline.core.errors import Invalid

DATA = ".hookline"
API_KEY_FILE = "api-key"
PII_KEY_FILE = "pii-key"
URL_FILE = "url"
"""Where `up` listens, for as long as it does."""


def prepare_data(data: Path) -> None:
    if data.is_file():
        raise Invalid(f"{data} is a file, and the data needs a folder")
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if data.name == DATA:
        (data / ".gitignore").write_text("*\n")


def saved_line(file: Path) -> str | None:
    try:
        return file.read_text("utf-8-sig").strip() if file.is_file() else None
    except UnicodeDecodeError:
        raise Invalid(f"{file} is damaged: it holds no text") from None


def kept_key(file: Path) -> str:
    """Made on first use."""
    if not (key := saved_line(file)):
        key = f"hl_{secrets.token_urlsafe(32)}"
        file.touch(mode=0o600)
        file.write_text(f"{key}\n")
    return key


@contextmanager
def announced(data: Path, url: str) -> Iterator[None]:
    """Of several servers on one folder, the first is the one that commands find."""
    with (data / URL_FILE).open("a") as file, ExitStack() as stack:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stack.callback(file.truncate, 0)
            file.truncate(0)
            print(url, file=file, flush=True)
        yield
