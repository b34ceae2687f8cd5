"""A server's log: one JSON object a line, with the trace that it belongs to."""

import json
import logging
from datetime import UTC, datetime
from functools import lru_cache

from opentelemetry import trace

from rootward.masking import mask
from rootward.services import NAMES

_STANDARD = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime", "color_message"}
# Most of an access log's values come again and again.
_SHORT, _mask_short = 200, lru_cache(256)(mask)


class JsonFormatter(logging.Formatter):
    """Whatever a call gives as `extra` becomes fields of the line, unless it is empty."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": _masked(record.getMessage()),
        }
        for name, value in vars(record).items():
            if name not in _STANDARD and value not in ("", None):
                line.setdefault(name, _masked(value))
        span = trace.get_current_span().get_span_context()
        if span.is_valid:
            line |= {"trace_id": f"{span.trace_id:032x}", "span_id": f"{span.span_id:016x}"}
        if record.exc_info:
            line["exception"] = mask(self.formatException(record.exc_info))
        return json.dumps(line)


def _masked(value: object) -> object:
    if isinstance(value, int | float):
        return value
    text = str(value)
    return _mask_short(text) if len(text) < _SHORT else mask(text)


def log_as_json(service: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("rootward", *(f"rootward_{name}" for name in NAMES)):
        logging.getLogger(package).setLevel(logging.INFO)
    logging.captureWarnings(True)
