"""An approver's link, from the outbox to its channel."""

from hookline.core.letters import Notice
from hookline.store.outbox import OutboxStatus
from hookline_gateway.gateway import Gateway
from hookline_gateway.mail import send_mail
from hookline_gateway.rendering import one_line


async def send_notice(gateway: Gateway, notice: Notice, *, terminal_only: bool) -> OutboxStatus:
    catalog, decisions = gateway.catalog, gateway.store.decisions
    decision = await decisions.get(notice.decision)
    question = decision.question
    if decision.status != "open":
        return "skipped"

    async def make_link() -> str:
        token = await decisions.new_link(decision.id, notice.approver)
        return f"{gateway.public_url}/decide/{token}"

    if terminal_only or notice.channel is None or notice.approver is None:
        about = one_line(" · ".join(filter(None, [question.title, question.subject])))
        print(f"\n{about}\nLink for {notice.approver or 'anyone'}: {await make_link()}", flush=True)
        return "sent"
    # The current version comes first, so that publishing can mend a wrong channel.
    current = catalog.current(decision.environment).config.channels
    channels = (await catalog.pinned(question.version)).config.channels | current
    channel = channels[notice.channel]
    address = channel.address(catalog.secrets, decision.environment)
    await send_mail(address, channel.sender, notice.approver, question, make_link)
    return "sent"
