"""Writing files so that neither a failure nor a second writer leaves them half done."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from hookline.core.errors import Invalid, Unreadable
from hookline.core.texts import excerpt
from hookline.core.values import parse_json
from hookline.definitions.reading.documents import read_text
from hookline.definitions.reading.problems import Report
from hookline.definitions.reading.strict import Strict

Record = TypeVar("Record", bound=Strict)


@contextmanager
def explained() -> Iterator[None]:
    """Turns the system's errors into ones that are fit to show."""
    try:
        yield
    except OSError as error:
        path = error.filename2 or error.filename or "the disk"
        raise Invalid(f"cannot use {path}: {error.strerror or error}") from None


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Waits for a lock on a folder or a file. It ends with the process, so it is never stale."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_whole(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(file, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def record_bytes(record: Strict) -> bytes:
    return record.model_dump_json(indent=2, exclude_defaults=True).encode() + b"\n"


def read_record(model: type[Record], content: bytes, label: str) -> Record:
    """JSON that Hookline wrote, and that others may have changed since."""
    try:
        value = parse_json(read_text(content, Report(label)) or "")
        # A later release may add keys.
        return model.model_validate(value, extra="ignore")
    except ValidationError as failure:
        error = failure.errors()[0]
        where = excerpt(".".join(map(str, error["loc"]))) or "the top"
        fault = f"at {where!r}: {error['msg'].removeprefix('Value error, ')}"
    except Unreadable as error:
        fault = str(error)
    raise Unreadable(f"{label} cannot be read: {fault}")
