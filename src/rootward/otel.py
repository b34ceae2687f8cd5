"""The telemetry of servers: traces over OTLP, and metrics for Prometheus."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any, TypeVar

import prometheus_client as prometheus
from opentelemetry import context, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from rootward.config.serving import TelemetrySettings
from rootward.errors import Code, RootwardError
from rootward.masking import mask, mask_json
from rootward.network import Network
from rootward.rpc.calls import current_call
from rootward.rpc.methods import closing
from rootward.rpc.observed import is_refusal
from rootward.telemetry import Span, Telemetry, Value

T = TypeVar("T")
CONTENT_LIMIT = 32_000
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800)
_AMOUNTS = tuple(step * 10**power for power in range(8) for step in (1, 2, 5))
MOST_SERIES = 1000
"""For each metric. Users name tools and models, and must not be able to fill Prometheus."""
_PROPAGATOR = TraceContextTextMapPropagator()


def _url(settings: TelemetrySettings) -> str:
    return settings.otlp_url.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"


async def relay_spans(settings: TelemetrySettings, network: Network, encoded: bytes) -> None:
    """Send on the spans of a process that can't reach the endpoint itself."""
    import httpx

    from rootward.network.http import http_client

    if not settings.otlp_url:
        return
    headers = settings.otlp_headers | {"content-type": "application/x-protobuf"}
    try:
        async with http_client(network) as client:
            (await client.post(_url(settings), content=encoded, headers=headers)).raise_for_status()
    except httpx.HTTPError as error:
        message = f"The OTLP endpoint failed ({type(error).__name__}); check `telemetry.otlp_url`."
        raise RootwardError(Code.UNAVAILABLE, message) from None


class _Ids(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        """A public request's id is that of its trace."""
        return int(current_call().id or "0", 16) or super().generate_trace_id()


_IDS = _Ids()


def _unrecorded(parent: trace.SpanContext) -> trace.Span:
    """With nowhere to send it, a span only gives its ids to the log and to other services."""
    trace_id = parent.trace_id if parent.is_valid else _IDS.generate_trace_id()
    flags = parent.trace_flags if parent.is_valid else trace.TraceFlags(trace.TraceFlags.SAMPLED)
    own = trace.SpanContext(trace_id, _IDS.generate_span_id(), False, flags, parent.trace_state)
    return trace.NonRecordingSpan(own)


class _Span(Span):
    def __init__(self, span: trace.Span, with_content: bool) -> None:
        self._span = span
        self._with_content = with_content

    def set(self, attributes: Mapping[str, Value]) -> None:
        self._span.set_attributes(dict(attributes))

    def content(self, name: str, text: str) -> None:
        if self._with_content:
            self._span.set_attribute(name, mask_json(text)[:CONTENT_LIMIT])

    def fail(self, kind: str, cause: str) -> None:
        self._span.set_attribute("error.type", kind)
        # An error's text may quote code or a prompt.
        self._span.set_status(trace.StatusCode.ERROR, mask(cause) if self._with_content else kind)


class ReportedTelemetry(Telemetry):
    def __init__(
        self,
        settings: TelemetrySettings,
        service: str,
        exporter: SpanExporter | None = None,
        network: Network | None = None,
    ) -> None:
        self._settings = settings
        about = {"service.name": service, "service.version": version("rootward")}
        self._provider = TracerProvider(
            resource=Resource.create(about), shutdown_on_exit=False, id_generator=_IDS
        )
        self._resources = ExitStack()
        if settings.otlp_url:
            from rootward.network.sdks import otlp_exporter

            opened = otlp_exporter(network or Network(), _url(settings), settings.otlp_headers)
            exporter = self._resources.enter_context(opened)
        if exporter:
            self._provider.add_span_processor(
                BatchSpanProcessor(exporter, max_queue_size=16384, schedule_delay_millis=1000)
            )
        self._tracer = self._provider.get_tracer("rootward") if exporter else None
        # They would double the series, and nothing reads them.
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self._registry)
        self._metrics: dict[str, Any] = {}
        self._series: dict[str, dict[tuple[str, ...], Any]] = {}
        self._registering = threading.Lock()
        self.gauge("build_info", 1, service=service, version=about["service.version"])

    async def close(self) -> None:
        with self._resources:
            await asyncio.to_thread(self._provider.shutdown)

    @contextmanager
    def span(self, name: str, attributes: Mapping[str, Value] | None = None) -> Iterator[Span]:
        span = self._start(name, attributes or {}, None)
        try:
            with self._current(span):
                yield _Span(span, self._settings.content)
        finally:
            span.end()

    async def stream(
        self,
        name: str,
        attributes: Mapping[str, Value],
        source: AsyncIterator[T],
        carrier: Mapping[str, str] | None = None,
    ) -> AsyncIterator[T]:
        span = self._start(name, attributes, carrier)
        try:
            async with closing(source):
                while True:
                    with self._current(span, "rpc.method" in attributes):
                        try:
                            item = await anext(source)
                        except StopAsyncIteration:
                            return
                    yield item
        finally:
            span.end()

    def _start(
        self, name: str, attributes: Mapping[str, Value], carrier: Mapping[str, str] | None
    ) -> trace.Span:
        parent = _PROPAGATOR.extract(carrier) if carrier else None
        if self._tracer is None:
            return _unrecorded(trace.get_current_span(parent).get_span_context())
        if "messaging.operation.type" in attributes:
            kind = trace.SpanKind.CONSUMER
        elif attributes.get("gen_ai.operation.name") in ("chat", "embeddings"):
            kind = trace.SpanKind.CLIENT
        else:
            kind = trace.SpanKind.INTERNAL if carrier is None else trace.SpanKind.SERVER
        return self._tracer.start_span(name, parent, kind, dict(attributes))

    @contextmanager
    def _current(self, span: trace.Span, is_call: bool = False) -> Iterator[None]:
        token = context.attach(trace.set_span_in_context(span))
        try:
            yield
        except Exception as error:
            kind = error.code.value if isinstance(error, RootwardError) else type(error).__name__
            if is_call and is_refusal(error):
                span.set_attribute("rpc.response.status_code", kind)
            else:
                _Span(span, self._settings.content).fail(kind, str(error))
            raise
        finally:
            context.detach(token)

    def carrier(self) -> dict[str, str]:
        carrier: dict[str, str] = {}
        _PROPAGATOR.inject(carrier)
        return carrier

    @contextmanager
    def continuing(self, carrier: Mapping[str, str]) -> Iterator[None]:
        token = context.attach(_PROPAGATOR.extract(carrier))
        try:
            yield
        finally:
            context.detach(token)

    def count(self, name: str, amount: float = 1, **labels: str) -> None:
        self._metric(prometheus.Counter, name, labels).inc(amount)

    def gauge(self, name: str, value: float, **labels: str) -> None:
        self._metric(prometheus.Gauge, name, labels).set(value)

    def observe(self, name: str, value: float, **labels: str) -> None:
        buckets = _SECONDS if name.endswith("_seconds") else _AMOUNTS
        self._metric(prometheus.Histogram, name, labels, buckets=buckets).observe(value)

    def _metric(
        self, kind: Callable[..., Any], name: str, labels: Mapping[str, str], **options: object
    ) -> Any:
        values = tuple(value for _, value in sorted(labels.items()))
        with self._registering:
            if name not in self._metrics:
                about = name.replace("_", " ").capitalize()
                self._metrics[name] = kind(
                    f"rootward_{name}", about, sorted(labels), registry=self._registry, **options
                )
            metric, series = self._metrics[name], self._series.setdefault(name, {})
            if values not in series and len(series) >= MOST_SERIES:
                values = ("other",) * len(values)
            if values not in series:
                series[values] = metric.labels(*values) if values else metric
            return series[values]

    def metrics(self) -> bytes:
        return prometheus.generate_latest(self._registry)
