"""Reading rules from a TOML file, or from the same tables in Python."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from think2.checks.rule_expressions import arguments_read, over_arguments
from think2.checks.rules import CallRule, Rules, TextRule
from think2.errors import UsageError
from think2.settings import parse_toml, read_text, suggest

MAX_CALL_RULES, MAX_TEXT_RULES, MAX_CHARS = 1000, 50, 2000
_KEYS = ("tool", "deny", "text", "message")
_HEADER = re.compile(r"\s*\[\[\s*[\"']?rules[\"']?\s*\]\]")
_TOOL = re.compile(r"[\w.:/*?-]+")
_FORMS = "A rule has tool, deny and message, or else text."

Place = Callable[[str], str]
"""Given a key of a rule, returns its location as the prefix of an error message."""


def load_rules(path: Path) -> Rules:
    text = read_text(path, "rules file")
    document, lines = parse_toml(text, path, "rules file"), text.split("\n")
    starts = [number for number, line in enumerate(lines) if _HEADER.match(line)]

    def place(key: str, start: int = 0, end: int = len(lines)) -> str:
        names_key = re.compile(rf"[\s\[\"']*{re.escape(key)}[\"'\s]*[=\].]").match
        number = next((n for n in range(start, end) if names_key(lines[n])), start)
        return f"The rules file {path}, line {number + 1}:"

    def place_in(index: int) -> Place:
        bounds = [*starts, len(lines)][index : index + 2] if starts else []
        return lambda key: place(key if starts else "rules", *bounds)

    for name in document.keys() - {"rules"}:
        raise UsageError(f"{place(name)} {name!r} is outside a rule. Begin each rule with [[rules]].")
    if not (isinstance(tables := document.get("rules"), list) and tables):
        raise UsageError(f"{place('rules')} it lists no rules. Begin each rule with [[rules]].")
    return _rules([_rule(table, place_in(index)) for index, table in enumerate(tables)])


def rules_of(tables: Sequence[object]) -> Rules:
    def place_in(index: int) -> Place:
        return lambda _: f"rules[{index}]:"

    return _rules([_rule(table, place_in(index)) for index, table in enumerate(tables)])


def _rules(found: list[CallRule | TextRule]) -> Rules:
    on_calls = tuple(rule for rule in found if isinstance(rule, CallRule))
    on_text = tuple(rule for rule in found if isinstance(rule, TextRule))
    if len(on_calls) > MAX_CALL_RULES or len(on_text) > MAX_TEXT_RULES:
        raise UsageError(f"The limits are {MAX_CALL_RULES:,} rules on calls and {MAX_TEXT_RULES} in words. Merge some.")
    return Rules(on_calls, on_text)


def _rule(table: object, place: Place) -> CallRule | TextRule:
    if not isinstance(table, Mapping):
        raise UsageError(f"{place('')} this is not a table. {_FORMS}")
    for key, value in table.items():
        if key not in _KEYS:
            raise UsageError(f"{place(str(key))} {key!r} is not a key of a rule. {suggest(str(key), _KEYS)}")
        if not (isinstance(value, str) and 0 < len(value.strip()) <= MAX_CHARS):
            raise UsageError(f"{place(key)} {key} must be text in quotes, of 1 to {MAX_CHARS:,} characters.")
    if table.keys() - {"message"} == {"text"}:
        return TextRule(" ".join(table["text"].split()), table.get("message"))
    if table.keys() - {"message"} != {"tool", "deny"}:
        raise UsageError(f"{place('')} this rule has {' and '.join(table) or 'nothing'}. {_FORMS}")
    if not _TOOL.fullmatch(tool := table["tool"].strip()):
        raise UsageError(
            f"{place('tool')} no tool can be named {tool!r:.80}. "
            'Give each rule one name, such as "refund", or a pattern, such as "delete_*".'
        )
    try:
        deny = over_arguments(table["deny"])
        reads = frozenset(arguments_read(deny))
    except UsageError as error:
        raise UsageError(f"{place('deny')} {error}") from None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError(f'{place("deny")} deny is not a Python expression. Write it like "amount > 100".') from None
    return CallRule(tool, deny, table.get("message", "A rule forbids it."), reads)
