"""`models` in `hookline.yaml`."""

from typing import Annotated, Literal

from pydantic import Field

from hookline.definitions.reading.strict import NonBlank, Positive, Strict
from hookline.services.secrets import Secrets
from hookline_deployments.config.secret import Secret
from hookline_deployments.config.urls import Url


class Price(Strict):
    """USD per million tokens."""

    input: Annotated[float, Field(ge=0)]
    """For the prompt."""
    output: Annotated[float, Field(ge=0)]
    """For the answer."""


class Model(Strict):
    provider: Literal["openai", "anthropic"]
    """`openai` also serves any compatible server, with `base_url`."""
    name: NonBlank
    """The provider's name for the model."""
    base_url: Url | None = None
    """Another server, such as `http://127.0.0.1:11434/v1`."""
    api_key: Secret | None = None
    """With neither this nor `base_url`: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`."""
    price: Price | None = None
    """By default the price that `genai-prices` knows, or else zero."""
    max_output_tokens: Positive | None = None
    """By default 8,192 for Anthropic or under a spend cap, and else the server's own."""
    context_window: Annotated[int, Field(ge=4000, le=2**31)] | None = None
    """In tokens. By default the model's known window, or else 128,000."""

    def key(self, secrets: Secrets, environment: str) -> str | None:
        if self.api_key:
            return self.api_key.read(secrets, environment)
        # The provider's key must not go to a server that an environment chose.
        return None if self.base_url else secrets.provider_key(self.provider)
