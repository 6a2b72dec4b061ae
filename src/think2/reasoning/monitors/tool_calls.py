"""Tool calls, checked before the caller sees them. No tool is ever run here."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from think2.answers.structured import ToolCall, Tools
from think2.answers.structured.fields import MAX_FIELDS, Field, Holds, fields_of
from think2.answers.structured.validation import MAX_FAULTS
from think2.answers.structured.values import shown
from think2.checks.call_score import Argument, CallScore, score_calls
from think2.checks.origins import Conversation, Origin, without_echoes
from think2.models.base import Message, message_text
from think2.reasoning.monitors.base import score_for
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding, RepairAdvice
from think2.reasoning.workspace import Workspace

_FAULT_SCORE = -2.0
# What a model writes when its server has no parser for its calls.
_CALL_AS_TEXT = re.compile(r"^\s*(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=)", re.MULTILINE)
_PRICE = re.compile(r"[$€£¥₹] ?\d[\d,]{0,20}(?:\.\d{1,2})?(?<!,)")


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
        found = [Finding(passed=False, message=fault, strength="proof") for fault in faults]
        found = found or await asyncio.to_thread(_fit, query, calls)
        # The message lists the tools for the repair, and users must not see that list.
        offered = query.tool_choice.allowed or _tools(query, calls).by_name
        if barred := [call.name for call in calls if call.name not in offered]:
            hidden = {"headline": f"No tool named {barred[0]!r:.80} is available.", "private": True}
            found = [each.model_copy(update=hidden) if each.is_fault else each for each in found]
        return found


class ArgumentOrigins:
    """Whether the arguments appear in the conversation. This never confirms a call, since wrong values appear too."""

    name = "arguments"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        # Skip only after a failed proof. A weaker fault must not hide a made-up value, which withholds the call.
        return bool(attempt.tool_calls) and not any(fault.strength == "proof" for fault in attempt.faults)

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        return await asyncio.to_thread(_origins, query, attempt)


def suspects(query: Query, attempt: Attempt) -> bool:
    """True if an id or amount in the calls is not in the conversation, or weaker signs add up to a suspicion."""
    if not attempt.tool_calls:
        return False
    score = measure(query, [*map(ToolCall.read, attempt.tool_calls)])
    return bool(score.lacking) or (score.is_suspect and not query.has_media)


def measure(query: Query, calls: list[ToolCall]) -> CallScore:
    return score_calls(calls, _tools(query, calls), _conversation(query))


def _advice(attempt: Attempt, calls: list[ToolCall], guessing: ToolCall) -> RepairAdvice:
    """Keep the calls that precede the one with a made-up value, since it may need their results.

    Keep none if one of them calls the same tool.
    """
    before = calls[: calls.index(guessing)]
    is_same_tool = any(call.name == guessing.name for call in before)
    return RepairAdvice(tool_calls=[] if is_same_tool else attempt.tool_calls[: len(before)])


def _is_call_as_text(query: Query, attempt: Attempt) -> bool:
    return bool(query.tools) and attempt.is_reply and bool(_CALL_AS_TEXT.search(attempt.text))


def _tools(query: Query, calls: list[ToolCall]) -> Tools:
    """The tools to check against. A log often has no definitions, so the called names are then accepted."""
    return Tools(query.tools or [{"name": call.name} for call in calls])


def _conversation(query: Query) -> Conversation:
    requests = [message_text(message) for message in query.messages if message["role"] == "user"]
    # The assistant's own words count once the user has answered them, as with a price that was agreed to.
    last_turn = max((place for place, m in enumerate(query.messages) if m["role"] == "user"), default=0)
    made: dict[str, ToolCall] = {}
    others = list(query.sources)
    for place, message in enumerate(query.messages):
        if message["role"] == "tool":
            others.append(without_echoes(message_text(message), made.get(str(message.get("tool_call_id")))))
        elif message["role"] != "user" and (message["role"] != "assistant" or place < last_turn):
            others.append(message_text(message))
        made |= {str(call.get("id")): ToolCall.read(call) for call in _calls_in(message)}
    return Conversation(requests, others)


def _calls_in(message: Message) -> list[dict[str, Any]]:
    listed = message.get("tool_calls")
    return [call for call in listed if isinstance(call, dict)] if isinstance(listed, list) else []


def _fit(query: Query, calls: list[ToolCall]) -> list[Finding]:
    tools = _tools(query, calls)
    fits = [tools.fit(call) for call in calls]
    if faults := [fault for fit in fits for fault in fit.faults][:MAX_FAULTS]:
        return [Finding(passed=False, message=fault.message, path=fault.path, strength="proof") for fault in faults]
    unchecked = [Finding.skipped(why) for why in dict.fromkeys(fit.unchecked for fit in fits if fit.unchecked)]
    local_times = [Finding.unconfirmed(each.message, each.path) for fit in fits for each in fit.local_times]
    if unchecked or local_times:
        return [*unchecked, *local_times[:MAX_FAULTS]]
    how = "fits the tool's schema" if query.tools else "has arguments that parse; no tools were given to check it by"
    names = dict.fromkeys(call.name for call in calls)
    return [Finding(passed=True, message=f"The call to {name:.80} {how}.", score=0) for name in names]


def _origins(query: Query, attempt: Attempt) -> list[Finding]:
    calls = [*map(ToolCall.read, attempt.tool_calls)]
    score = measure(query, calls)
    judged = [finding for finding in attempt.findings if finding.judged]
    cleared = {f.path for f in judged if f.clears} - {f.path for f in judged if not f.clears}
    lacking = [argument for argument in score.lacking if argument.field.path not in cleared][:MAX_FAULTS]
    if query.has_media:
        found = [Finding.skipped(f"{_lack(each)} It may be in an image or a file.") for each in lacking]
    else:
        found = [_withheld(each, _advice(attempt, calls, lacking[0].call)) for each in lacking]
    if not attempt.is_judged and not query.has_media:
        found += [_of_score(score), *_new_prices(query, attempt.text)]
    if not score.is_whole:
        found.append(Finding.skipped(f"Only the first {MAX_FIELDS:,} values were looked for in the conversation."))
    repeated = (finding for finding in _repeated(query, calls) if finding.is_fault or not attempt.is_judged)
    return [*found, *islice(repeated, MAX_FAULTS)]


def _lack(argument: Argument) -> str:
    field = argument.field
    example = "is only the tool's own example, and " if argument.origin is Origin.example else ""
    subject = f"In the call to {argument.call.name:.80}, {field.label} {shown(field.value)}"
    return f"{subject} {example}is not in the conversation."


def _withheld(argument: Argument, advice: RepairAdvice) -> Finding:
    path = argument.field.path
    return Finding(passed=False, message=_lack(argument), path=path, strength="evidence", withholds=True, advice=advice)


def _of_score(score: CallScore) -> Finding:
    odds = score_for(score.log_odds)
    if score.lacking:
        return Finding(passed=False, message="Not every value is in the conversation.", strength="hint", score=odds)
    if score.is_suspect:
        message = f"The call is in doubt: {score.main_doubt}."
        return Finding(passed=False, message=message, strength="suspicion", score=odds)
    if score.unfounded:
        argument = score.unfounded[0]
        return Finding(passed=False, message=_lack(argument), path=argument.field.path, strength="hint", score=odds)
    return Finding(passed=True, message="No id or amount is made up.", score=odds)


def _new_prices(query: Query, text: str) -> Iterator[Finding]:
    """Flag prices that are not in the conversation. The text next to a tool call is delivered too."""
    if prices := _PRICE.findall(text)[:MAX_FAULTS]:
        conversation = _conversation(query)
        for price in dict.fromkeys(prices):
            if conversation.origin(Field(("amount",), price, {}, True)) is Origin.absent:
                message = f"The text beside the call says {price}, which is not in the conversation."
                yield Finding(passed=False, message=message, strength="hint", score=_FAULT_SCORE / 2)


def _repeated(query: Query, calls: list[ToolCall]) -> Iterator[Finding]:
    """Flag repeated calls that carry an amount: a lookup may be repeated, but a payment should not be."""
    since_request = takewhile(lambda message: message["role"] != "user", reversed(query.messages))
    earlier = {ToolCall.read(call).canonical for message in since_request for call in _calls_in(message)}
    counts = Counter(call.canonical for call in calls)
    for written, call in {call.canonical: call for call in calls}.items():
        if not any(field.holds is Holds.amount for field in islice(fields_of(call.arguments, {}), MAX_FIELDS)):
            continue
        subject = f"The same call to {call.name:.80}, with the same amount,"
        if counts[written] > 1:
            yield Finding(passed=False, message=f"{subject} is made twice.", score=_FAULT_SCORE)
        elif written in earlier:  # it may be a valid retry after an error
            yield Finding(passed=False, message=f"{subject} was made before.", strength="hint", score=_FAULT_SCORE / 2)
