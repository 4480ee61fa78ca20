"""Names and certificates, with a stand-in for DNS that answers with loopback alone."""

import asyncio
import socket
import ssl
from ipaddress import ip_address

import httpx2
import pytest
import trustme

from hookline.core.actions import ActionFailed
from hookline.services.http.addresses import parse_allowed
from hookline.services.http.client import Call, send
from hookline.services.http.transport import GuardedTransport, Network
from tests.support.http_server import RecordingServer

pytestmark = pytest.mark.anyio

FIRST, SECOND = ip_address("127.0.0.1"), ip_address("127.0.0.2")


def network(allowed, *answers):
    remaining = list(answers)

    async def resolve(_):
        return remaining.pop(0)

    return Network(parse_allowed(allowed), resolve)


async def post(network, url, seconds=30):
    deadline = asyncio.get_running_loop().time() + seconds
    return await send(network, Call("POST", httpx2.URL(url)), None, deadline)


async def test_a_name_is_resolved_once_and_the_judged_address_is_dialled(server):
    host = f"shop.test:{server.server_port}"
    assert (await post(network("127.0.0.1", [FIRST]), f"http://{host}/")).status == 200
    assert server.requests[0].headers["host"] == host


async def test_one_refused_address_refuses_the_name(server):
    with pytest.raises(ActionFailed, match="not a public address"):
        await post(network("127.0.0.1", [FIRST, SECOND]), f"http://shop.test:{server.server_port}/")
    assert server.requests == []


async def test_the_next_address_is_tried_when_one_is_down(server):
    with socket.socket() as held:
        held.bind((str(SECOND), server.server_port))
        await post(network("shop.test", [SECOND, FIRST]), f"http://shop.test:{server.server_port}/")
    assert len(server.requests) == 1


async def test_dns_that_fails_or_hangs_is_a_certain_failure():
    async def fail(_):
        raise socket.gaierror

    for resolve in (fail, lambda _: asyncio.Event().wait()):
        with pytest.raises(ActionFailed):
            await post(Network([], resolve), "http://shop.test/", 0.1)


async def test_the_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    authority, tls, names = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("shop.test").configure_cert(tls)
    tls.sni_callback = lambda _, name, __: names.append(name)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    trusting = network("127.0.0.1", [FIRST], [FIRST])

    with RecordingServer(tls=tls) as server:
        await post(trusting, f"https://shop.test:{server.server_port}/")
        with pytest.raises(ActionFailed, match="certificate is not trusted"):
            await post(trusting, f"https://other.test:{server.server_port}/")

    assert (names, len(server.requests)) == (["shop.test", "other.test"], 1)


async def test_a_transport_that_is_halted_while_it_connects_sends_nothing(server):
    async def resolve(_):
        transport.halted = True
        return [FIRST]

    transport = GuardedTransport(Network(parse_allowed("shop.test"), resolve), None)
    request = httpx2.Request("POST", f"http://shop.test:{server.server_port}/")
    with pytest.raises(ActionFailed):
        await transport.handle_async_request(request)
    assert (transport.sent, server.requests) == (False, [])


async def test_a_handshake_that_hangs_is_a_certain_failure():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ActionFailed):
        await post(network("127.0.0.1"), f"https://127.0.0.1:{silent.getsockname()[1]}/", 0.3)
