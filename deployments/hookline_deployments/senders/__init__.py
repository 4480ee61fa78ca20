"""Webhook senders. To add one, write its class and name it here."""

from hookline_deployments.senders.cloudevents import CloudEvents
from hookline_deployments.senders.discord import Discord
from hookline_deployments.senders.github import GitHub
from hookline_deployments.senders.gitlab import GitLab
from hookline_deployments.senders.graph import Graph
from hookline_deployments.senders.jwt import Jwt
from hookline_deployments.senders.linear import Linear
from hookline_deployments.senders.meta import Meta
from hookline_deployments.senders.own import Hmac, Token, Unsigned
from hookline_deployments.senders.pubsub import PubSub
from hookline_deployments.senders.shopify import Shopify
from hookline_deployments.senders.slack import Slack
from hookline_deployments.senders.standard import Standard
from hookline_deployments.senders.stripe import Stripe
from hookline_deployments.senders.teams import Teams
from hookline_deployments.senders.telegram import Telegram
from hookline_deployments.senders.twilio import Twilio
from hookline_deployments.senders.zoom import Zoom

AnySender = (
    Hmac | Token | Jwt | Unsigned | GitHub | GitLab | Stripe | Slack | Shopify | Standard | Twilio
    | Linear | Meta | Zoom | Graph | Teams | Discord | Telegram | PubSub | CloudEvents
)  # fmt: skip
