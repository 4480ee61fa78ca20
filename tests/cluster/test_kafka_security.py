"""A broker that wants TLS, and a password or a client's certificate."""

import pytest
import trustme
from cryptography.hazmat.primitives import serialization as pem

from tests.support.cluster import logged, probe
from tests.support.files import TRIVIAL, deployment
from tests.support.kafka import Kafka, find_jars
from tests.support.waiting import until

PASSWORD = "open-sesame-7731"
JAAS = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    for name, identity in (("broker", "127.0.0.1"), ("client", "hookline.example.com")):
        pair = authority.issue_cert(identity)
        pair.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        pair.private_key_pem.write_to_path(folder / f"{name}.key")
    # Kafka reads keys only as PKCS #8.
    key = pem.load_pem_private_key((folder / "broker.key").read_bytes(), None)
    pkcs8 = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (folder / "store.pem").write_bytes(pkcs8 + (folder / "broker.pem").read_bytes())
    return folder


@pytest.fixture(scope="module")
def kafka(certificates):
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "store.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "ca.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{JAAS}.plain.PlainLoginModule required user_me="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{JAAS}.scram.ScramLoginModule required;"
        ),
    }
    scram = f"SCRAM-SHA-512=[name=me,password={PASSWORD}]"
    with Kafka(find_jars(), ("SSL", "SASL_SSL"), settings, scram) as broker:
        yield broker


@pytest.fixture
def secured(kafka, certificates):
    def variables(listener, **settings):
        given = {"BROKERS": f"127.0.0.1:{kafka.ports[listener]}", "TLS": "true"}
        given |= {"CA_FILE": "ca.pem"} | settings
        return {
            f"HOOKLINE_KAFKA_{name}": certificates / value if name.endswith("_FILE") else value
            for name, value in given.items()
        }

    return variables


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("SASL_SSL", {"USERNAME": "me", "PASSWORD": PASSWORD}),
        ("SASL_SSL", {"USERNAME": "me", "PASSWORD": PASSWORD, "SASL_MECHANISM": "SCRAM-SHA-512"}),
        ("SSL", {"CERT_FILE": "client.pem", "KEY_FILE": "client.key"}),
    ],
    ids=["plain", "scram", "certificate"],
)
def test_a_workflow_runs_through_a_secured_broker(up, kafka, secured, listener, settings):
    api = up(TRIVIAL | deployment(), **kafka.new_topics() | secured(listener, **settings))

    assert api.finished(api.fire("in", {}))["status"] == "completed"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"PASSWORD": "wrong-sesame"}, "Authentication failed"),
        ({"PASSWORD": PASSWORD, "CA_FILE": "stranger.pem"}, "certificate verify failed"),
    ],
    ids=["password", "authority"],
)
def test_a_gateway_that_is_not_let_in_says_why_and_is_never_ready(
    streamed, secured, settings, cause
):
    gateway = streamed.serve("gateway", **secured("SASL_SSL", USERNAME="me", **settings))

    until(lambda: logged(gateway, "cannot connect to Kafka"))

    assert cause in gateway.output
    assert "sesame" not in gateway.output
    assert [probe(gateway, path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
