"""Where Kafka is, and how to be let in."""

import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from hookline.core.errors import Invalid
from hookline.process.settings import read_settings

_BROKER = re.compile(r"(\[[0-9A-Fa-f:]+\]|[\w.-]+)(:(?P<port>[0-9]{1,5}))?")


class KafkaSettings(BaseModel):
    """Each is set by the variable HOOKLINE_KAFKA_<NAME>."""

    brokers: list[str] = []
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")] = "hookline."
    partitions: Annotated[int, Field(ge=1, le=10_000)] = 12
    replicas: Annotated[int, Field(ge=1, le=100)] | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None

    @field_validator("brokers", mode="before")
    @classmethod
    def _split(cls, text: str) -> list[str]:
        brokers = text.replace(",", " ").split()
        matches = [_BROKER.fullmatch(broker) for broker in brokers]
        if not matches or not all(m and int(m["port"] or 0) < 2**16 for m in matches):
            raise ValueError("write the brokers like kafka-1:9092,kafka-2:9092")
        return brokers

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        given = self.model_fields_set
        for name, needed in (
            ("username", "password"),
            ("password", "username"),
            ("sasl_mechanism", "username"),
            ("key_file", "cert_file"),
        ):
            if name in given and needed not in given:
                raise Invalid(
                    f"HOOKLINE_KAFKA_{name.upper()} needs HOOKLINE_KAFKA_{needed.upper()}"
                )
        if (self.ca_file or self.cert_file) and not self.tls:
            raise Invalid("certificates for Kafka need HOOKLINE_KAFKA_TLS=true")
        return self

    @property
    def firings_topic(self) -> str:
        return f"{self.prefix}firings"

    @property
    def sessions_topic(self) -> str:
        return f"{self.prefix}sessions"

    @property
    def group(self) -> str:
        return f"{self.prefix}runtimes"

    def source_fault(self, topic: str) -> str | None:
        """Why no deployment can read this topic."""
        if not self.brokers:
            return "this server knows no Kafka. Set HOOKLINE_SOURCE_KAFKA_BROKERS."
        if topic in (self.firings_topic, self.sessions_topic):
            return "this is Hookline's own topic, which holds every environment's events"
        return None

    def client_options(self) -> dict[str, Any]:
        """Reads the certificates anew, so that a reconnection picks up renewed ones."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        return {
            "bootstrap_servers": self.brokers,
            "client_id": "hookline",
            "security_protocol": f"SASL_{transport}" if self.username else transport,
            "ssl_context": self._tls_context() if self.tls else None,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password and self.password.get_secret_value(),
        }

    def _tls_context(self) -> ssl.SSLContext:
        reading = "HOOKLINE_KAFKA_CA_FILE"
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            reading = "HOOKLINE_KAFKA_CERT_FILE or its key"
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise Invalid(f"{reading} cannot be used: {error.strerror}") from None
        return context


def read_kafka_settings(variables: Mapping[str, str]) -> KafkaSettings:
    return read_settings(KafkaSettings, variables, "HOOKLINE_KAFKA_")


def read_source_settings(variables: Mapping[str, str]) -> KafkaSettings:
    """For the topics that deployments read, which by default are in the stream's cluster."""
    stream = read_kafka_settings(variables)
    if "HOOKLINE_SOURCE_KAFKA_BROKERS" not in variables:
        return stream
    own = {"HOOKLINE_SOURCE_KAFKA_PREFIX": stream.prefix, **variables}
    try:
        return read_settings(KafkaSettings, own, "HOOKLINE_SOURCE_KAFKA_")
    except Invalid as mistake:
        raise Invalid(str(mistake).replace("HOOKLINE_KAFKA_", "HOOKLINE_SOURCE_KAFKA_")) from None
