"""JSON Lines, which streams, and JSON, which is loaded whole. The contents tell which, not the file's name."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from think2.errors import UsageError
from think2.evaluation.files.columns import Columns, fold
from think2.evaluation.files.formats.frames import as_record, rows_of_columns
from think2.evaluation.files.formats.text import FENCE, TextFile
from think2.evaluation.files.records import Record, RowError, show, show_all
from think2.evaluation.files.transcripts import is_request

MAX_JSON_BYTES = 200_000_000
_MAX_WRAPPERS = 4
_VALUE_START = re.compile(r"[^\s,]")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    for key, value in pairs if len(found) < len(pairs) else ():
        if found[key] is not value and found[key] != value:
            raise ValueError(f"the key {show(key)} has two values")
    return found


# Not strict: a raw tab inside a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def json_records(file: TextFile, columns: Columns, key: str | None) -> Iterable[Record]:
    lines = file.first_lines(2)
    is_lines = len(lines) == 2 and not lines[0].startswith("[") and not lines[0].endswith(("{", "["))
    if is_lines and (file.path.suffix.lower() != ".json" or any(type(r.cells) is dict for r in _line_records(lines))):
        return _line_records(file)
    if file.path.stat().st_size > MAX_JSON_BYTES:
        raise UsageError(f"{file.path} is over {MAX_JSON_BYTES // 10**6} MB. Save it as JSON Lines, one object a line.")
    values = list(_values(file))
    is_line = len(lines) == 1 and file.path.suffix.lower() != ".json" and key is None
    rows = _find_rows(values[0] if len(values) == 1 else values, columns, key, str(file.path), is_line=is_line)
    return (as_record(f"item {number}", row) for number, row in enumerate(rows, 1))


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error).partition(";")[0]


def _line_records(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if (text := line.strip()) and not FENCE.fullmatch(text):
            try:
                yield as_record(f"line {number}", _DECODER.decode(text))
            except (ValueError, RecursionError) as error:
                fault = f"{show(text)} is not valid JSON ({_reason(error)}). Write one whole object on each line."
                yield Record(f"line {number}", RowError(fault))


def _values(file: TextFile) -> Iterator[Any]:
    """More than one where pretty-printed objects follow each other, as `jq` writes them."""
    text = "".join("\n" if FENCE.fullmatch(line.strip()) else line for line in file)
    end = 0
    while start := _VALUE_START.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise UsageError(
                f"{file.path}{line}: not valid JSON ({_reason(error)}). "
                "JSON needs double quotes, and allows no comments or trailing commas."
            ) from None
        yield value


def _is_whole_row(value: dict[Any, Any], columns: Columns) -> bool:
    """True if it has a chat, or a question and its answer. Its messages and documents are then no rows."""
    layout = columns.layout(value)
    if not layout.has_question or layout.repeated:
        return False
    values = columns.pick(value)
    asked = values.get("messages") or values.get("question")
    if isinstance(asked, list):
        # A list that holds the messages of several chats names the chat of each.
        return is_request(asked) and not any(isinstance(t, dict) and "chat" in columns.layout(t).headers for t in asked)
    return bool(asked) and ("answer" in values or is_request(asked))


def _find_rows(value: Any, columns: Columns, wanted: str | None, label: str, *, is_line: bool = False) -> list[Any]:
    """The only line of a JSON Lines file is a row, unless it wraps whole rows."""

    def is_row(value: object) -> bool:
        return isinstance(value, dict) and columns.layout(value).has_question

    def holds_rows(value: object, depth: int = 0) -> bool:
        if isinstance(value, dict) and depth < _MAX_WRAPPERS:
            return any(holds_rows(inner, depth + 1) for inner in value.values())
        return isinstance(value, list) and any(
            is_row(row) and (not is_line or _is_whole_row(row, columns)) for row in value
        )

    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        raise UsageError(f"{label} holds only {show(value)}. Give a list of objects, each with a question.")
    keys = [] if _is_whole_row(value, columns) else [key for key, inner in value.items() if holds_rows(inner)]
    if not keys and not is_row(value) and not is_line:
        if value and all(map(is_row, value.values())):
            return [row if "id" in columns.layout(row).headers else {"id": key, **row} for key, row in value.items()]
        # No row has a known column. Go on into the list, so that the message can name the columns it has.
        keys = [key for key, inner in value.items() if isinstance(inner, list) and inner and type(inner[0]) is dict]
    if not keys:
        return [value] if (rows := rows_of_columns(value, columns)) is None else rows
    if len(keys := [key for key in keys if wanted is not None and fold(key) == fold(wanted)] or keys) > 1:
        raise UsageError(f"{label} holds several lists: {show_all(keys)}. Choose one with --sheet.")
    # BIG-Bench states the instruction once, beside its list of examples.
    shared = {"task_prefix": value["task_prefix"]} if value.get("task_prefix") else {}
    return [row | shared if is_row(row) else row for row in _find_rows(value[keys[0]], columns, wanted, label)]
