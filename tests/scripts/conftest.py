import pytest

from tests.scripts.support import Echo, StandIn


@pytest.fixture
def echo(models):
    model = Echo(models)
    yield model
    model.free(*list(model.gates))


@pytest.fixture
def served(api, echo):
    """An environment with a model, for scripts that are not published."""
    api.publish(echo.files("return 1"))
    return api


@pytest.fixture
def stand_in(tmp_path):
    agent = StandIn(tmp_path)
    yield agent
    agent.free()
