"""`/decide/{token}`: one approver's page. Scanners fetch links, so only its forms' POSTs act."""

from typing import NamedTuple
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import Response

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.decisions import MAX_COMMENT, Decision, Evidence, Vote, identity
from hookline.core.errors import Forbidden, HooklineError, Invalid, NotFound
from hookline.core.texts import clean_text
from hookline.core.voting import AlreadyClosed, aged
from hookline.store.sessions.links import Link
from hookline_gateway.auth import sign_in
from hookline_gateway.auth.sign_in import Visitor
from hookline_gateway.gateway import Gateway
from hookline_gateway.web import pages
from hookline_gateway.web.bodies import read_limited
from hookline_gateway.web.downloads import as_download
from hookline_gateway.web.problems import status_of

ANYONE = "the link's holder"
SHOWN_CHARACTERS = 50_000
MAX_FORM = 500_000

Form = dict[str, list[str]]


class Exhibit(NamedTuple):
    file: Evidence
    text: str | None
    is_whole: bool = True


class Guest(NamedTuple):
    """Someone who has opened a link."""

    link: Link
    visitor: Visitor | None
    """Looked for only where the link needs a sign-in."""

    @property
    def name(self) -> str | None:
        """Whom they decide as. None if they have not shown that the link is theirs."""
        link, visitor = self.link, self.visitor
        if not link.needs_sign_in:
            return link.approver or ANYONE
        owners = [link.approver] if link.approver else link.decision.approvers
        theirs = (o for o in owners if visitor and identity(o) == identity(visitor.address))
        return next(theirs, None)


async def show(gateway: Gateway, request: Request) -> Response:
    try:
        guest = await _guest(gateway, request)
        is_post = request.method == "POST"
        body = await read_limited(request, MAX_FORM) if is_post else b""
        form = parse_qs(body.decode(errors="replace"))
        if guest.link.expires_at <= clock.now():
            return await _expired(gateway, guest.link, "renew" in form)
        if guest.name is None:
            status = 403 if guest.visitor or is_post else 200
            return pages.page("sign_in.html", status, guest=guest)
        return await (_answer(gateway, guest, form) if is_post else _show(gateway, guest))
    except HooklineError as error:
        return pages.trouble("trouble.html", error)


async def begin_sign_in(gateway: Gateway, request: Request) -> Response:
    try:
        link = (await _guest(gateway, request)).link
        return await sign_in.begin(gateway, request, f"/decide/{link.token}")
    except HooklineError as error:
        return pages.trouble("trouble.html", error)


async def download(gateway: Gateway, request: Request) -> Response:
    guest, index, now = await _guest(gateway, request), request.path_params["index"], clock.now()
    decision = aged(guest.link.decision, now)
    if guest.name is None or guest.link.expires_at <= now:
        raise Forbidden("open the decision's page first")
    file = {str(n): each for n, each in enumerate(decision.question.evidence)}.get(index)
    if decision.status != "open" or not (file and file.digest):
        raise NotFound("there is no such evidence, or the decision is closed")
    content = await gateway.store.sessions.content(decision.session, file.digest)
    return as_download(file.path, content)


async def _guest(gateway: Gateway, request: Request) -> Guest:
    try:
        link = await gateway.store.links.find(request.path_params["token"])
    except NotFound:
        gateway.guesses.note(request)
        raise
    return Guest(link, await sign_in.visitor(gateway, request) if link.needs_sign_in else None)


async def _expired(gateway: Gateway, link: Link, renews: bool) -> Response:
    """It shows nothing of the decision, since an old link may be in anybody's hands."""
    is_open = aged(link.decision, clock.now()).status == "open"
    if renews := renews and is_open:
        await gateway.store.links.renew(link)
    is_renewed = renews or link.is_renewed
    return pages.page(
        "expired.html", 200 if renews else 410, is_open=is_open, is_renewed=is_renewed
    )


async def _answer(gateway: Gateway, guest: Guest, form: Form) -> Response:
    assert guest.name
    # Two choices at once are no choice.
    choice = " ".join(form.get("choice", ()))
    comment = clean_text(form.get("comment", [""])[0]).replace("\r\n", "\n").strip()
    vote = Vote(guest.name, choice, comment or None, clock.now(), "link")
    try:
        if guest.visitor:
            sign_in.check_csrf(guest.visitor, form.get(sign_in.CSRF_FIELD, [""])[0])
            vote.signed_in = True
        decision = await gateway.store.decisions.vote(
            guest.link.decision, vote, Actor(guest.name, "link")
        )
    except AlreadyClosed as late:
        return pages.page("closed.html", 409, decision=late.decision, name=guest.name)
    except (Invalid, Forbidden) as mistake:
        return await _show(gateway, guest, mistake, comment)
    return await _show(gateway, guest._replace(link=guest.link._replace(decision=decision)))


async def _show(
    gateway: Gateway, guest: Guest, mistake: HooklineError | None = None, comment: str = ""
) -> Response:
    decision = aged(guest.link.decision, clock.now())
    if decision.status != "open":
        return pages.page("closed.html", 200, decision=decision, name=guest.name)
    return pages.page(
        "open.html",
        status_of(mistake) if mistake else 200,
        decision=decision,
        guest=guest,
        exhibits=[await _exhibit(gateway, decision, file) for file in decision.question.evidence],
        mistake=mistake,
        comment=comment,
        max_comment=MAX_COMMENT,
        csrf_field=sign_in.CSRF_FIELD,
    )


async def _exhibit(gateway: Gateway, decision: Decision, file: Evidence) -> Exhibit:
    if file.digest is None:
        return Exhibit(file, None)
    try:
        text = (await gateway.store.sessions.content(decision.session, file.digest)).decode()
    except UnicodeDecodeError:
        return Exhibit(file, None)
    return Exhibit(file, text[:SHOWN_CHARACTERS], len(text) <= SHOWN_CHARACTERS)
