"""OpenTelemetry's OTLP JSON, in which one object holds a batch of spans."""

from collections.abc import Iterator, Mapping
from typing import Any

from think2.evaluation.files.paths import at
from think2.evaluation.files.records import Record


def otlp_records(record: Record) -> Iterator[Record]:
    """A record for each span in a batch of OTLP JSON. Any other record stays as it is."""
    if not (isinstance(record.cells, Mapping) and "resourceSpans" in record.cells):
        yield record
        return
    spans: list[Any] = [record.cells]
    for level in ("resourceSpans", "scopeSpans", "spans"):
        spans = [inner for outer in spans for inner in _listed(at(outer, level))]
    for number, span in enumerate(spans, 1):
        cells = {"spanId": at(span, "spanId"), "attributes": _otlp_mapping(at(span, "attributes"))}
        yield Record(f"{record.place}, span {number}", cells)


def _otlp_mapping(pairs: Any) -> dict[str, Any]:
    return {str(at(pair, "key")): _otlp_value(at(pair, "value")) for pair in _listed(pairs)}


def _otlp_value(typed: Any) -> Any:
    kind, value = next(iter(typed.items())) if isinstance(typed, dict) and typed else (None, None)
    if kind == "arrayValue":
        return list(map(_otlp_value, _listed(at(value, "values"))))
    if kind == "intValue" and isinstance(value, str) and value.removeprefix("-").isdecimal() and len(value) < 21:
        return int(value)
    return _otlp_mapping(at(value, "values")) if kind == "kvlistValue" else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
