import asyncio

import pytest

from tests.sandbox.support import Bench


@pytest.fixture
def bench():
    with asyncio.Runner() as runner:
        bench = Bench(runner)
        yield bench
        runner.run(bench.sandbox.close())
