"""The tool `rest__request`."""

from typing import Any

from hookline.core.actions import ActionFailed, Prepared
from hookline.core.values import to_json
from hookline.definitions.reading.problems import suggest
from hookline.services.http import urls
from hookline_deployments.connections import encoding
from hookline_deployments.connections.http_calls import Outgoing, Passage, prepare_request
from hookline_deployments.connections.names import METHODS, REST


def prepare_rest(passage: Passage, arguments: dict[str, Any]) -> Prepared:
    known = REST.parameters["properties"]
    for name in arguments.keys() - known.keys():
        raise ActionFailed(f"{REST.name} has no argument {name!r}. {suggest(name, known)}")
    method, url, headers, body, form = map(
        arguments.get, ("method", "url", "headers", "body", "form")
    )
    if method not in METHODS:
        raise ActionFailed(f"`method` must be one of {', '.join(METHODS)}")
    if not isinstance(url, str):
        raise ActionFailed("`url` must be text")
    if not isinstance(headers, dict | None) or not isinstance(form, dict | None):
        raise ActionFailed("`headers` and `form` must be objects")
    if body is not None and form is not None:
        raise ActionFailed("give `body` or `form`, not both")
    given = {name: encoding.scalar(v) for name, v in (headers or {}).items() if v is not None}
    target = urls.resolve(url, passage.base_url)
    return prepare_request(passage, Outgoing(method, target, given, *_content(body, form)))


def _content(body: Any, form: dict[str, Any] | None) -> tuple[bytes | None, str | None]:
    if form is not None:
        return encoding.form(form), encoding.FORM
    if body is None:
        return None, None
    if isinstance(body, str):
        return body.encode(), None
    return to_json(body).encode(), encoding.JSON
