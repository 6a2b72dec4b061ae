"""What raters are shown of a question and of a trace."""

import json
import re
from dataclasses import replace
from string import ascii_uppercase

from think2.evaluation.items import Item
from think2.models.base import message_text
from think2.reasoning.policy.types import PROGRAM
from think2.reasoning.prompts import full_question
from think2.reasoning.records.steps import Call
from think2.reasoning.records.trace import Answer, Trace
from think2.study.records import Section

UNDER_REVIEW = "Earlier answer, to be reviewed"
_SPEAKERS = {"user": "Earlier message", "assistant": "Earlier reply"}


def question_sections(item: Item, previous: str | None, *, reference: bool) -> list[Section]:
    """The user's own question. A strategy's prompt would give the arm away."""
    query = item.query
    sections = [Section(_SPEAKERS.get(m["role"], "Instructions"), message_text(m)) for m in query.messages[:-1]]
    sections.append(Section("Question", full_question(replace(query, tests=None, fields={}))))
    if query.tests:
        sections.append(Section("The code has to pass", _fenced(query.tests)))
    if previous := previous or query.fields.get("previous_answer"):
        sections.append(Section(UNDER_REVIEW, previous))
    if reference and item.gold and item.gold != (query.tests,):
        label = "A right answer passes" if query.kind == "code" else "Reference answer"
        sections.append(Section(label, "\nor: ".join(_gold(item, gold) for gold in item.gold)))
    return sections


def trace_sections(answer: Answer, *, thinking: bool, all_attempts: bool = False) -> list[Section]:
    """The reply that its user got, after any that it repairs, and with no word of think2's.

    Routes, findings, probes and side calls are how a strategy works, and would give it away.
    """
    trace, repaired = answer.trace, _repaired(answer.trace)
    attempts = {attempt.call for attempt in trace.attempts}
    calls = [call for call in trace.calls if call.index in attempts] if all_attempts else repaired
    earlier = [call.text for call in calls if call.text.strip() not in answer.text]
    called = [
        _fenced(json.dumps(tool.get("function"), ensure_ascii=False))
        for call in trace.calls
        if call.index == trace.answer_call
        for tool in call.tool_calls
    ]
    reply = Section("Reply", "\n\n".join(text.strip() for text in (*earlier, answer.text, *called)).strip())
    return [Section("Thinking", shown_thinking(answer)), reply] if thinking else [reply]


def shown_thinking(answer: Answer) -> str:
    """The thinking that led to the first reply shown. A repair's own thinking is about think2's request."""
    return next((call.thinking for call in _repaired(answer.trace)), answer.trace.thinking).strip()


def is_program(answer: Answer) -> bool:
    return any(call.index == answer.trace.answer_call and call.purpose == PROGRAM for call in answer.trace.calls)


def is_repair(answer: Answer) -> bool:
    return bool(_repaired(answer.trace))


def _repaired(trace: Trace) -> list[Call]:
    """The replies that the answer follows, oldest first. Code that was written afresh follows none."""
    calls = {call.index: call for call in trace.calls}
    repairs = {each.call: each.evidence.repairs for each in trace.attempts if each.evidence}
    chain: list[Call] = []
    at = -1 if trace.answer_call is None else trace.answer_call
    while (place := repairs.get(at)) is not None and any(m["role"] == "assistant" for m in calls[at].messages):
        at = trace.attempts[place].call
        chain.insert(0, calls[at])
    return chain


def _gold(item: Item, gold: str) -> str:
    kind, options = item.query.kind, dict(zip(ascii_uppercase, item.query.options, strict=False))
    if kind in ("code", "literal"):
        return f"\n{_fenced(gold)}"
    if kind == "math" and "$" not in gold:
        return f"\\({gold}\\)"
    return f"{gold}. {options[gold]}" if kind == "choice" and gold in options else gold


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"
