"""Prompt templates: the TOML files here, with any that the user overrides."""

import functools
import hashlib
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from string import ascii_uppercase

from think2.answers.calculation import calculate
from think2.answers.options import inline_options
from think2.errors import UsageError
from think2.models.base import Message, message_text
from think2.reasoning.records.query import Query, last_turn
from think2.settings import read_toml, suggest

STYLES = ("standard", "cot", "metacognitive", "brown")
PROMPT_SETS = ("general", "gsm8k", "aime", "mbpp", "cruxeval", "truthfulqa", "correctbench")

# `{{name}}` is a literal `{name}`. All other braces, as in `{}` and `\boxed{x}`, are just text.
_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}|\{(\w+)\}")
_QUERY_PLACEHOLDERS = {"question", "options", "tests", "answer_format"}
_SET_PLACEHOLDERS = {"cruxeval": {"code", "input"}, "correctbench": {"previous_answer"}}

Tables = dict[str, dict[str, str]]


class Prompts:
    def __init__(self, overrides: Path | None = None) -> None:
        self._tables = {name: dict(table) for name, table in _builtin().items()}
        if overrides is not None:
            self._override(overrides)
        self.overridden = [name for name, table in self._tables.items() if table != _builtin()[name]]
        """The names of the tables that the user changed."""

    def digest(self, *tables: str) -> str:
        """Changes whenever the wording of one of these tables does."""
        wording = json.dumps([self._tables[name] for name in tables], sort_keys=True)
        return hashlib.sha256(wording.encode()).hexdigest()[:16]

    def fill(self, table: str, key: str, **values: str) -> str:
        return _fill(self._tables[table][key], values)

    def answer_format(self, query: Query) -> str:
        if query.form == "short":
            return self.fill("formats", query.kind)
        calculation = calculate(query.question)
        return self.fill("formats", calculation.kind if calculation else query.form)

    def messages(self, query: Query, style: str) -> list[Message]:
        """The caller's history and system prompt, with the question put in the given style."""
        if query.sources:
            query = replace(query, messages=tuple(with_sources(query)), sources=())
        if style == "plain" or (style in STYLES and not query.is_question):
            question = full_question(query)
            return list(query.messages) if question == query.question else with_last_text(query.messages, question)
        if style not in STYLES:
            raise UsageError(f"Unknown prompt style {style!r}. {suggest(style, ('plain', *STYLES))}")
        table = self._tables[query.prompt_set]
        text = _fill(
            table[style],
            {
                **query.fields,
                "question": full_question(query, apart=_placeholders(table[style])),
                "options": _option_lines(query),
                "tests": query.tests or "(no tests are given)",
                "answer_format": self.answer_format(query),
            },
        )
        messages = with_last_text(query.messages, text)
        if table.get("system") and not any(m["role"] in ("system", "developer") for m in messages):
            messages.insert(0, {"role": "system", "content": _fill(table["system"], {})})
        return messages

    def reply_messages(self, query: Query) -> list[Message]:
        """The caller's own messages, plus a description of the schema if wanted: some servers never show it."""
        messages = self.messages(query, "plain")
        if query.schema is None or not (query.describes_schema and query.is_question):
            return messages
        return self.put_question(messages, "reply", "schema", description=query.schema.description)

    def put_question(self, messages: Sequence[Message], table: str, key: str, **values: str) -> list[Message]:
        """The messages, with their question inside this prompt."""
        question = message_text(messages[last_turn(messages)])
        return with_last_text(messages, self.fill(table, key, question=question, **values))

    def _override(self, path: Path) -> None:
        where = f"In the prompt file {path},"
        for name, table in read_toml(path, "prompt file").items():
            if not isinstance(table, dict):
                raise UsageError(f"{where} {name!r} is outside a table. Put it under a heading such as [general].")
            if name not in self._tables:
                raise UsageError(f"{where} [{name}] is not a prompt table. {suggest(name, self._tables)}")
            keys = ("system", *STYLES) if name in PROMPT_SETS else tuple(self._tables[name])
            for key, template in table.items():
                if key not in keys:
                    raise UsageError(f"{where} [{name}] has no prompt {key!r}. {suggest(key, keys)}")
                if problem := _template_problem(name, key, template):
                    raise UsageError(f"{where} {name}.{key} {problem}")
                self._tables[name][key] = template


def with_sources(query: Query) -> list[Message]:
    """The caller's messages with the sources at the start of the first user turn, where a prompt cache keeps them."""
    messages = list(query.messages)
    if not query.sources:
        return messages
    shown = [query.excerpt] if query.excerpt else query.sources
    documents = "\n\n".join(f"<document>\n{source.strip()}\n</document>" for source in shown)
    first = next((place for place, message in enumerate(messages) if message["role"] == "user"), len(messages) - 1)
    text = f"{documents}\n\n{message_text(messages[first])}"
    return [*with_last_text(messages[: first + 1], text), *messages[first + 1 :]]


def full_question(query: Query, apart: frozenset[str] = frozenset()) -> str:
    """The question with its options, tests and earlier answer, except those that a template places itself."""
    parts = [query.question]
    if "options" not in apart and (lines := _option_lines(query)):
        parts.append(lines)
    if "tests" not in apart and query.tests:
        parts.append(f"The code has to pass:\n{query.tests}")
    if "previous_answer" not in apart and "previous_answer" in query.fields:
        parts.append(f"Your earlier answer was {query.fields['previous_answer']}.")
    return "\n\n".join(parts)


@functools.cache
def _builtin() -> Tables:
    tables: Tables = {}
    for name in (*PROMPT_SETS, "regulator", "replies", "judge"):
        tables |= tomllib.loads(resources.files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))
    return tables


def _template_problem(table: str, key: str, template: object) -> str | None:
    if not isinstance(template, str):
        return "is not text. Put it in quotes."
    is_style = table in PROMPT_SETS and key in STYLES
    allowed = _QUERY_PLACEHOLDERS | _SET_PLACEHOLDERS.get(table, set()) if is_style else set()
    allowed |= _placeholders(_builtin()[table].get(key, ""))
    for match in _PLACEHOLDER.finditer(template):
        is_latex = template[match.start() - 1 : match.start()] in set("}^_") or template[: match.start()][-1:].isalpha()
        if match[2] and match[2] not in allowed and not is_latex and not match[2].isdigit():
            known = ", ".join(f"{{{name}}}" for name in sorted(allowed)) or "none"
            return f"has an unknown placeholder {match[0]} (it takes: {known}). As text, write it {{{match[0]}}}."
    if "question" in allowed and not _placeholders(template) & {"question", "code"}:
        return "never shows the question. Add {question}."
    return None


@functools.lru_cache(maxsize=256)
def _placeholders(template: str) -> frozenset[str]:
    return frozenset(match[2] for match in _PLACEHOLDER.finditer(template) if match[2])


def _fill(template: str, values: Mapping[str, str]) -> str:
    """One pass, so that braces inside a value are never read as placeholders."""
    return _PLACEHOLDER.sub(lambda m: f"{{{m[1]}}}" if m[1] else values.get(m[2], m[0]), template)


def _option_lines(query: Query) -> str:
    if not query.options or ((inline := inline_options(query.question)) and inline[1] == query.options):
        return ""
    return "\n".join(f"{letter}. {text}" for letter, text in zip(ascii_uppercase, query.options, strict=False))


def with_last_text(messages: Sequence[Message], text: str) -> list[Message]:
    """Replace the text of the turn to be answered. Its images stay, and so do its cache marks if text is only added."""
    place = last_turn(messages)
    last, content = messages[place], messages[place]["content"]
    if not isinstance(content, list | tuple):
        content = text
    elif (said := message_text(last)) and text.startswith(said) and text[len(said) :].strip():
        content = [*content, {"type": "text", "text": text[len(said) :].lstrip()}]
    else:
        content = [*(part for part in content if part.get("type") != "text"), {"type": "text", "text": text}]
    return [*messages[:place], {**last, "content": content}, *messages[place + 1 :]]
