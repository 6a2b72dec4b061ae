"""Validates a caller's question and options, and builds a `Query` from them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from think2.answers import check_gold, check_kind
from think2.answers.options import inline_options
from think2.answers.structured import Schema
from think2.errors import UsageError
from think2.models.base import Message, message_text
from think2.models.json_modes import ANY_OBJECT
from think2.reasoning.monitors.checks import require_two_arguments
from think2.reasoning.prompts import PROMPT_SETS
from think2.reasoning.records.query import Check, Query, last_turn
from think2.settings import read_text, suggest
from think2.text.documents import load_sources

MAX_QUESTION_CHARS = 32 << 20
_ROLES = ("system", "developer", "user", "assistant", "tool")
_KIND_OF_TASK = {
    "gsm8k": "number",
    "aime": "number",
    "mbpp": "code",
    "cruxeval": "literal",
    "correctbench": "choice",
    "truthfulqa": "text",
}

Question = str | Sequence[Message]


def make_query(
    question: Question,
    *,
    kind: str | None = None,
    options: Sequence[str] | Mapping[str, str] | None = None,
    tests: str | Sequence[str] | None = None,
    checks: Check | Sequence[Check] | None = None,
    task: str | None = None,
    system: str | None = None,
    sources: str | Path | Sequence[str | Path] | None = None,
    schema: Any = None,
    tools: Sequence[Mapping[str, Any]] | None = None,
) -> Query:
    messages = _messages(question, system)
    if task is not None and task not in PROMPT_SETS:
        raise UsageError(f"Unknown task {task!r}. {suggest(task, PROMPT_SETS)}")
    if kind == "json":  # JSON is a format, and may hold any kind of answer
        kind, schema = None, ANY_OBJECT if schema is None else schema
    expected = expected_answer(message_text(messages[last_turn(messages)]), kind, options, tests, task)
    functions = (checks,) if callable(checks) else tuple(checks or ())
    for check in functions:
        require_two_arguments(check)
    return Query(
        messages=messages,
        **expected,
        checks=functions,
        prompt_set=task or "general",
        fields=_previous_answer(messages) if task == "correctbench" else {},
        sources=tuple(plain_copy(load_sources(sources), "sources")),
        schema=read_schema(schema),
        tools=_tools(tools),
    )


def expected_answer(
    question: str,
    kind: str | None = None,
    options: Sequence[str] | Mapping[str, str] | None = None,
    tests: str | Sequence[str] | None = None,
    task: str | None = None,
) -> dict[str, Any]:
    """The fields of a `Query` that say what value is asked for. If none is, the whole reply is the answer."""
    choices, source = _options(options), (tests if isinstance(tests, str) else "\n".join(tests or ())).strip()
    stated = check_kind(kind) if kind else "code" if source else "choice" if choices else _KIND_OF_TASK.get(task or "")
    if source:
        if stated != "code":
            raise UsageError(f"Tests run on code, but the kind of answer is {stated!r}. Use a check function instead.")
        check_gold(source, "code")
    if stated == "choice" and not choices and (inline := inline_options(question)):
        choices = inline[1]
    form = "short" if stated else "open"
    return {
        "kind": stated or "text",
        "form": form,
        "options": choices,
        "tests": source or None,
        "kind_named": bool(kind),
    }


def read_schema(schema: Any) -> Schema | None:
    """Build a `Schema` from a dict, a Pydantic class or a file."""
    if isinstance(schema, Path):
        text = read_text(schema, "schema")
        try:
            return Schema.from_text(text)
        except UsageError as error:
            raise UsageError(f"{schema}: {error}") from None
    return schema if schema is None or isinstance(schema, Schema) else Schema.from_given(schema)


def plain_copy(value: Any, what: str) -> Any:
    """A deep copy through JSON. Lone surrogates, which UTF-8 cannot hold, become `?`."""
    try:
        encoded = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        raise UsageError(f"The {what} must hold only text, numbers, lists and dicts.") from None
    if len(encoded) > MAX_QUESTION_CHARS:
        raise UsageError(f"The {what} cannot be over the limit of {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    return json.loads(encoded.encode("utf-8", "replace"))


def _tools(tools: Sequence[Mapping[str, Any]] | None) -> tuple[Mapping[str, Any], ...]:
    listed = plain_copy(tools or [], "tools")
    functions = [tool.get("function") if isinstance(tool, dict) else None for tool in listed]
    if not (isinstance(listed, list) and all(isinstance(each, dict) and each.get("name") for each in functions)):
        raise UsageError('Tools are a list of {"type": "function", "function": {"name": ..., "parameters": ...}}.')
    return tuple(listed)


def _messages(question: object, system: str | None) -> tuple[Message, ...]:
    if isinstance(question, str):
        question = [{"role": "user", "content": question}]
    if not isinstance(question, Sequence) or not all(isinstance(message, Mapping) for message in question):
        raise UsageError('A question is a string, or a list of messages such as {"role": "user", "content": "..."}.')
    if not (system is None or isinstance(system, str)):
        raise UsageError("The system prompt must be a string.")
    opening = [{"role": "system", "content": system}] if system else []
    messages: list[dict[str, Any]] = plain_copy([*opening, *map(dict, question)], "messages")
    for number, message in enumerate(messages, start=1):
        content = message.get("content")
        if message.get("role") not in _ROLES:
            raise UsageError(f"Message {number} has no known role. Use one of: {', '.join(_ROLES)}.")
        has_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
        if not (isinstance(content, str) or has_parts or message.get("tool_calls")):
            raise UsageError(f"Message {number} has no content. Give it a string, or a list of parts.")
    last = messages[last_turn(messages)] if messages else None
    if last and last["role"] not in ("user", "tool"):
        raise UsageError("The last message must be the user's question, or a tool's result.")
    if not last or (last["role"] == "user" and not message_text(last).strip()):
        raise UsageError("The question is empty. Give one, such as: What is 17 * 23?")
    return tuple(messages)


def _options(options: Sequence[str] | Mapping[str, str] | None) -> tuple[str, ...]:
    if not options:
        return ()
    if isinstance(options, Mapping):
        by_letter = {str(letter).upper(): text for letter, text in options.items()}
        if sorted(by_letter) != list(ascii_uppercase[: len(by_letter)]):
            raise UsageError("The options' keys must be letters from A on, with none left out.")
        options = [by_letter[letter] for letter in sorted(by_letter)]
    if isinstance(options, str) or not 2 <= len(options) <= len(ascii_uppercase):
        raise UsageError("Give from 2 to 26 options, each on its own.")
    return tuple(map(str, options))


def _previous_answer(messages: Sequence[Message]) -> dict[str, str]:
    replies = [message_text(message) for message in messages if message["role"] == "assistant"]
    if not replies:
        raise UsageError("The correctbench prompts review an earlier answer. Put one in the chat history.")
    return {"previous_answer": replies[-1]}
