"""What raters are shown of a question and of a trace."""

import json
import re
from dataclasses import replace
from string import ascii_uppercase

from think2.evaluation.items import Item
from think2.models.base import message_text
from think2.reasoning.calls.kinds import marked_answer
from think2.reasoning.policy.types import PROGRAM
from think2.reasoning.prompts import full_question
from think2.reasoning.records.steps import Call
from think2.reasoning.records.trace import Answer, Trace
from think2.study.records import Section
from think2.text.sentences import iter_sentence_spans

UNDER_REVIEW = "Earlier answer, to be reviewed"
_SPEAKERS = {"user": "Earlier message", "assistant": "Earlier reply"}
_LONGEST_FORMULA_WORDS = 6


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


def trace_sections(answer: Answer, *, thinking: bool, all_attempts: bool = False, marked: bool = True) -> list[Section]:
    """The reply that its user got, after any that it repairs, and with no word of think2's.

    Routes, findings, probes and side calls would give the strategy away. Without `marked`, a closing "The
    final answer is 4" is removed too, where nothing is lost.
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
    texts = [text.strip() if marked else _unmarked(text.strip()) for text in (*earlier, answer.text)]
    reply = Section("Reply", "\n\n".join([*texts, *called]).strip())
    return [Section("Thinking", shown_thinking(answer)), reply] if thinking else [reply]


def _unmarked(text: str) -> str:
    """The text without its last sentence, if that only marks the result of the line before it."""
    start = max((start for start, _ in iter_sentence_spans(text)), default=0)
    before, last = text[:start].rstrip(), text[start:]
    answer = marked_answer(last) if len(last.split()) <= _LONGEST_FORMULA_WORDS else None
    is_repeated = answer and re.search(rf"(?<![\w.]){re.escape(answer)}(?!\w|\.\d)", before.rpartition("\n")[2])
    return before if is_repeated else text


def is_under_our_prompt(answer: Answer) -> bool:
    """True if the model was asked for working and a marked answer, and not for a reply to the question alone."""
    return (call := answer.trace.answering_call) is not None and not call.is_reply


def shown_thinking(answer: Answer) -> str:
    """The thinking that led to the first reply shown. A repair's own thinking is about think2's request."""
    first = next(iter(_repaired(answer.trace)), answer.trace.answering_call)
    return first.thinking.strip() if first and first.purpose != "repair" else ""


def is_program(answer: Answer) -> bool:
    return (call := answer.trace.answering_call) is not None and call.purpose == PROGRAM


def is_repair(answer: Answer) -> bool:
    return bool(_repaired(answer.trace))


def _repaired(trace: Trace) -> list[Call]:
    """The replies that the answer continues, oldest first. A reply or code that was written afresh stands alone."""
    calls = {call.index: call for call in trace.calls}
    repairs = {each.call: each.evidence.repairs for each in trace.attempts if each.evidence}
    chain: list[Call] = []
    at = -1 if trace.answer_call is None else trace.answer_call
    while (place := repairs.get(at)) is not None and _continues(calls[at]):
        at = trace.attempts[place].call
        chain.insert(0, calls[at])
    return chain


def _continues(repair: Call) -> bool:
    return not repair.is_reply and any(message["role"] == "assistant" for message in repair.messages)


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
