from typing import Any, Literal

from hookline.core.deliveries import Request
from hookline_deployments.senders import standard
from hookline_deployments.senders.base import Headers, Identity, Provider, header, require_match

_TOKEN = "x-gitlab-token"


class GitLab(Provider):
    """The secret token, or from GitLab 19 a signing token, which begins with `whsec_`."""

    sender: Literal["gitlab"]

    withheld = (_TOKEN, "webhook-signature")
    labels = Identity("webhook-id", "x-gitlab-event")

    def verify(self, request: Request, secrets: list[str], now: int) -> None:
        signing = [secret for secret in secrets if _signs(secret)]
        # A hook may send both, of which the deployment has only one.
        if signing and "webhook-signature" in request.headers:
            standard.verify(request, signing, now)
        else:
            require_match([header(request, _TOKEN)], secrets)

    def sign(self, request: Request, secret: str, now: int) -> Headers:
        return standard.sign(request, secret, now) if _signs(secret) else {_TOKEN: secret}

    def identify(self, headers: Headers, body: Any) -> Identity:
        # Not X-Gitlab-Event-UUID, which chained events share.
        id = headers.get("webhook-id") or headers.get("idempotency-key")
        return Identity(id, headers.get("x-gitlab-event"))

    def secret_fault(self, secret: str) -> str | None:
        return standard.secret_fault(secret) if _signs(secret) else None


def _signs(secret: str) -> bool:
    return secret.startswith("whsec_")
