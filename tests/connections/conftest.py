import pytest

from tests.connections.support import Bench
from tests.support.http_server import RecordingServer, closed_port


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


@pytest.fixture
async def bench():
    made = []

    def make(*arguments, **options):
        made.append(Bench(*arguments, **options))
        return made[-1]

    yield make
    for each in made:
        await each.toolbox.close()


@pytest.fixture
def server():
    with RecordingServer() as running:
        yield running


@pytest.fixture
def other():
    with RecordingServer() as running:
        yield running


@pytest.fixture
def down():
    with closed_port() as url:
        yield url
