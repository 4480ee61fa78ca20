"""Settings from environment variables."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hookline.core.errors import Invalid

Settings = TypeVar("Settings", bound=BaseModel)


def read_settings(
    kind: type[Settings], variables: Mapping[str, str], prefix: str = "HOOKLINE_"
) -> Settings:
    names = {field: prefix + field.upper() for field in kind.model_fields}
    given: dict[str, Any] = {
        field: variables[name] for field, name in names.items() if name in variables
    }
    try:
        return kind(**given)
    except ValidationError as failure:
        error = failure.errors()[0]
        message = error["msg"].removeprefix("Value error, ")
        raise Invalid(f"{names[str(error['loc'][0])]}: {message}") from None
