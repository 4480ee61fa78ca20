import pytest

from tests.support.files import config, flow


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture
def agent(api, models, provider):
    """Publishes `states` on a model that gives `replies` in turn, and returns its script."""

    def publish(states, *replies, files=None, model=None, hookline=None, **root):
        script = models.script(provider, replies)
        settings = config(models={"default": script.model | (model or {})}, **hookline or {})
        api.publish(flow(states, **root) | settings | (files or {}))
        return script

    return publish
