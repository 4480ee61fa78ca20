import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.waiting import require

# The OpenID provider's page names a style sheet on the internet, which must not be fetched.
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def chromium():
    """No longer than for a module: while it lasts, `asyncio.run` does not work in this thread."""
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=LOOPBACK_ONLY)) as browser,
    ):
        yield browser
