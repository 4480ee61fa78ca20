import pytest

from tests.chat.support import ECHO, chat
from tests.support.chats import Slack, Telegram
from tests.support.files import config, flow


@pytest.fixture
def slack():
    with Slack() as server:
        yield server


@pytest.fixture
def telegram():
    with Telegram() as server:
        yield server


@pytest.fixture(params=["slack", "telegram"])
def bot(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def publish(api, models):
    """Puts `states` behind a bot's chat, or with None an `http` one. A model gives `replies`."""

    def publish(bot, states=ECHO, *replies, route=None, files=None):
        if bot:
            api.set_secrets(bot=bot.token)
        settings = config(models={"default": models.script("openai", replies).model})
        deployment = chat(route or {}, **bot.keys if bot else {"sender": "http"})
        api.publish(flow(states) | deployment | (settings if replies else {}) | (files or {}))

    return publish
