"""Mounts, as `hookline.yaml` declares them."""

from typing import Literal

from hookline.definitions.strict import NonBlank, Strict


class Mount(Strict):
    path: NonBlank
    access: Literal["read", "read_write"] = "read"
