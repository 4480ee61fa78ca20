import os
import time

import pytest


def until(condition, seconds=60):
    """Returns `condition()` once it is true."""
    began = asked = time.monotonic()
    while not (value := condition()):
        now = time.monotonic()
        assert now - began < seconds, f"still false after {seconds} s"
        # In a long wait, a costly question must leave the processor to what it waits for.
        time.sleep(max(0.02, min(10 * (now - asked), (now - began) / 5, 0.3)))
        asked = time.monotonic()
    return value


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found
