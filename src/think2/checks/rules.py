"""An operator's rules, and whether a tool call breaks one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from think2.answers.sandbox.monty import evaluate_conditions
from think2.answers.structured import ToolCall
from think2.checks.rule_expressions import ARGUMENTS

_CLOSE = 0.75


@dataclass(frozen=True, slots=True)
class CallRule:
    tool: str
    """A name, or a pattern with `*`."""
    deny: str
    """A Python expression over `args`, as `over_arguments` writes it."""
    message: str
    reads: frozenset[str] = field(default=frozenset(), repr=False)
    """The arguments that `deny` names."""

    def __str__(self) -> str:
        return f"The rule on {self.tool} ({self.deny:.200})"

    def covers(self, name: str) -> bool:
        """Whether the rule applies to this tool. Clients may prefix its name, as in `billing__refund`."""
        name, pattern = name.strip().casefold(), self.tool.casefold()
        return any(fnmatchcase(name, f"{prefix}{pattern}") for prefix in ("", "*__", "*."))

    def nearly_covers(self, name: str) -> bool:
        name, fixed = name.casefold().rpartition("__")[2].rpartition(".")[2], self.tool.casefold().replace("*", "")
        parts = [name[: len(fixed)], name[-len(fixed) :]] if "*" in self.tool else [name]
        return bool(get_close_matches(fixed, parts, cutoff=_CLOSE))


@dataclass(frozen=True, slots=True)
class TextRule:
    text: str
    message: str | None = None


@dataclass(frozen=True, slots=True)
class Rules:
    on_calls: tuple[CallRule, ...] = ()
    on_text: tuple[TextRule, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.on_calls or self.on_text)


@dataclass(frozen=True, slots=True)
class Denial:
    rule: CallRule
    call: ToolCall
    problem: str | None
    """Why the rule could not be evaluated, if so. It holds no value of the call."""


def denials(rules: Sequence[CallRule], calls: Sequence[ToolCall]) -> list[Denial]:
    """The rules that the calls break. A rule that cannot be evaluated counts as broken. Blocks while Monty runs."""
    covered = [(rule, call, _arguments(call)) for call in calls for rule in rules if rule.covers(call.name)]
    conditions = [(rule.deny, {ARGUMENTS: arguments}) for rule, _, arguments in covered if arguments is not None]
    results = iter(evaluate_conditions(conditions) if conditions else ())
    outcomes = [(rule, call, None if arguments is None else next(results)) for rule, call, arguments in covered]
    return [Denial(rule, call, _problem(rule, call, denies)) for rule, call, denies in outcomes if denies is not False]


@lru_cache(maxsize=32)
def misfits(rules: tuple[CallRule, ...], tools: tuple[tuple[str, frozenset[str] | None], ...]) -> list[str]:
    """Warnings of rules that seem to misspell a tool or an argument. Each tool is a name and its arguments' names."""
    found = []
    for rule in rules:
        covered = [arguments for name, arguments in tools if rule.covers(name)]
        if not covered and (close := next((name for name, _ in tools if rule.nearly_covers(name)), None)):
            found.append(f"{rule} matches none of a request's tools, so it stops nothing. Did you mean {close!r:.80}?")
        if covered and None not in covered:
            lacking = sorted(rule.reads.difference(*filter(None, covered)))
            found += [f"{rule} reads {name!r}, which the tool's schema lacks. Check its spelling." for name in lacking]
    return found


def _problem(rule: CallRule, call: ToolCall, outcome: bool | BaseException | None) -> str | None:
    """An error's own message may quote a value, so it is not used."""
    if isinstance(outcome, bool):
        return None
    if (arguments := _arguments(call)) is None:
        return "its arguments are not valid JSON, or repeat a key"
    if isinstance(outcome, KeyError) and (key := repr(str(outcome).strip("\"'"))) in rule.deny:
        return f"it has no {key}"
    types = ", ".join(f"{name} is {type(arguments[name]).__name__}" for name in sorted(rule.reads & arguments.keys()))
    return type(outcome).__name__ + (f", where {types}" if types else "")


def _arguments(call: ToolCall) -> dict[str, Any] | None:
    """The call's arguments, or `None` if they do not parse or repeat a key (parsers differ in which they keep)."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            raise ValueError
        return members

    if not isinstance(call.arguments, dict):
        return None if call.problem else {"input": call.arguments}
    try:
        return dict(json.loads(call.text, object_pairs_hook=unique))
    except ValueError:
        return None
