"""An environment's secrets. They are read when used, so rotation needs no publish."""

from collections.abc import Mapping
from pathlib import Path

from hookline.core.errors import Unavailable
from hookline.definitions.reading.documents import read_text
from hookline.definitions.reading.problems import Report

DEFAULT_ENVIRONMENT = "default"


class MissingSecret(Unavailable):
    """The operator can mend this while the server runs."""


class Secrets:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables

    def get(self, environment: str, name: str) -> str:
        if folder := self.variables.get("HOOKLINE_SECRETS_DIR"):
            try:
                text = read_text(Path(folder, environment, name).read_bytes(), Report(name))
            except FileNotFoundError:
                text = ""
            except OSError as error:
                raise MissingSecret(
                    f"the secret {name!r} cannot be read: {error.strerror}"
                ) from None
            if text is None:
                raise MissingSecret(f"the secret {name!r} cannot be read: it is not UTF-8 text")
            # Editors and `echo` end a file with a line break that is no part of the secret.
            if value := text.strip("\n"):
                return value
        advice = f"the file {environment}/{name} in HOOKLINE_SECRETS_DIR"
        if environment == DEFAULT_ENVIRONMENT:
            variable = "HOOKLINE_SECRET_" + name.upper().replace("-", "_")
            if value := self.variables.get(variable, ""):
                return value
            advice = f"{variable}, in the shell or the folder's .env, or {advice}"
        raise MissingSecret(f"the secret {name!r} is not set. Provide {advice}.")

    def provider_key(self, provider: str) -> str:
        """The key in a model provider's usual variable."""
        variable = f"{provider.upper()}_API_KEY"
        if value := self.variables.get(variable):
            return value
        raise MissingSecret(f"the model has no `api_key`, and {variable} is not set")
