import re

from tests.support.files import ENDINGS, config, flow, review
from tests.support.waiting import until

ANN, BOB, CFO = "ann@example.com", "bob@example.com", "cfo@example.com"
WEBHOOK_SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5"


def asking(channels, state=None, hookline=None, **policy):
    """An environment whose one decision is put to Ann and Bob, on all of `channels`."""
    states = {"ask": review(**{"approvers": [ANN, BOB]} | (state or {})), **ENDINGS}
    approvals = {"default": {"notify": list(channels)}, "flow/ask": policy}
    return flow(states) | config(channels=channels, approvals=approvals, **hookline or {})


def hook_channel(api, server):
    api.set_secrets(ops=WEBHOOK_SECRET)
    return {"type": "webhook", "url": f"{server.url}/in", "secret": {"secret": "ops"}}


def vote(api, session, choice, **body):
    [decision] = api.list("/decisions", session=session)
    return api.post(f"/decisions/{decision['id']}", choice=choice, **body)


def form_of(page):
    """The hidden fields."""
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(\w+)"', page.text))


def subjects(mailbox, address):
    return [mail["Subject"].partition(":")[0] for to, mail in mailbox.mails if to == [address]]


def settled(api):
    until(lambda: not api.list("/notices", status="pending"))
