"""Publishers' ed25519 keys, and the signature over all of a package's other files."""

import base64
import os
import re
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from hookline.core.errors import Conflict, Invalid
from hookline.definitions.reading.documents import read_text
from hookline.definitions.reading.problems import Report
from hookline_deployments.packages.contents import SIGNATURE, Files, hash_of_files

_PREFIX = "ed25519:"
_PUBLIC = re.compile(_PREFIX + "[0-9a-f]{64}")


def make_key(file: Path) -> str:
    """Writes the private key and, beside it, the public one, which is returned."""
    key, public_file = Ed25519PrivateKey.generate(), Path(f"{file}.pub")
    if taken := next(filter(os.path.lexists, (file, public_file)), None):
        raise Conflict(f"{taken} exists already, and a key is never replaced. Name another file.")
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600, exist_ok=False)
    file.write_bytes(pem)
    public_file.write_text(f"{public_of(key)}\n")
    return public_of(key)


def read_private(file: Path) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(_text(file).encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise Invalid(
            f"{file} is not an ed25519 private key with no password. "
            "`hookline package keygen` makes one."
        )
    return key


def read_public(given: str) -> str:
    """`given` is the key itself, or a file that holds it."""
    key = given if given.startswith(_PREFIX) else _text(Path(given))
    if not _PUBLIC.fullmatch(key := key.strip().lower()):
        raise Invalid(
            f"{given} is not a public key. Give {_PREFIX} and 64 hex digits, or the .pub file."
        )
    return key


def public_of(key: Ed25519PrivateKey) -> str:
    return _PREFIX + key.public_key().public_bytes_raw().hex()


def signature_of(files: Files, key: Ed25519PrivateKey) -> bytes:
    return base64.b64encode(key.sign(_statement(files))) + b"\n"


def check_signature(files: Files, publisher: str) -> None:
    if not publisher and SIGNATURE not in files:
        return
    if SIGNATURE not in files:
        raise Invalid(f"its manifest names a publisher key, but its {SIGNATURE} is gone")
    if not _PUBLIC.fullmatch(publisher):
        raise Invalid("it has a signature, but its manifest names no valid publisher key")
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(publisher.removeprefix(_PREFIX)))
    try:
        key.verify(base64.b64decode(files[SIGNATURE].strip(), validate=True), _statement(files))
    except (InvalidSignature, ValueError):
        raise Invalid("its signature does not match: it was changed after it was signed") from None


def check_trust(label: str, publisher: str | None, trusted: list[str]) -> None:
    """With no keys given, anything passes."""
    if trusted and publisher not in trusted:
        found = f"is signed by {publisher}" if publisher else "is not signed"
        raise Invalid(f"{label} {found}, and --trust asks for {' or '.join(trusted)}")


def _statement(files: Files) -> bytes:
    # The prefix keeps a signature made for another purpose from passing here.
    signed = {path: content for path, content in files.items() if path != SIGNATURE}
    return f"hookline package 1\n{hash_of_files(signed)}".encode()


def _text(file: Path) -> str:
    return read_text(file.read_bytes(), Report(file.name)) or ""
