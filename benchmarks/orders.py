"""The webhook that every contender is sent, and the result it must reach."""

import base64
import hmac
import json
import random

PATH = "/hooks/default/orders"
SECRET = "benchmark-secret"
BODY_BYTES = 1024
UNIT_PRICE = 1250


def sign(body: bytes) -> str:
    return hmac.digest(SECRET.encode(), body, "sha256").hex()


def request(number: int) -> bytes:
    """The whole HTTP request for one order. Each number gives a different total."""
    order = {"quantity": number, "unit_price": UNIT_PRICE, "note": ""}
    order["note"] = _text(number, BODY_BYTES - len(json.dumps(order)))
    return _signed(PATH, number, order)


def large_request(number: int) -> bytes:
    """25 kB in some 900 values, for the deployment of whose ten routes one wants it."""
    notes = _text(number, 230 * 61)
    lines = [{"sku": f"item-{n:06}", "count": 1, "note": notes[n::230]} for n in range(230)]
    order = {"kind": number % 10, "quantity": number, "unit_price": UNIT_PRICE, "lines": lines}
    return _signed("/hooks/default/filtered", number, order)


def _text(seed: int, length: int) -> str:
    """Text that does not compress."""
    return base64.urlsafe_b64encode(random.Random(seed).randbytes(length)).decode()[:length]


def _signed(path: str, number: int, order: dict) -> bytes:
    body = json.dumps(order).encode()
    head = (
        f"POST {path} HTTP/1.1\r\n"
        "Host: 127.0.0.1\r\n"
        "Content-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n"
        f"Idempotency-Key: order-{number}\r\n"
        f"X-Signature: {sign(body)}\r\n\r\n"
    )
    return head.encode() + body


def total(number: int) -> int:
    """The order's price, less 10% discount, plus 20% tax."""
    return number * UNIT_PRICE * 90 // 100 * 120 // 100
