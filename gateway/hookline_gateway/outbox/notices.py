"""Notices and memos, from the outbox to their channels."""

import re
from functools import partial

from hookline.core.decisions import Decision
from hookline.core.errors import Invalid, Unavailable
from hookline.core.ids import derived_id
from hookline.core.letters import Memo, Notice
from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline.store.outbox.letters import SENT, SKIPPED, Letter, Settlement
from hookline_deployments.config import channels
from hookline_deployments.config.channels import Channel
from hookline_deployments.config.config import Config
from hookline_gateway.decisions.wording import one_line
from hookline_gateway.gateway import Gateway
from hookline_gateway.outbox.channels import mail, slack, teams, telegram, webhook
from hookline_gateway.outbox.channels.cards import Card, Parcel, decision_card, memo_card
from hookline_gateway.outbox.outgoing import NotSent


async def send_memo(gateway: Gateway, letter: Letter, memo: Memo) -> Settlement:
    config, channel = await _find(gateway, memo.environment, memo.version, memo.to.channel)
    to = _address(config, memo.to.channel, memo.to.person)
    return await _send(gateway, memo.environment, channel, letter, to, memo_card(memo, channel), [])


async def send_notice(
    gateway: Gateway, letter: Letter, notice: Notice, *, terminal_only: bool
) -> Settlement:
    decision, links = await gateway.store.decisions.get(notice.decision), gateway.store.links
    is_closing, environment = notice.occasion == "closed", decision.environment
    if is_closing == (decision.status == "open") or (is_closing and terminal_only):
        return SKIPPED
    if terminal_only or notice.channel is None:
        question, link = decision.question, _url(gateway, await links.issue(notice))
        where = None if environment == DEFAULT_ENVIRONMENT else environment
        about = one_line(" · ".join(filter(None, [where, question.title, question.subject])))
        print(f"\n{about}\nLink for {notice.approver or 'anyone'}: {link}", flush=True)
        return SENT
    config, channel = await _find(gateway, environment, decision.question.version, notice.channel)
    sent = [each for each in await _siblings(gateway, letter, notice) if each.receipts]
    if (is_closing and not sent) or _is_told_elsewhere(config, channel, decision, notice):
        return SKIPPED
    to = _address(config, notice.channel, notice.approver)
    token = await links.issue(notice) if _has_link(gateway, decision, notice) else None
    card = decision_card(decision, notice, token and _url(gateway, token), channel)
    earlier = [receipt for each in sent for receipt in each.receipts]
    try:
        return await _send(gateway, environment, channel, letter, to, card, earlier)
    except (Invalid, Unavailable) as failure:
        if token and isinstance(failure, Invalid | NotSent):
            await links.revoke(token)
        # A spam filter's refusal may quote the link, and others than the approver read errors.
        quoted = str(failure).replace(token, "[token]") if token else str(failure)
        failure.args = (re.sub(r"/decide/\S+", "/decide/[token]", quoted),)
        raise


async def _send(
    gateway: Gateway,
    environment: str,
    channel: Channel,
    letter: Letter,
    to: str | None,
    card: Card,
    earlier: list[str],
) -> Settlement:
    read = partial(channel.read, secrets=gateway.environments.secrets, environment=environment)
    # One that is ordered again is a new message, which a receiver must not drop as a repeat.
    id = derived_id("msg", letter.id, str(letter.created_at))
    parcel, receipt = Parcel(id, to, card, earlier, read), None
    match channel:
        case channels.Mail():
            receipt = await mail.send(channel, parcel)
        case channels.Slack():
            receipt = await slack.send(channel, parcel)
        case channels.Telegram():
            receipt = await telegram.send(channel, parcel)
        case channels.Teams():
            await teams.send(parcel)
        case channels.Webhook():
            await webhook.send(parcel)
    return Settlement("sent", receipt or id)


async def _find(
    gateway: Gateway, environment: str, version: str, name: str
) -> tuple[Config, Channel]:
    # The current version comes first, so that publishing can mend a wrong channel.
    config = gateway.environments.current(environment).config
    if name not in config.channels:
        config = (await gateway.environments.pinned(version)).config
    if name not in config.channels:
        raise Invalid(f"there is no channel {name} any more")
    return config, config.channels[name]


def _address(config: Config, name: str, person: str | None) -> str | None:
    """A publish may have changed whom the channel reaches."""
    channel = config.channels[name]
    if not person:
        if channel.audience in ("mail", "direct"):
            raise Invalid(f"{name} is now for single people, and this names nobody")
        return None
    if channel.audience == "room":
        raise Invalid(f"{name} is now a room, where what is for one person must not go")
    if (address := config.address_of(channel, person)) is None:
        raise Invalid(f"no {channel.type} address is known for {person}")
    return address


async def _siblings(gateway: Gateway, letter: Letter, notice: Notice) -> list[Letter]:
    """Those that went the same way about the same decision."""
    letters = await gateway.store.outbox.of_sessions([letter.session])
    return [
        each
        for each in letters
        if isinstance(other := each.message, Notice)
        and (other.decision, other.channel, other.approver)
        == (notice.decision, notice.channel, notice.approver)
        and other.occasion != "closed"
    ]


def _is_told_elsewhere(
    config: Config, channel: Channel, decision: Decision, notice: Notice
) -> bool:
    """Not everybody is on every channel, which is a fault only for one who is on none."""
    if not notice.approver or config.reaches(channel, notice.approver):
        return False
    others = (config.channels.get(name) for name in decision.policy.channels)
    return any(other and config.reaches(other, notice.approver) for other in others)


def _has_link(gateway: Gateway, decision: Decision, notice: Notice) -> bool:
    """A room's link is nobody's, so it is of no use to named approvers without a sign-in."""
    is_usable = bool(notice.approver) or not decision.approvers or bool(gateway.provider)
    return decision.status == "open" and is_usable


def _url(gateway: Gateway, token: str) -> str:
    return f"{gateway.public_url}/decide/{token}"
