"""OpenTelemetry spans. With no exporter configured, none of it is imported and nothing is spent."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

Kind = Literal["INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"]

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_NOTHING = nullcontext()
_tracer: "Tracer | None" = None


def configure_traces(service: str, variables: Mapping[str, str]) -> None:
    """The SDK reads the other OTEL_ variables itself, and flushes when the process exits."""
    global _tracer
    if not any(map(variables.get, _ENDPOINTS)):
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    name = variables.get("OTEL_SERVICE_NAME") or service
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("hookline", version("hookline"))


def span(
    name: str, kind: Kind = "INTERNAL", *, parent: str | None = None, **attributes: str | None
) -> AbstractContextManager[None]:
    """`parent` is a W3C `traceparent`. Without it, the parent is the span that this runs in."""
    return _span(_tracer, name, kind, parent, attributes) if _tracer else _NOTHING


def traceparent() -> str | None:
    """Names the current span, for another process or a later time to go on from."""
    if not _tracer:
        return None
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(carrier)
    return carrier.get("traceparent")


@contextmanager
def _span(
    tracer: "Tracer",
    name: str,
    kind: Kind,
    parent: str | None,
    attributes: Mapping[str, str | None],
) -> Iterator[None]:
    from opentelemetry.trace import SpanKind, StatusCode
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    context = TraceContextTextMapPropagator().extract({"traceparent": parent}) if parent else None
    named = {f"hookline.{key}": value for key, value in attributes.items() if value}
    with tracer.start_as_current_span(
        name, context, SpanKind[kind], named, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield
        except Exception as error:
            # The type alone, since a message may quote a payload or a secret.
            current.set_status(StatusCode.ERROR, type(error).__name__)
            raise
