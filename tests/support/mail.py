"""A real SMTP server on loopback."""

import email
import email.policy
import re

from aiosmtpd.controller import Controller

from tests.support.postgres import free_port
from tests.support.waiting import until


class Mailbox:
    def __init__(self, **options):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.channel = {"type": "smtp", "url": self.url, "from": "approvals@example.com"}
        self.mails = []
        self.refusals = {}
        """The answers to give for an address, before it is accepted."""
        self.verdict = lambda: "250 OK"
        """The answer to a whole message."""
        self._options = options
        self._controller = None

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, **self._options)
        self._controller.start()
        return self

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def to(self, address, number=1):
        """The `number`th mail to an address, once it has come."""
        return until(lambda: [mail for to, mail in self.mails if to == [address]][number - 1 :])[0]

    def link(self, address, number=1):
        """The `number`th link, once it has come. A mail that follows up has none."""

        def links():
            texts = (m.get_body("plain").get_content() for to, m in self.mails if to == [address])
            return re.findall(r"http\S+/decide/\S+", "".join(texts))

        return until(lambda: links()[number - 1 :])[0]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return self.verdict()
