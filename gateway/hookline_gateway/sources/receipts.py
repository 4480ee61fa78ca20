"""What a hook answers. So do an `http` chat and a replay."""

from typing import Any

from starlette.responses import Response

from hookline.core.deliveries import Receipt
from hookline.core.errors import Unreadable
from hookline.core.values import to_json
from hookline_gateway.sources.intake import Taken
from hookline_gateway.web.problems import problem, status_of


def as_json(receipt: Receipt) -> dict[str, Any]:
    rejected = [{"workflow": each.workflow, "reason": each.reason} for each in receipt.rejections]
    return {"delivery": receipt.delivery, "sessions": receipt.sessions, "rejected": rejected}


def answer(taken: Taken, *, is_provider: bool) -> Response:
    return refusal(taken, is_provider=is_provider) or success(as_json(taken.receipt), taken.receipt)


def answer_batch(receipts: list[Receipt]) -> Response:
    whole = {
        "delivery": receipts[0].delivery if receipts else None,
        "deliveries": [receipt.delivery for receipt in receipts],
        "sessions": list(dict.fromkeys(id for receipt in receipts for id in receipt.sessions)),
        "rejected": [each for receipt in receipts for each in as_json(receipt)["rejected"]],
    }
    return success(whole, *receipts)


def refusal(taken: Taken, *, is_provider: bool) -> Response | None:
    """A provider is refused only what cannot be read, since it would retry or drop the endpoint."""
    receipt, fault = taken
    if fault and (isinstance(fault, Unreadable) or not is_provider):
        return problem(status_of(fault), str(fault), **as_json(receipt))
    if receipt.rejections and not receipt.sessions and not is_provider:
        causes = "; ".join(f"{each.workflow}: {each.reason}" for each in receipt.rejections)
        return problem(422, causes, **as_json(receipt))
    return None


def success(body: dict[str, Any], *receipts: Receipt) -> Response:
    return Response(to_json(body), headers=headers_for(*receipts), media_type="application/json")


def headers_for(*receipts: Receipt) -> dict[str, str]:
    is_repeat = receipts and all(receipt.is_repeat for receipt in receipts)
    return {"idempotent-replayed": "true"} if is_repeat else {}
