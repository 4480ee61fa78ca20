"""`{secret: name}`, as it is written in an environment's files."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import model_validator

from hookline.definitions.reading.strict import Strict
from hookline.services.secrets import MissingSecret, Secrets

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
# How the providers' own keys begin, since one pasted in place of its name would pass for a name.
_ISSUED = re.compile(r"(whsec_|[sr]k_(live|test)_|sk-|gh[ps]_|xox[bp]-)\S{20,}")

Fault = Callable[[str], str | None]
"""What is wrong with a value, in words that do not show it."""


class Secret(Strict):
    """A secret by name. Its value is never written in a file."""

    secret: str
    """Its name, in letters, digits, `-` and `_`."""

    @model_validator(mode="before")
    @classmethod
    def _never_a_literal(cls, data: Any) -> Any:
        # Nothing found here is shown, a stray key included: it may be a real secret.
        name = data.get("secret") if isinstance(data, dict) and len(data) == 1 else None
        if not isinstance(name, str) or _ISSUED.fullmatch(name):
            raise ValueError("a secret is never written out. Name it, as in {secret: stripe}.")
        if not _NAME.fullmatch(name):
            raise ValueError("give the secret's name, in letters, digits, - and _, not its value")
        return data

    def read(self, secrets: Secrets, environment: str, fault_of: Fault | None = None) -> str:
        value = secrets.get(environment, self.secret)
        if fault_of and (fault := fault_of(value)):
            raise MissingSecret(f"the secret {self.secret!r} is unusable: {fault}")
        return value
