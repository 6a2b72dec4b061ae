"""What a right answer from feedback is to be graded as: a figure, JSON, tool calls or prose."""

import ast
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from think2.answers import check_gold
from think2.answers.python_source import parse_python
from think2.answers.structured import ToolCall, Tools
from think2.answers.structured.grading import read_json
from think2.answers.structured.tool_calls import calls_as_json
from think2.answers.structured.values import parse
from think2.errors import UsageError
from think2.evaluation.runs.reply_grading import bare_figure
from think2.reasoning.calls.kinds import JSON_OPENINGS
from think2.reasoning.calls.reading import read_value
from think2.reasoning.records.query import Query

_VALUE_KINDS = ("number", "math", "choice", "literal")


class Gold(NamedTuple):
    kind: str
    """As `Item.gold_kind`."""
    text: str


def typed_gold(query: Query, text: str) -> Gold:
    if calls := _typed_calls(query, text):
        return Gold("tool_calls", calls_as_json(calls))
    return _value(query, text) or Gold("prose", text)


def gold_of_reply(query: Query, text: str, tool_calls: Sequence[Mapping[str, Any]]) -> Gold:
    if tool_calls:
        return Gold("tool_calls", calls_as_json(tool_calls))
    return _value(query, text) or Gold("prose", text)


def _value(query: Query, text: str) -> Gold | None:
    is_only_json = text.startswith(JSON_OPENINGS) and text.endswith(("}", "]", "```"))
    if query.form == "short" and query.kind in _VALUE_KINDS and not query.schema:
        value = read_value(query, text, "stop")
        return Gold(query.kind, value) if value and _is_gold(value, query) else None
    if (query.schema or is_only_json) and (value := read_json(text)):
        # Prose may open and end with a citation, such as [1].
        return Gold("json", value) if query.schema or text.startswith("`") or _parsed(text) is not None else None
    return Gold("number", text) if bare_figure(text) else None


def _is_gold(value: str, query: Query) -> bool:
    try:
        check_gold(value, query.kind, options=query.options or None)
    except UsageError:
        return False
    return True


def _typed_calls(query: Query, text: str) -> list[Mapping[str, Any]]:
    """Calls to declared tools, as `{"name": ..., "arguments": ...}`, a list of those, `name({...})` or `name(a=1)`."""
    name, _, arguments = text.partition("(")
    declared = Tools(query.tools).by_name
    value = (
        {"name": name, "arguments": _keywords(arguments) or arguments.removesuffix(")")}
        if name in declared
        else _parsed(text)
    )
    calls = value if isinstance(value, list) else [value]
    read = [ToolCall.read(call) if isinstance(call, dict) else None for call in calls]
    return calls if all(call and call.name in declared and not call.problem for call in read) else []


def _keywords(arguments: str) -> str | None:
    """The JSON for `a=1, b="x")`."""
    match parse_python(f"f({arguments}"):
        case ast.Module([ast.Expr(ast.Call(_, [], keywords))]) if all(each.arg for each in keywords):
            with suppress(ValueError, TypeError, RecursionError, MemoryError):
                return json.dumps({each.arg: ast.literal_eval(each.value) for each in keywords})
    return None


def _parsed(text: str) -> Any:
    try:
        return parse(text)
    except ValueError:
        return None
