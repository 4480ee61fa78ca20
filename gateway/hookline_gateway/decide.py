"""`/decide/{token}`: one approver's page. Scanners fetch links, so only its form's POST decides."""

from typing import NamedTuple
from urllib.parse import parse_qs, quote

from starlette.requests import Request
from starlette.responses import Response

from hookline.core import clock
from hookline.core.decisions import MAX_COMMENT, AlreadyClosed, Decision, Evidence, Vote
from hookline.core.errors import HooklineError, Invalid, NotFound
from hookline.core.values import clean_text
from hookline.store.decisions import Link
from hookline_gateway import pages
from hookline_gateway.bodies import read_limited
from hookline_gateway.gateway import Gateway
from hookline_gateway.problems import status_of

ANYONE = "the link's holder"
SHOWN_CHARACTERS = 50_000
MAX_FORM = 500_000


class Exhibit(NamedTuple):
    file: Evidence
    text: str | None
    is_whole: bool = True


async def page(gateway: Gateway, request: Request) -> Response:
    token = request.path_params["token"]
    try:
        link = await gateway.store.decisions.by_link(token)
        if request.method == "POST":
            return await _answer(gateway, request, link)
        return await _show(gateway, link, token)
    except HooklineError as error:
        return pages.page("trouble.html", status_of(error), error=error)


async def download(gateway: Gateway, request: Request) -> Response:
    decision, _ = await gateway.store.decisions.by_link(request.path_params["token"])
    files, index = decision.question.evidence, request.path_params["index"]
    if decision.status != "open" or index >= len(files) or not (digest := files[index].digest):
        raise NotFound("there is no such evidence, or the decision is closed")
    name = quote(files[index].path.rpartition("/")[2], safe="")
    headers = pages.HEADERS | {"content-disposition": f"attachment; filename*=UTF-8''{name}"}
    content = await gateway.store.sessions.content(decision.session, digest)
    return Response(content, headers=headers, media_type="application/octet-stream")


async def _answer(gateway: Gateway, request: Request, link: Link) -> Response:
    body = await read_limited(request, MAX_FORM)
    form = parse_qs(body.decode(errors="replace"))
    # Two choices at once are no choice.
    choice = " ".join(form.get("choice", ()))
    comment = clean_text(form.get("comment", [""])[0]).replace("\r\n", "\n").strip()
    vote = Vote(link.approver or ANYONE, choice, comment or None, clock.now(), "link")
    try:
        return _closed(await gateway.store.decisions.vote(link.decision, vote), link, 200)
    except AlreadyClosed as late:
        return _closed(late.decision, link, 409)
    except Invalid as mistake:
        return await _show(gateway, link, request.path_params["token"], str(mistake), comment)


async def _show(
    gateway: Gateway, link: Link, token: str, mistake: str | None = None, comment: str = ""
) -> Response:
    decision = link.decision
    if decision.status != "open":
        return _closed(decision, link, 200)
    return pages.page(
        "open.html",
        422 if mistake else 200,
        decision=decision,
        approver=link.approver,
        exhibits=[await _exhibit(gateway, decision, file) for file in decision.question.evidence],
        token=token,
        mistake=mistake,
        comment=comment,
        max_comment=MAX_COMMENT,
    )


def _closed(decision: Decision, link: Link, status: int) -> Response:
    return pages.page("closed.html", status, decision=decision, approver=link.approver)


async def _exhibit(gateway: Gateway, decision: Decision, file: Evidence) -> Exhibit:
    if file.digest is None:
        return Exhibit(file, None)
    try:
        text = (await gateway.store.sessions.content(decision.session, file.digest)).decode()
    except UnicodeDecodeError:
        return Exhibit(file, None)
    return Exhibit(file, text[:SHOWN_CHARACTERS], len(text) <= SHOWN_CHARACTERS)
