"""Errors, sorted by whose problem they are. Each message is fit to show to a user."""


class HooklineError(Exception):
    """The root of every expected error."""


class Unreadable(HooklineError):
    """Bytes that cannot be read as what they claim to be."""


class TooLarge(HooklineError):
    """Input past a stated limit."""


class Unauthorized(HooklineError):
    """A request whose signature or key is missing or wrong."""


class Forbidden(HooklineError):
    """A request from someone who is known, and may not do this."""


class Invalid(HooklineError):
    """A readable request that asks for something impossible."""


class NotFound(HooklineError):
    """A name or id that stands for nothing."""


class Conflict(HooklineError):
    """A request that comes too late, or to something that is switched off."""


class Unavailable(HooklineError):
    """A passing outage: the same request may succeed later."""


class UnknownFormat(Unavailable):
    """A stored record with a key or a type that this release lacks. It is left for a newer one."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"a newer Hookline wrote this record, or it is damaged: {cause}")


class TooOften(HooklineError):
    """A failure from an address that has had too many."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"too many attempts from this address have failed. Wait {seconds} s")
        self.seconds = seconds
