"""Chat sources: webhook senders whose events are messages, and whose threads take replies."""

from hookline_deployments.sources.chat.http import HttpChat
from hookline_deployments.sources.chat.slack import SlackChat
from hookline_deployments.sources.chat.telegram import TelegramChat

__all__ = ["BOTS", "AnyChat", "HttpChat", "SlackChat", "TelegramChat"]

AnyChat = SlackChat | TelegramChat | HttpChat

BOTS: dict[str, type[SlackChat | TelegramChat]] = {"slack": SlackChat, "telegram": TelegramChat}
"""By sender, those whose replies are posted. A front end reads its own."""
