"""Metrics and the log. Neither holds a prompt, a reply, a key, or an error message, which may quote them."""

import functools
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from think2.errors import MissingExtraError, UsageError
from think2.proxy.exchange import HttpExchange
from think2.proxy.reply import encode_whole

if TYPE_CHECKING:
    from think2.proxy.tracing import Tracer

HUNG_UP = 499
SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)


class RecordingMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.recorded = Counter("think2_recorded", "Requests stored by --record.", registry=registry)
        self.lost = Counter("think2_not_recorded", "Answered requests not recorded.", ["reason"], registry=registry)
        self.stopped = Gauge(
            "think2_recording_stopped", "1 while writes fail.", registry=registry, multiprocess_mode="livemax"
        )


class Observer:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"think2_{name}", meaning, labels, registry=registry)

        self._requests = _by_labels(counter("requests", "Requests; 499 is a hang-up.", "endpoint", "status"))
        self._answers = _by_labels(counter("answers", "Answers.", "strategy", "status"))
        self._routes = _by_labels(counter("routes", "Steps taken, by the route's name.", "route"))
        self._escalations = counter("escalations", "Answers that took more than one attempt.")
        self._abstentions = counter("abstentions", "Answers withheld.")
        self._calls = counter("calls", "Upstream calls that finished.")
        tokens = counter("tokens", "Tokens of those calls.", "kind")
        self._prompt_tokens, self._completion_tokens = tokens.labels("prompt"), tokens.labels("completion")
        self._cached_tokens = counter("cached_tokens", "Prompt tokens that the upstream had cached.")
        self._cost = counter("cost", "Cost of those calls, in the currency of the prices that were set.")
        self._probes = counter("probes", "Pauses in which a thinking model was asked for its answer.")
        self._stopped_early = counter("thinking_stopped_early", "Calls whose thinking ended on a settled answer.")
        seconds = Histogram(
            "think2_request_seconds", "Time to a reply's end.", ["endpoint"], buckets=_SECONDS, registry=registry
        )
        self._seconds = _by_labels(seconds)
        self.in_flight = Gauge("think2_in_flight", "Open requests.", registry=registry, multiprocess_mode="livesum")
        self.recording = RecordingMetrics(registry)
        self._tracer = _open_tracer()

    async def aclose(self) -> None:
        if self._tracer:
            await self._tracer.aclose()

    def exposition(self) -> bytes:
        if SHARED_METRICS not in os.environ:
            return generate_latest(self._registry)
        of_all_workers = CollectorRegistry()
        multiprocess.MultiProcessCollector(of_all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(of_all_workers)

    def record(self, exchange: HttpExchange, endpoint: str, status: int, **facts: Any) -> None:
        seconds = time.monotonic() - exchange.started
        self._requests(endpoint, status).inc()
        self._seconds(endpoint).observe(seconds)
        facts |= {"seconds": round(seconds, 4)}
        calls = exchange.calls
        if exchange.answering:
            answering, calls = exchange.answering, exchange.answering.context.calls
            facts |= {"strategy": answering.strategy.name, "stream": answering.request.stream}
        if calls or exchange.answering:
            prompt, completion = sum(c.prompt_tokens for c in calls), sum(c.completion_tokens for c in calls)
            cached = sum(call.cached_tokens for call in calls)
            self._calls.inc(len(calls))
            self._prompt_tokens.inc(prompt)
            self._completion_tokens.inc(completion)
            if cached:
                self._cached_tokens.inc(cached)
            facts |= {"calls": len(calls), "prompt_tokens": prompt, "completion_tokens": completion}
            facts["cached_tokens"] = cached
            if costs := [call.cost for call in calls if call.cost is not None]:
                self._cost.inc(sum(costs))
                facts["cost"] = sum(costs)
            if probes := [probe for call in calls for probe in call.probes]:
                stops = sum(call.stopped_early for call in calls)
                self._probes.inc(len(probes))
                self._stopped_early.inc(stops)
                facts |= {"probes": len(probes), "stopped_early": stops}
        if answer := exchange.result:
            routes = [route.name for route in answer.trace.routes]
            self._answers(answer.trace.strategy, answer.status).inc()
            for route in routes:
                self._routes(route).inc()
            if len(answer.trace.attempts) > 1:
                self._escalations.inc()
            if answer.status == "abstained":
                self._abstentions.inc()
            facts |= {"routes": routes, "answer": answer.status, "stop_reason": answer.stop_reason}
            if skipped := {finding.check for finding in answer.findings if finding.is_skipped}:
                facts["skipped_checks"] = sorted(skipped)
        level = "error" if status >= 500 else "warning" if "skipped_checks" in facts else "info"
        write_line(level, "request", request_id=exchange.id, endpoint=endpoint, status=status, **facts)
        if self._tracer:
            try:
                self._tracer.record(exchange, endpoint, status, "hung_up" if status == HUNG_UP else facts.get("error"))
            except Exception as error:
                write_line("error", "tracing_failed", request_id=exchange.id, **stack_of(error))


def _open_tracer() -> "Tracer | None":
    """A tracer, if the OTEL_ variables ask for one. They may be set for a whole fleet, so an error only warns."""
    exporters = _exporters("TRACES", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    if not exporters or os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return None
    logging.getLogger("opentelemetry").handlers = [_SdkHandler(logging.WARNING)]
    try:
        from think2.proxy.tracing import Tracer

        # Langfuse and Phoenix take no logs, so the endpoint for all signals does not turn them on.
        return Tracer(exporters, logs="otlp" in _exporters("LOGS", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"))
    except ImportError:
        why = str(MissingExtraError.for_extra("otel", "OpenTelemetry"))
    except (UsageError, ValueError, RuntimeError) as error:
        why = str(error)
    write_line("warning", "notice", message=f"The OTEL_ variables ask for traces, but none will be sent. {why}")
    return None


def _exporters(signal: str, *endpoints: str) -> set[str]:
    default = "otlp" if any(map(os.environ.get, endpoints)) else ""
    names = os.environ.get(f"OTEL_{signal}_EXPORTER", "").strip() or default
    return {name.strip() for name in names.lower().split(",")} - {"", "none"}


def _by_labels(metric: Counter | Histogram) -> Callable[..., Any]:
    return functools.cache(metric.labels)


def stack_of(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    return {"exception": type(error).__name__, "stack": [f"{PurePath(f.filename).name}:{f.lineno}" for f in frames]}


def write_line(level: str, event: str, **facts: Any) -> None:
    line = encode_whole({"time": datetime.now(UTC), "level": level, "event": event, **facts}).decode()
    try:
        sys.stderr.write(f"{line}\n")
    except OSError:
        return  # a closed pipe or a full disk is no reason to fail a request


class JsonHandler(logging.Handler):
    """Writes the library's and the web server's log records as JSON lines."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        facts = stack_of(error) if error else {}
        write_line(record.levelname.lower(), "notice", message=record.getMessage().strip(), **facts)


class _SdkHandler(JsonHandler):
    """Redacts OpenTelemetry's warnings, which quote invalid headers that may hold the collector's key."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "opentelemetry.util.re":
            record.msg, record.args = "A header in OTEL_EXPORTER_OTLP_HEADERS is left out. Write it as name=value.", ()
        elif isinstance(record.args, tuple):
            record.args = tuple(type(each).__name__ if isinstance(each, Exception) else each for each in record.args)
        super().emit(record)
