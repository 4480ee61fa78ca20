"""An environment's secrets. They are read when used, so rotation needs no publish."""

from collections.abc import Mapping
from pathlib import Path

from hookline.core.errors import Unavailable

DEFAULT_ENVIRONMENT = "default"


class MissingSecret(Unavailable):
    """The operator can mend this while the server runs."""


class Secrets:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables

    def get(self, environment: str, name: str) -> str:
        if folder := self.variables.get("HOOKLINE_SECRETS_DIR"):
            try:
                # Editors and `echo` end a file with a line break that is no part of the secret.
                if value := Path(folder, environment, name).read_text("utf-8-sig").strip("\r\n"):
                    return value
            except FileNotFoundError:
                pass
            except (OSError, UnicodeDecodeError) as error:
                cause = getattr(error, "strerror", "it is not UTF-8 text")
                raise MissingSecret(f"the secret {name!r} cannot be read: {cause}") from None
        advice = f"the file {environment}/{name} in HOOKLINE_SECRETS_DIR"
        if environment == DEFAULT_ENVIRONMENT:
            variable = "HOOKLINE_SECRET_" + name.upper().replace("-", "_")
            if value := self.variables.get(variable, ""):
                return value
            advice = f"{variable}, or {advice}"
        raise MissingSecret(f"the secret {name!r} is not set. Provide {advice}.")

    def provider_key(self, provider: str) -> str:
        """The key in a model provider's usual variable."""
        variable = f"{provider.upper()}_API_KEY"
        if value := self.variables.get(variable):
            return value
        raise MissingSecret(f"the model has no `api_key`, and {variable} is not set")
