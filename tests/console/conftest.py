from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from hookline_gateway.console import BUNDLE
from tests.console.shop import shop
from tests.console.support import PATIENCE, Console
from tests.support.browsers import chromium
from tests.support.waiting import require

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    require((BUNDLE / "index.html").is_file(), "the console (make console)")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a server's console in a new browser profile, with `api`'s key unless told not to."""
    with ExitStack() as stack:

        def open_console(api, place="", *, signed_in=True):
            console = stack.enter_context(Console(browser, api, signed_in))
            console.go(place)
            return console

        yield open_console


@pytest.fixture
def model(models):
    return models.script("openai", [])


@pytest.fixture
def desk(api, model, outside):
    """The shop's environment, published."""
    api.publish(shop(model, outside))
    return api
