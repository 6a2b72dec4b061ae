"""One answer as `static/log_entry.js` draws it. Keys that end in `html` hold markup's output; all else is text."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any, NamedTuple

from think2 import markup
from think2.answers.structured import ToolCall
from think2.evaluation.runs.effects import effect_of
from think2.evaluation.runs.records import Stored
from think2.models.base import Message, message_text
from think2.reasoning.records.events import Call, Finding
from think2.reasoning.records.query import Query, last_user_turn
from think2.reasoning.records.trace import Answer
from think2.text.question import question_in

_PREVIEW_CHARS = 200
_FORM_CHARS = 50
_AROUND_QUOTE = 140
_WORD_CHARS = 20
"""The words around a quote are cut at a space, if one is this near."""
_MOST_PLACES_TRIED = 200
_NEAREST_WORDING = " closest words are "
"""Older runs give the sources' nearest wording as a finding's quote, with this in its message. It is no evidence."""
_ROLES = {"system": "System prompt", "developer": "System prompt", "tool": "Tool result"}


class _Text(NamedTuple):
    name: str
    text: str
    part: str
    """`source`, or a message's place: `before` the question, the `question` itself, or `after` it."""


def row(stored: Stored) -> dict[str, Any]:
    """Its line in the list."""
    return {
        "key": stored.key,
        "id": stored.item.id,
        "time": stored.time,
        "status": stored.score.status,
        "confidence": stored.score.confidence,
        "change": stored.answer and _change(stored.answer),
        "question": question_of(stored.item.query)[:_PREVIEW_CHARS],
        "feedback": stored.feedback and asdict(stored.feedback),
    }


def entry(stored: Stored) -> dict[str, Any]:
    query, answer = stored.item.query, stored.answer
    assert answer is not None  # only answers are listed
    texts = list(_texts(query))
    return {
        "question": question_of(query),
        "texts": [each._asdict() for each in texts],
        "label": stored.item.label if stored.feedback is None else None,
        "calibrated": answer.calibrated,
        "why": _why(answer),
        "conclusion": answer.brief_conclusion,
        "call_form": _call_form(answer),
        "replies": list(_replies(answer, texts)),
    }


def question_of(query: Query) -> str:
    text = query.user_message
    for source in query.inline_sources:
        text = text.replace(source, "").strip() or text
    return question_in(text)


def call_texts(tool_calls: Any) -> list[str]:
    return [f"{call.name}({call.text})" for call in map(ToolCall.read, tool_calls or ())]


def evidence_of(finding: Finding) -> str | None:
    return None if _NEAREST_WORDING in finding.message else finding.quote


def _call_form(answer: Answer) -> str | None:
    """If the reply is a tool call, even a withheld one, an example of how to type the right call."""
    chosen = _first_and_chosen(answer)[1]
    call = next(map(ToolCall.read, answer.tool_calls or (chosen.tool_calls if chosen else ())), None)
    if call is None:
        return None
    return call.canonical if len(call.canonical) <= _FORM_CHARS else f'{call.name}({{"name": "value"}})'


def _texts(query: Query) -> Iterator[_Text]:
    """In the order in which a judge's quotes are looked for."""
    said, asked = [_turn_text(message) for message in query.messages], last_user_turn(query.messages)
    in_files = (source for source in query.inline_sources if not any(source in text for text in said))
    for number, source in enumerate([*query.sources, *in_files], 1):
        yield _Text(f"Source {number}", source, "source")
    for place, (message, text) in enumerate(zip(query.messages, said, strict=True)):
        name = _ROLES.get(message["role"], str(message["role"]).capitalize())
        yield _Text(name, text, "before" if place < asked else "question" if place == asked else "after")
    if query.tools:
        declared = (json.dumps(tool.get("function", tool), ensure_ascii=False) for tool in query.tools)
        yield _Text("Tool definitions", "\n\n".join(declared), "source")
    if query.schema:
        yield _Text("Schema", query.schema.description, "source")


def _turn_text(message: Message) -> str:
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    unshown = [f"[{part.get('type')}: not shown]" for part in parts if part.get("type") != "text"]
    return "\n".join(filter(None, [message_text(message), *unshown, *call_texts(message.get("tool_calls"))]))


def _why(answer: Answer) -> str:
    if answer.status == "checked":
        return "Evidence supports it."
    if answer.status == "unchecked":
        return "It is neither confirmed nor in doubt."
    if answer.status == "abstained":
        return "Its chance of being right was too low for the error target, so it was not given."
    if any(finding.is_confirmed_fault for finding in answer.findings):
        return "A check found a fault."
    if any(finding.is_fault for finding in answer.findings):
        return "A check suspects a fault, but has not confirmed it."
    return "No check found a fault. It is in doubt for this reason:"


def _first_and_chosen(answer: Answer) -> tuple[Call | None, Call | None]:
    """The first reply, if another took its place, and the call that the status is about."""
    calls = answer.trace.calls
    if not (chosen := next((call for call in calls if call.index == answer.trace.answer_call), None)):
        return None, None
    first = next((call for call in calls if call.is_reply), chosen)
    is_same = (first.text, call_texts(first.tool_calls)) == (chosen.text, call_texts(chosen.tool_calls))
    return None if is_same else first, chosen


def _change(answer: Answer) -> str | None:
    if (action := effect_of(answer).action) in ("withheld", "unsure"):
        return "withheld"
    if not (first := _first_and_chosen(answer)[0]):
        return None
    if first.text.strip() and answer.text.startswith(f"{first.text}\n\n"):
        return "corrected"
    return action or "rewritten"


def _replies(answer: Answer, texts: Sequence[_Text]) -> Iterator[dict[str, Any]]:
    """The reply that the status is about comes first. Then what took its place, and what it replaced."""

    def reply(title: str, said: Answer | Call, findings: Sequence[Finding]) -> dict[str, Any]:
        failed = [finding for finding in findings if not finding.passed]
        marks = [markup.Mark(*each.span, each.headline or each.message) for each in failed if each.span]
        is_json = said.text.lstrip()[:1] in ("{", "[")
        html = markup.to_html(said.text, marks=marks + _value_marks(said.text, failed), verbatim=is_json)
        calls = call_texts(said.tool_calls)
        return {
            "title": title,
            "html": html if said.text.strip() else None,
            "calls_html": [markup.to_html(call, marks=_value_marks(call, failed), verbatim=True) for call in calls],
            "findings": [_finding(each, texts) for each in sorted(findings, key=lambda f: (f.passed, not f.is_fault))],
        }

    def found_in(call: Call) -> list[Finding]:
        return [finding for finding in answer.trace.findings if finding.call == call.index]

    first, chosen = _first_and_chosen(answer)
    if chosen and _change(answer) == "withheld":
        own = found_in(chosen)
        others = [each for each in answer.findings if each.message not in {finding.message for finding in own}]
        yield reply("Reply, withheld", chosen, own + others)
        yield reply("Sent in its place", answer, [])
    elif _change(answer) == "corrected":
        yield reply("Reply, with a correction added after it was sent", answer, answer.findings)
        return
    else:
        yield reply(f"Reply, {_change(answer)}" if first else "Reply", answer, answer.findings)
    if first:
        yield reply("First reply, replaced", first, [finding for finding in found_in(first) if not finding.passed])


def _finding(finding: Finding, texts: Sequence[_Text]) -> dict[str, Any]:
    quote = evidence_of(finding)
    places = [_place(words, texts) for part in (quote or "").split(" … ") if (words := part.rstrip("… ").strip())]
    tone = "passed" if finding.passed else "hint" if finding.ran else "skipped"
    if finding.is_fault:
        tone = "fault" if finding.is_confirmed_fault else "suspicion"
    # A finding with a span quotes the reply, and so its Markdown.
    html = markup.to_html(_said(finding), verbatim=not finding.span)
    return {"tone": tone, "check": finding.check, "html": html, "quotes": places}


def _said(finding: Finding) -> str:
    """The message without the quote, which is shown below it. A judge's reason follows the quote."""
    if not (finding.quote and finding.headline):
        return finding.message
    reason = finding.message.partition(f'"{finding.quote}": ')[2]
    return f"{finding.headline} {reason[:1].upper()}{reason[1:]}".strip()


def _place(quote: str, texts: Sequence[_Text]) -> dict[str, Any]:
    """A stored quote is a source's own words, but for white space. `start` and `end` count as JavaScript does."""
    pattern = re.compile(r"\s+".join(map(re.escape, quote.split())))
    found = (
        (number, match)
        for number, each in enumerate(texts)
        if each.name != "Assistant"
        for match in pattern.finditer(each.text)
    )
    if not (tried := list(islice(found, _MOST_PLACES_TRIED))):
        return {"text": None, "words": quote}
    number, match = next((each for each in tried if not _splits_a_word(each[1])), tried[0])
    text, (start, end) = match.string, match.span()
    before, after = text[max(0, start - _AROUND_QUOTE) : start], text[end : end + _AROUND_QUOTE]
    return {
        "text": number,
        "start": _utf16_length(text[:start]),
        "end": _utf16_length(text[:end]),
        "before": f"…{before[before.find(' ', 0, _WORD_CHARS) + 1 :]}" if start > _AROUND_QUOTE else before,
        "words": match[0],
        "after": f"{after[: after.rfind(' ', -_WORD_CHARS)]}…" if end + _AROUND_QUOTE < len(text) else after,
    }


def _splits_a_word(match: re.Match[str]) -> bool:
    (start, end), text = match.span(), match.string
    return text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _value_marks(text: str, findings: Sequence[Finding]) -> list[markup.Mark]:
    """A finding on JSON has a path and no span. Its value is marked where only one member has that name."""
    marks = []
    for finding in findings:
        if finding.path and not finding.span:
            key = re.escape(finding.path.rpartition(".")[2])
            members = list(re.finditer(rf'"{key}"\s*:\s*("(?:[^"\\]|\\.)*"|[\w.+-]+)', text))
            marks += [markup.Mark(*members[0].span(1), finding.message)] if len(members) == 1 else []
    return marks
