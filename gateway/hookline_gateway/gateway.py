"""What every part of the gateway works with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, SecretStr

from hookline.core import clock
from hookline.core.actions import ToolSpec
from hookline.definitions.bundles import Bundle
from hookline.definitions.signatures import is_url
from hookline.definitions.strict import rule
from hookline.store.store import Store
from hookline.store.stream import Stream
from hookline_deployments.catalog import Catalog
from hookline_deployments.toolbox import Toolbox


class GatewaySettings(BaseModel):
    """Each is set by the variable HOOKLINE_<NAME>."""

    public_url: Annotated[str, rule(is_url, "is not an http or https URL")] | None = None
    api_key: SecretStr | None = None
    drain: Annotated[int, BeforeValidator(clock.parse_duration)] = 0


@dataclass(frozen=True, slots=True)
class Gateway:
    store: Store
    catalog: Catalog
    stream: Stream
    public_url: str
    api_key: SecretStr | None
    toolbox: Toolbox
    own_tools: Callable[[Mapping[str, Bundle]], list[ToolSpec]]
    """The runtime's, which the gateway only lists."""
