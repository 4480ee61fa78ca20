from tests.support.files import ENDINGS, advance, review, source
from tests.support.waiting import until


def say(text):
    """`text` is a JavaScript expression."""
    return f"await tools.archmax_add_message({{ text: {text} }});"


def chat(*routes, **keys):
    return source(*routes, type="chat", secret={"secret": "hook"}, **keys)


def tell(api, bot, text, **fields):
    """The id of the session that a message reaches."""
    [session] = bot.send(api, bot.event(text, **fields)).json()["sessions"]
    return session


def settled(api, session):
    """The replies of a session, once it rests and none is on its way."""
    api.rested(session)
    path = f"/sessions/{session}/replies"
    until(lambda: all(reply["status"] != "pending" for reply in api.list(path)))
    return api.list(path)


ECHO = {"echo": {"run": say("variables.triggers.at(-1).text")}}
APPROVAL = {
    "ask": {"run": say("'I will ask.'") + advance("review"), "to": ["review"]},
    "review": review(),
    **ENDINGS,
    "paid": {"run": say("'Paid.'")},
}
