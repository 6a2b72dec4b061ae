"""What speaks for and against a reply's tool calls, with no model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from think2.answers.structured.fields import MAX_FIELDS, Field, Holds, fields_of, name_words
from think2.answers.structured.origins import Conversation, Origin
from think2.answers.structured.tool_calls import ToolCall
from think2.answers.structured.tools import Tools
from think2.text.words import content_stems

EXACT = (Holds.id, Holds.amount, Holds.date)
"""What a model must never make up."""
_PLACEHOLDER = re.compile(r"YYYY|<[\w ]+>|\[[a-z_ ]+\]|(?i:\byour[_ ]|example|placeholder|^unknown$|^n/a$)")
_TYPICAL_MISFIT = 0.5


class Signal(NamedTuple):
    weight: float
    meaning: str


# A logistic model, fitted by benchmarks/tool_calls.py.
INTERCEPT = 2.89
SIGNALS = {
    "invented": Signal(-2.0, "an id, an amount or a date is not in the conversation"),
    "unfounded name": Signal(-1.37, "a required name or time is not in the conversation"),
    "unfounded number": Signal(-1.19, "a required number is not in the conversation"),
    "unfounded option": Signal(-1.25, "an optional value is not in the conversation"),
    "copied example": Signal(-0.47, "a value is copied from the tool's own description"),
    "unclear": Signal(-0.4, "a value is only partly in the conversation"),
    "placeholder": Signal(-2.14, "a value looks like a placeholder"),
    "empty": Signal(-1.46, "a required value is empty"),
    "guessed year": Signal(-1.38, "the year of a date is not in the conversation"),
    "not default": Signal(-0.96, "an option is changed from its default without being asked for"),
    "unnamed choice": Signal(-1.1, "a required choice is not named in the conversation"),
    "tool unasked": Signal(-1.27, "the conversation does not mention what the tool does"),
    "request unexplained": Signal(-1.25, "the tool has little to do with the words of the request"),
}
DOUBTED_BELOW = 0.09
"""The log-odds under which calls are doubted even if nothing in them is made up."""


@dataclass(frozen=True)
class Argument:
    call: ToolCall
    field: Field
    origin: Origin
    quote: str | None

    @property
    def unfounded(self) -> bool:
        return self.origin in (Origin.absent, Origin.example)

    @property
    def invented(self) -> bool:
        return self.unfounded and self.field.holds in EXACT


def trace_arguments(calls: Sequence[ToolCall], tools: Tools, conversation: Conversation) -> list[Argument]:
    """The calls must be free of `Tools.faults`."""
    fields = ((call, f) for call in calls for f in fields_of(call.arguments, tools.by_name[call.name].parameters))
    return [Argument(call, f, *conversation.origin(f)) for call, f in islice(fields, MAX_FIELDS) if f.keys]


def signals(
    calls: Sequence[ToolCall], arguments: Sequence[Argument], tools: Tools, conversation: Conversation
) -> dict[str, float]:
    """The keys of `SIGNALS`, each from 0 (nothing to note) to 1."""
    needed = [argument for argument in arguments if argument.field.required]
    extra = [argument for argument in arguments if not argument.field.required]
    return {
        "invented": any(a.invented for a in arguments),
        "unfounded name": any(a.unfounded and a.field.holds in (Holds.name, Holds.time) for a in needed),
        "unfounded number": any(a.unfounded and a.field.holds is Holds.number for a in needed),
        "unfounded option": any(a.unfounded and a.field.holds is not Holds.prose for a in extra),
        "copied example": any(a.origin is Origin.example for a in arguments),
        "unclear": any(a.origin is Origin.unclear for a in arguments),
        "placeholder": any(map(_is_placeholder, arguments)),
        "empty": any(a.field.holds is Holds.nothing and a.field.schema.get("type") == "string" for a in needed),
        "guessed year": any(_guesses_year(a, conversation) for a in arguments),
        "not default": any(_leaves_default(a, conversation) for a in extra),
        "unnamed choice": any(_unnamed(a, conversation) for a in needed),
        **_misfit(calls, tools, conversation),
    }


def log_odds(measured: Mapping[str, float]) -> float:
    """That the calls are right."""
    return INTERCEPT + sum(SIGNALS[name].weight * value for name, value in measured.items())


def main_doubt(measured: Mapping[str, float]) -> str:
    return SIGNALS[min(measured, key=lambda name: SIGNALS[name].weight * measured[name])].meaning


def _is_placeholder(argument: Argument) -> bool:
    field = argument.field
    if argument.origin is Origin.stated or field.holds is not Holds.name:
        return False
    return bool(_PLACEHOLDER.search(field.value)) or set(name_words(field.name)) <= set(name_words(field.value))


def _guesses_year(argument: Argument, conversation: Conversation) -> bool:
    year = re.search(r"\d{4}", str(argument.field.value)) if argument.field.holds is Holds.date else None
    return year is not None and year[0] not in conversation.index.text


def _unnamed(argument: Argument, conversation: Conversation) -> bool:
    field = argument.field
    said = field.name if isinstance(field.value, bool) else str(field.value)
    return field.holds is Holds.choice and conversation.stems.isdisjoint(_stems(said))


def _leaves_default(argument: Argument, conversation: Conversation) -> bool:
    return "default" in argument.field.schema and not argument.field.is_default and _unnamed(argument, conversation)


def _stems(text: str) -> set[str]:
    return set(content_stems(" ".join(name_words(text))))


def _misfit(calls: Sequence[ToolCall], tools: Tools, conversation: Conversation) -> dict[str, float]:
    """How far the words of the request are from those of the tools that were called."""
    if conversation.is_foreign:
        return {"tool unasked": _TYPICAL_MISFIT, "request unexplained": _TYPICAL_MISFIT}
    called = [tools.by_name[name] for name in {call.name for call in calls}]
    written = [f"{tool.name} {tool.description} {tool.parameters}" for tool in called]
    explained = _stems(" ".join([*written, *(str(call.arguments) for call in calls)]))
    return {
        "tool unasked": max(_share_outside(_stems(tool.name), conversation.stems) for tool in called),
        "request unexplained": _share_outside(set(content_stems(conversation.request.text)), explained),
    }


def _share_outside(stems: set[str], known: set[str]) -> float:
    return len(stems - known) / len(stems) if stems else 0.0
