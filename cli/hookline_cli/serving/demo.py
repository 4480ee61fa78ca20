"""The example, from a signed webhook to a decided session."""

import asyncio
import tempfile
from pathlib import Path

import httpx2

from hookline.core.deliveries import Request
from hookline.core.snapshots import FINISHED
from hookline.process.tasks import in_background
from hookline.services.secrets import DEFAULT_ENVIRONMENT
from hookline_cli.client.signing import signed, signing_key
from hookline_cli.local import starter
from hookline_cli.local.data import DATA
from hookline_cli.local.variables import ProcessVariables
from hookline_cli.serving.up import Server
from hookline_deployments.senders.base import Sender
from hookline_gateway.console import sign_in_link
from hookline_gateway.gateway import Gateway


async def run_demo(port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="hookline-demo-") as scratch:
        directory = Path(scratch)
        await asyncio.to_thread(starter.write_starter, directory)
        # The demo must not publish itself over whatever HOOKLINE_DATABASE_URL names.
        variables = ProcessVariables(directory, inherit=False)
        server = Server(directory, directory / DATA, port, variables)
        async with server.running() as node:
            print(f"Hookline is serving its example at {node.url}. Ctrl-C ends it.")
            print(f"The console: {sign_in_link(node.gateway, node.url)}")
            async with in_background(_play(directory, node.gateway)):
                await node.stopped()


async def _play(directory: Path, gateway: Gateway) -> None:
    source = (
        gateway.environments.current(DEFAULT_ENVIRONMENT).deployments[starter.DEPLOYMENT].source
    )
    assert isinstance(source, Sender)
    body = (directory / starter.PAYLOAD).read_bytes()
    key = signing_key(source, gateway.environments.secrets, DEFAULT_ENVIRONMENT)
    hook = f"{gateway.public_url}/hooks/{DEFAULT_ENVIRONMENT}/{starter.DEPLOYMENT}"
    request = Request({"content-type": "application/json"}, {}, body)
    headers = signed(source, request, key, hook, {}).headers
    print(f"Sending a signed Stripe event, charge.dispute.created, to {hook}")
    print("Open the link below to decide what happens to it.", flush=True)
    async with httpx2.AsyncClient(trust_env=False) as client:
        [id] = (await client.post(hook, content=body, headers=headers)).json()["sessions"]

    sessions = gateway.store.sessions
    await sessions.wait(DEFAULT_ENVIRONMENT, id, FINISHED, float("inf"))
    if (record := await sessions.get(DEFAULT_ENVIRONMENT, id)).status in FINISHED:
        print(f"\nThe session is {record.status}: {record.session.reply()}")
        print("To make this your own: hookline init my-hooks", flush=True)
