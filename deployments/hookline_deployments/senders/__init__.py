"""Webhook senders. To add one, write its class and name it here."""

from hookline_deployments.senders.github import GitHub
from hookline_deployments.senders.own import Hmac, Token, Unsigned
from hookline_deployments.senders.slack import Slack
from hookline_deployments.senders.standard import Standard
from hookline_deployments.senders.stripe import Stripe
from hookline_deployments.senders.telegram import Telegram

AnySender = Hmac | Token | Unsigned | GitHub | Stripe | Standard | Slack | Telegram
