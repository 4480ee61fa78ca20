"""Logs go to standard error, so that standard output holds only what a command was asked for."""

import logging
import sys
from typing import Annotated, Literal

import structlog
from pydantic import BaseModel, BeforeValidator
from structlog.typing import Processor

REPEAT_SECONDS = 30


class LogSettings(BaseModel):
    """Each is set by the variable HOOKLINE_<NAME>."""

    log_format: Annotated[Literal["text", "json"], BeforeValidator(str.lower)] = "text"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "warning"


def configure_logs(settings: LogSettings) -> None:
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso", utc=True),
    ]
    # Plain tracebacks: the richer kinds would show local variables, and with them secrets.
    renderers: list[Processor] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if settings.log_format == "json"
        else [
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            )
        ]
    )
    structlog.configure(
        processors=[*stamps, *renderers],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.addFilter(_KafkaChatter())
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamps, structlog.stdlib.add_logger_name],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *renderers],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    logging.captureWarnings(True)


class _KafkaChatter(logging.Filter):
    """aiokafka names the cause of an outage, but does so ten times a second."""

    def __init__(self) -> None:
        self._last_said: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        place = record.name, record.lineno
        if record.created < self._last_said.get(place, 0) + REPEAT_SECONDS:
            return False
        self._last_said[place] = record.created
        # It retries by itself, and Hookline says when that fails.
        record.levelno, record.levelname = logging.WARNING, "WARNING"
        if record.exc_info:
            record.msg, record.args = f"{record.getMessage()}: {record.exc_info[1]!r}", ()
            record.exc_info = None
        return True
