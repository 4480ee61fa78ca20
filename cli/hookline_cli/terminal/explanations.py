"""Deliveries, replays and refusals in words. No reason is shortened."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import NoReturn

import typer

from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline_cli.terminal.output import Record, cell, print_one

BODY_LINES = 40

_FIRINGS = {
    "delivered": "delivered to its session",
    "waiting": "waiting for its session to take it",
    "expired": "expired before its session waited for it",
    "ignored": "ignored, since its session had finished",
    "skipped": "skipped, since an earlier run had not finished",
}


def print_delivery(delivery: Record) -> None:
    names = ("id", "deployment", "source_type", "event", "sender_id", "received_at", "version")
    head = {name: delivery[name] for name in (*names, "replay_of", "outcome", "note")}
    if count := delivery["repeats"]:
        times = "once" if count == 1 else f"{count} times"
        head["repeats"] = f"came again {times}, last at {delivery['last_repeat_at']}"
    print_one(head, as_json=False)
    for number, route in enumerate(delivery["routes"], 1):
        _say(f"\nRoute {number}, to {_target(route)}: {route['outcome']}")
        for line in _route(route):
            _say(f"  {line}")
    for title in ("headers", "query"):
        if delivery[title]:
            print(f"\n{title.capitalize()}")
        for name, value in delivery[title].items():
            _say(f"  {name}: {value}")
    if (body := delivery["body"]) is not None:
        text = body if isinstance(body, str) else json.dumps(body, indent=2, ensure_ascii=False)
        lines = text.splitlines()
        print("\nBody", *(f"  {cell(line, 500)}" for line in lines[:BODY_LINES]), sep="\n")
        if rest := lines[BODY_LINES:]:
            print(f"  … and {len(rest):,} more lines, which --json shows")


def _route(route: Record) -> Iterator[str]:
    reason, when = route["reason"] or "", route["when"]
    if when and when not in reason:
        yield f"when: {' '.join(when.split())}"
    if reason:
        yield reason
    if hold := route["held"]:
        key = "" if hold["key"] is None else f" behind the key {hold['key']!r}"
        yield f"held by {hold['control']}{key} since {hold['since']}, with {hold['ahead']:,} ahead"
    elif into := route["merged_into"]:
        yield f"merged into the delivery {into['delivery']}"
    elif route["firing"]:
        yield _FIRINGS[route["firing"]]
    if route["session"] and route["firing"] != "skipped":
        yield f"hookline sessions show {(route['merged_into'] or route)['session']}"


def is_rejected(receipt: Record) -> bool:
    return bool(receipt["rejected"] and not receipt["sessions"])


def end_with_receipt(receipt: Record, environment: str, as_json: bool) -> NoReturn:
    print_one(receipt, as_json)
    if not receipt["sessions"] and not as_json:
        flag = "" if environment == DEFAULT_ENVIRONMENT else f" --env {environment}"
        print(f"No route fired. To see why: hookline deliveries show {receipt['delivery']}{flag}")
    raise typer.Exit(1 if is_rejected(receipt) else 0)


def print_replay(replay: Record) -> None:
    id, receipt, now = replay["replay_of"], replay["receipt"], replay["now"]
    if replay["refused"]:
        _say(f"{id}  refused: {replay['refused']}")
    elif replay["repeat"]:
        _say(f"{id}  replayed before, as {receipt['delivery']}")
    elif receipt:
        causes = "; ".join(f"{each['workflow']}: {each['reason']}" for each in receipt["rejected"])
        fired = ", ".join(receipt["sessions"]) or "no route fired"
        _say(f"{id}  replayed as {receipt['delivery']}: {fired}  {causes}".rstrip())
    if now:
        _say(f"{id}  then {replay['then']['outcome']}, now {now['outcome']}")
        for when, routing in (("then", replay["then"]), ("now", now)):
            if routing["note"]:
                _say(f"  {when}: {routing['note']}")
        for number, pair in enumerate(zip_longest(replay["then"]["routes"], now["routes"]), 1):
            for when, route in zip(("then", "now "), pair, strict=True):
                if route:
                    reason = f" ({route['reason']})" if route["reason"] else ""
                    _say(f"  route {number} {when}  {_target(route)}: {route['outcome']}{reason}")


def print_refusal(refusal: Record) -> None:
    _say(f"{refusal['deployment']}: {refusal['cause']}")
    _say(f"  {refusal['count']:,} from {refusal['first_at']} to {refusal['last_at']}")
    for sample in refusal["samples"]:
        size = "size unknown" if sample["size"] is None else f"{sample['size']:,} bytes"
        _say(f"  {sample['at']}  {sample['peer']}  {size}  {sample['user_agent'] or ''}".rstrip())
        _say(f"    headers: {', '.join(sample['header_names'])}")


def _target(route: Record) -> str:
    return f"{route['workflow']} as {route['trigger']}"


def _say(line: str) -> None:
    if line.startswith("\n"):
        print()
    print(cell(line.removeprefix("\n"), len(line)))
