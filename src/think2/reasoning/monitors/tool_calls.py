"""Tool calls, checked before the caller sees them. No tool is ever run here."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile

from think2.answers.structured import ToolCall, Tools
from think2.answers.structured.call_evidence import (
    DOUBTED_BELOW,
    EXACT,
    Argument,
    log_odds,
    main_doubt,
    signals,
    trace_arguments,
)
from think2.answers.structured.fields import MAX_FIELDS, Field, Holds, fields_of
from think2.answers.structured.lookup import Support
from think2.answers.structured.origins import Conversation, Origin
from think2.answers.structured.support import Document
from think2.answers.structured.values import shown
from think2.errors import UsageError
from think2.models.base import message_text
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding, RepairAdvice
from think2.reasoning.workspace import Workspace

# The policy has log-odds of its own for a lone attempt, and counts a score in the attempt's vote as well.
_LONE_ATTEMPT, _SCALE = 1.7, 0.55
_FAULT_SCORE = -2.0
# What a model writes when its server has no parser for its calls.
_CALL_AS_TEXT = re.compile(r"^\s*(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=)", re.MULTILINE)
_PRICE = re.compile(r"[$€£¥₹] ?\d[\d,]{0,20}(?:\.\d{1,2})?(?<!,)")
_ORIGINS = {
    Origin.stated: "is in the conversation",
    Origin.derived: "follows from the conversation",
    Origin.unclear: "is not in the conversation as such, but may follow from it",
    Origin.example: "is only the tool's own example, and is not in the conversation",
    Origin.absent: "is not in the conversation",
}


class CallFit:
    """Whether the tool exists, and the arguments parse and fit its schema."""

    name = "tool_call"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        return bool(attempt.tool_calls) or query.tool_choice.required or _is_call_as_text(query, attempt)

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        calls = [*map(ToolCall.read, attempt.tool_calls)]
        faults = query.tool_choice.faults([call.name for call in calls])
        if not calls and _is_call_as_text(query, attempt):
            faults = ["The reply writes a call as text, which nothing will run."]
        if faults:
            return [Finding(passed=False, message=fault, strength="proof") for fault in faults]
        return await asyncio.to_thread(_fit, query, calls)


class ArgumentOrigins:
    """Whether the values come from the conversation. That never confirms a call: the wrong one may be there too."""

    name = "arguments"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        return bool(attempt.tool_calls) and not attempt.is_decided

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        return await asyncio.to_thread(_origins, query, attempt)


def measure(query: Query, calls: list[ToolCall]) -> tuple[list[Argument], dict[str, float]]:
    """Each argument with its origin, and the signals that the calls' score is made of."""
    tools, conversation = _tools(query, calls), _conversation(query)
    arguments = trace_arguments(calls, tools, conversation)
    return arguments, signals(calls, arguments, tools, conversation)


def _advice(attempt: Attempt, calls: list[ToolCall], arguments: list[Argument]) -> RepairAdvice:
    """Keep the calls before the first that makes a value up, if that is to another tool and may need their results."""
    guessing = next((argument.call for argument in arguments if argument.invented), None)
    before = calls[: calls.index(guessing)] if guessing else []
    is_same_tool = guessing and any(call.name == guessing.name for call in before)
    return RepairAdvice(tool_calls=[] if is_same_tool else attempt.tool_calls[: len(before)])


def _is_call_as_text(query: Query, attempt: Attempt) -> bool:
    return bool(query.tools) and attempt.is_reply and bool(_CALL_AS_TEXT.search(attempt.text))


def _tools(query: Query, calls: list[ToolCall]) -> Tools:
    """A log often lacks the tools, which does not make its calls wrong."""
    return Tools(query.tools or [{"name": call.name} for call in calls])


def _conversation(query: Query) -> Conversation:
    requests = [message_text(message) for message in query.messages if message["role"] == "user"]
    # The assistant's own words count once the user has answered them, as with a price that was agreed to.
    last_turn = max((place for place, m in enumerate(query.messages) if m["role"] == "user"), default=0)
    others = [
        message_text(message)
        for place, message in enumerate(query.messages)
        if message["role"] != "user" and (message["role"] != "assistant" or place < last_turn)
    ]
    return Conversation(requests, [*query.sources, *others], is_partial=query.has_media)


def _fit(query: Query, calls: list[ToolCall]) -> list[Finding]:
    try:
        tools = _tools(query, calls)
        faults = [fault for call in calls for fault in tools.faults(call)]
    except UsageError as error:
        # Servers take sloppy schemas, so an application that works without the proxy must work with it.
        return [Finding.skipped(f"The call was not checked. {error}")]
    if faults:
        return [Finding(passed=False, message=fault.message, path=fault.path, strength="proof") for fault in faults]
    how = "fits the tool's schema" if query.tools else "has arguments that parse; no tools were given to check it by"
    names = dict.fromkeys(call.name for call in calls)
    return [Finding(passed=True, message=f"The call to {name:.80} {how}.", score=0) for name in names]


def _origins(query: Query, attempt: Attempt) -> list[Finding]:
    calls = [*map(ToolCall.read, attempt.tool_calls)]
    try:
        arguments, measured = measure(query, calls)
    except UsageError:
        return []  # `CallFit` has said so
    odds = log_odds(measured)
    is_doubted = odds < DOUBTED_BELOW
    advice = _advice(attempt, calls, arguments)
    found = [_of_argument(argument, is_doubted, advice) for argument in arguments if argument.origin in _ORIGINS]
    score = _SCALE * (odds - _LONE_ATTEMPT)
    if any(finding.is_fault for finding in found):
        whole = Finding(passed=False, message="Not every value is in the conversation.", strength="hint", score=score)
    elif is_doubted:
        whole = Finding(passed=False, message=f"The call is in doubt: {main_doubt(measured)}.", score=score)
    else:
        which = f" of the first {MAX_FIELDS:,} values" if len(arguments) == MAX_FIELDS else ""
        whole = Finding(passed=True, message=f"No id, amount or date{which} is made up.", score=score)
    return [*found, whole, *_mislabelled(query, arguments), *_repeated(query, calls), *_new_prices(query, attempt.text)]


def _mislabelled(query: Query, arguments: list[Argument]) -> Iterator[Finding]:
    """A tool that is handed a form's contents extracts them, so a subtotal must not pass for the total."""
    # A tool's result is about other things than the next call, whatever its labels.
    if query.has_media or any(message["role"] in ("assistant", "tool") for message in query.messages):
        return
    stated = (argument.field for argument in arguments if argument.origin is Origin.stated)
    if not (figures := [field for field in stated if field.holds in EXACT and not field.in_list]):
        return
    document = Document([*query.sources, query.question])
    for each in document.check(figures)[0] if document.has_labels else ():
        if each.support is Support.contradicted:
            message = f'{each.field.label} is {shown(each.field.value)}, but the request says "{each.quote}".'
            yield Finding(passed=False, message=message, path=each.field.path, quote=each.quote, score=_FAULT_SCORE)


def _repeated(query: Query, calls: list[ToolCall]) -> Iterator[Finding]:
    """A look-up may be made twice, but a payment should not be."""
    since_request = takewhile(lambda message: message["role"] != "user", reversed(query.messages))
    made = (message["tool_calls"] for message in since_request if isinstance(message.get("tool_calls"), list))
    earlier = {ToolCall.read(call).canonical for listed in made for call in listed if isinstance(call, dict)}
    counts = Counter(call.canonical for call in calls)
    for written, call in {call.canonical: call for call in calls}.items():
        if not any(field.holds is Holds.amount for field in islice(fields_of(call.arguments, {}), MAX_FIELDS)):
            continue
        subject = f"The same call to {call.name:.80}, with the same amount,"
        if counts[written] > 1:
            yield Finding(passed=False, message=f"{subject} is made twice.", score=_FAULT_SCORE)
        elif written in earlier:  # after an error, it may well be due again
            yield Finding(passed=False, message=f"{subject} was made before.", strength="hint", score=_FAULT_SCORE / 2)


def _new_prices(query: Query, text: str) -> Iterator[Finding]:
    """The words beside a call are delivered too."""
    if prices := _PRICE.findall(text)[:MAX_FIELDS]:
        conversation = _conversation(query)
        for price in dict.fromkeys(prices):
            if conversation.origin(Field(("amount",), price, {}, True))[0] is Origin.absent:
                message = f"The text beside the call says {price}, which is not in the conversation."
                yield Finding(passed=False, message=message, strength="hint", score=_FAULT_SCORE / 2)


def _of_argument(argument: Argument, is_doubted: bool, advice: RepairAdvice) -> Finding:
    field = argument.field
    said = f"In the call to {argument.call.name:.80}, {field.label} {shown(field.value)} {_ORIGINS[argument.origin]}."
    return Finding(
        passed=not argument.unfounded,
        message=said,
        path=field.path,
        quote=argument.quote,
        strength="evidence" if argument.invented or (argument.unfounded and is_doubted) else "hint",
        advice=advice,
    )
