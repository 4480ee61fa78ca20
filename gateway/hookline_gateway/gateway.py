"""What every part of the gateway works with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Network, ip_network
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, SecretStr

from hookline.core import clock
from hookline.core.actions import ToolSpec
from hookline.definitions.bundles import Bundle
from hookline.definitions.reading.strict import rule
from hookline.definitions.signatures import is_url
from hookline.services.pii.policy import Policy
from hookline.store.intake.stream import Stream
from hookline.store.store import Store
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.drafts.drafts import Drafts
from hookline_deployments.versions.environments import Environments
from hookline_gateway.auth.guesses import Guesses
from hookline_gateway.auth.oidc import Provider


def _read_networks(text: str) -> list[str]:
    networks = [ip_network(each, strict=False) for each in text.replace(",", " ").split()]
    # A socket that listens on `::` shows its IPv4 peers in this form.
    mapped = [
        f"::ffff:{each.network_address}/{96 + each.prefixlen}"
        for each in networks
        if isinstance(each, IPv4Network)
    ]
    return [*map(str, networks), *mapped]


class GatewaySettings(BaseModel):
    """Each is set by the variable HOOKLINE_<NAME>."""

    public_url: Annotated[str, rule(is_url, "is not an http or https URL")] | None = None
    api_key: SecretStr | None = None
    drain: Annotated[int, BeforeValidator(clock.parse_duration)] = 0
    trusted_proxies: Annotated[list[str], BeforeValidator(_read_networks)] = []


@dataclass(frozen=True, slots=True)
class Gateway:
    store: Store
    environments: Environments
    drafts: Drafts
    stream: Stream
    public_url: str
    api_key: SecretStr | None
    toolbox: Toolbox
    own_tools: Callable[[Mapping[str, Bundle]], list[ToolSpec]]
    """The runtime's, which the gateway only lists."""
    provider: Provider | None
    """Where people sign in, if they can."""
    pii_policy: Policy | None
    """For what is exported."""
    guesses: Guesses = field(default_factory=Guesses)
