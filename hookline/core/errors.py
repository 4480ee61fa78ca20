"""Errors, sorted by whose problem they are. Each message is fit to show to a user."""


class HooklineError(Exception):
    """The root of every expected error."""


class Unreadable(HooklineError):
    """Bytes that cannot be read as what they claim to be."""


class TooLarge(HooklineError):
    """Input past a stated limit."""


class Unauthorized(HooklineError):
    """A request whose signature or key is missing or wrong."""


class Invalid(HooklineError):
    """A readable request that asks for something impossible."""


class NotFound(HooklineError):
    """A name or id that stands for nothing."""


class Conflict(HooklineError):
    """A request that comes too late, or to something that is switched off."""


class Unavailable(HooklineError):
    """A passing outage: the same request may succeed later."""
