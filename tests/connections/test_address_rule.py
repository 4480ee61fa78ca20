"""The address rule and the URL rule, as pure functions. Nothing here opens a socket."""

import posixpath
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.core.actions import ActionFailed
from hookline.core.errors import Invalid
from hookline.services.http.addresses import is_public, literal, may_reach, parse_allowed
from hookline.services.http.transport import is_under
from hookline.services.http.urls import resolve
from tests.definitions.support import SEEDED

BASE = "https://api.example.com/v1"


def within(*networks):
    return st.one_of(st.ip_addresses(network=ip_network(each)) for each in networks)


INNER_V4 = within(
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
)
INNER_V6 = within(
    *("::/96", "fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8", "64:ff9b:1::/48"),
    *("100::/64", "2001::/32", "2001:db8::/32", "2002::/16"),
)


@SEEDED
@given(INNER_V4 | INNER_V6)
def test_no_inner_address_is_public(address):
    assert not is_public(address)


@SEEDED
@given(INNER_V4)
def test_wrapping_an_inner_address_in_ipv6_does_not_make_it_public(address):
    wrapped = [IPv6Address(f"{p}{address}") for p in ("::ffff:", "64:ff9b::", "::", "::ffff:0:")]
    wrapped.append(IPv6Address((0x2002 << 112) | (int(address) << 80) | 1))
    assert not any(map(is_public, wrapped))


@pytest.mark.parametrize(
    "text", ["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "64:ff9b::8.8.8.8"]
)
def test_public_addresses_pass(text):
    assert may_reach("example.com", 443, ip_address(text), [])


@SEEDED
@given(st.ip_addresses(v=4))
def test_every_spelling_of_a_number_is_read_as_the_address_that_it_is(address):
    number, (a, b, c, d) = int(address), address.packed
    spellings = [
        *(str(number), hex(number), f"0{number:o}", f"{address}."),
        *(f"{a}.{number & 0xFFFFFF}", f"{a}.{b}.{number & 0xFFFF}", f"0{a:o}.{hex(b)}.{c}.{d}"),
    ]
    assert set(map(literal, spellings)) == {address}


@pytest.mark.parametrize(
    ("allowed", "host", "port", "expected"),
    [
        ("Wiki.Internal", "wiki.internal.", 80, True),
        ("wiki.internal", "my.wiki.internal", 80, False),
        ("wiki.internal:8080", "wiki.internal", 8080, True),
        ("wiki.internal:8080", "wiki.internal", 80, False),
        ("a, 10.1.0.0/16 ,", "any.name", 80, True),
        ("10.2.0.0/16, ::1, [::1]:80, fd00::/8", "any.name", 80, False),
        ("10.1.2.3:80", "10.1.2.3", 80, True),
        ("10.1.2.3:80", "10.1.2.3", 81, False),
    ],
)
def test_the_operator_allows_hosts_ports_and_networks(allowed, host, port, expected):
    for address in (IPv4Address("10.1.2.3"), IPv6Address("::ffff:10.1.2.3")):
        assert may_reach(host, port, address, parse_allowed(allowed)) is expected


@pytest.mark.parametrize(
    "text", ["*", "http://wiki", "a b", "a:0", "a:70000", "10.0.0.1/8", "10.0.0.256", "10.1", "[a]"]
)
def test_an_entry_that_means_nothing_is_refused(text):
    with pytest.raises(Invalid, match="HOOKLINE_ALLOW_HOSTS holds"):
        parse_allowed(text)


@pytest.mark.parametrize(
    ("url", "tail"),
    [
        ("/a", "/a"),
        ("a/b.c?next=../d", "/a/b.c?next=../d"),
        ("", ""),
        ("?a=1", "?a=1"),
        ("jobs:run", "/jobs:run"),
        ("/group%2Fproject", "/group%2Fproject"),
        ("@other.example.com", "/@other.example.com"),
    ],
)
def test_a_relative_url_is_appended(url, tail):
    assert resolve(url, BASE) == BASE + tail


@pytest.mark.parametrize(
    "path",
    [
        *("/..", "/a/./b", "/%2e%2E/a", "/.%2e/a", "/%252e%252e/a", "/a%2f..%2fb", "/..;x/a"),
        *("/a\\b", "/a%5cb", "/.\t./a", "/a\n", "/a#/b", "/%61dmin", "/..%00/a"),
    ],
)
def test_a_path_that_could_mean_another_is_refused_with_or_without_a_connection(path):
    for url, base in ((path, BASE), (BASE + path, None)):
        with pytest.raises(ActionFailed):
            resolve(url, base)


@pytest.mark.parametrize(
    ("url", "base"),
    [
        *((url, BASE) for url in (f"{BASE}/a", "//example.com/a", "HTTP://example.com", " /a")),
        *((url, None) for url in ("/a", "//example.com", "file:///a", "https:///a")),
        ("https://api.example.com@example.org/", None),
        ("https://example.org?.example.com/", None),
    ],
)
def test_a_url_of_the_wrong_form_is_refused(url, base):
    with pytest.raises(ActionFailed):
        resolve(url, base)


PIECES = ["/", "/", ".", "..", "%2e", "%2E", "%2f", "%25", "2e", "\\", "?", "#", "@", ":", ";", "a"]


@SEEDED
@given(st.lists(st.sampled_from([*PIECES, " ", "\t", "http:", "é"]), max_size=8).map("".join))
def test_whatever_is_accepted_stays_under_the_base_however_often_it_is_decoded(text):
    try:
        url = httpx2.URL(resolve(text, BASE))
    except ActionFailed:
        return
    assert is_under(url, httpx2.URL(BASE))
    path = url.raw_path.decode().partition("?")[0]
    for _ in range(4):
        assert f"{posixpath.normpath(path)}/".startswith("/v1/")
        path = unquote(path)
