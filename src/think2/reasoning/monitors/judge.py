"""A model judges a reply's statements against the sources, in one call, and code confirms what it quotes."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from think2.checks.screen import Comparison, Grounding
from think2.checks.screen.alignment import keeps_to_sources
from think2.checks.screen.judging import Judgement, as_data, numbered, put_to_judge, read_judgements
from think2.models.base import Message
from think2.reasoning.monitors.side_calls import brief_call
from think2.reasoning.monitors.sources import LOOSE, ground, is_held_to_sources, quoted
from think2.reasoning.policy import EFFORTS
from think2.reasoning.policy.effort import at_effort
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import JUDGING, Finding, RepairAdvice
from think2.reasoning.workspace import Workspace

# By effort: the most statements that are judged, and the most characters of the sources that the judge reads.
_STATEMENTS = ((0.5, 12), (0.75, 40))
_EXCERPT_CHARS = ((0.5, 6_000), (0.75, 24_000))
_TOKENS_A_STATEMENT = 40
_SCORE = 1.0


class SourceJudge:
    name = "judge"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        is_suspected = any(finding.score or finding.is_fault for finding in attempt.findings)
        return is_held_to_sources(query, attempt) and is_suspected and not (attempt.is_decided or attempt.cut_off)

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        effort = context.setup.effort
        # An agent makes many calls, so only a high effort pays for one more after each.
        is_agent = bool(query.tools) or not query.is_question
        if effort < EFFORTS["high" if is_agent else "medium"] or not context.budget.has_calls_left:
            return []
        grounding = await asyncio.to_thread(ground, query, attempt)
        claims = grounding.comparisons
        if not claims or await asyncio.to_thread(_is_computed, attempt, grounding):
            return []
        riskiest = sorted(claims, key=lambda each: -each.risk)[: round(at_effort(_STATEMENTS, effort))]
        judged = sorted(riskiest, key=lambda each: each.statement.start)
        texts = put_to_judge([each.statement for each in judged], query.request_text)
        room = round(at_effort(_EXCERPT_CHARS, effort))
        document = await asyncio.to_thread(grounding.passages.excerpt, texts, room)
        has_own_judge = len(context.setup.models) > 1
        call = await brief_call(
            context,
            _messages(context, document, texts),
            _TOKENS_A_STATEMENT * len(texts),
            purpose=JUDGING,
            answers=False,
            temperature=0,
            model=int(has_own_judge),
        )
        judgements = await asyncio.to_thread(read_judgements, call.text, texts, grounding.passages)
        is_believed = has_own_judge or await asyncio.to_thread(_is_close, grounding, query.request_text)
        pairs = (pair for pair in zip(judged, judgements, strict=True) if pair[1].verdict)
        found = [_finding(*pair, grounding, has_own_judge=has_own_judge) for pair in pairs]
        return _with_summary(found, grounding, is_believed=is_believed)


def _is_computed(attempt: Attempt, grounding: Grounding) -> bool:
    """No quote can bear out a number that was worked out. A program or a second attempt is its witness."""
    return attempt.quantity is not None and grounding.passages.index.find(attempt.quantity.value) is None


def _messages(context: Workspace, document: str, texts: Sequence[str]) -> list[Message]:
    def prompt(key: str, **values: str) -> str:
        return context.setup.prompts.fill("statements", key, **values)

    example = prompt(
        "statements", document=prompt("example_document"), statements=prompt("example_statements"), count="3"
    )
    request = prompt("statements", document=as_data(document), statements=numbered(texts), count=str(len(texts)))
    return [
        {"role": "system", "content": prompt("system")},
        {"role": "user", "content": example},
        {"role": "assistant", "content": prompt("example_verdicts")},
        {"role": "user", "content": request},
    ]


def _with_summary(found: Sequence[Finding], grounding: Grounding, *, is_believed: bool) -> list[Finding]:
    supported, count = sum(finding.passed for finding in found), len(grounding.comparisons)
    message = f"Statements that the judge bore out with a quote: {supported} of {count}."
    # A statement that got no verdict may be the false one.
    is_whole = supported == count
    score = _SCORE if is_whole else -_SCORE if any(finding.is_fault for finding in found) else 0
    confirms = is_whole and is_believed and not grounding.says_more
    if is_whole and not is_believed:
        message += " Some are worded otherwise than the sources, which only a model named by --escalate-to can confirm."
    elif is_whole and grounding.says_more:
        message += " The reply says more, which no quote can bear out."
    summary = Finding(passed=is_whole, message=message, strength="evidence" if confirms else "hint", score=score)
    return [*sorted(found, key=lambda finding: finding.passed), summary]


def _is_close(grounding: Grounding, question: str) -> bool:
    """A small model finds "refunds go to store credit" supported by "refunds go to the original card"."""
    return all(
        each.risk < LOOSE
        and each.wording.features["outside_paragraph"] < 0.5
        and keeps_to_sources(each.statement, question, grounding.passages, opens=each.opens)
        for each in grounding.comparisons
    )


def _finding(comparison: Comparison, judgement: Judgement, grounding: Grounding, *, has_own_judge: bool) -> Finding:
    statement, quote = comparison.statement, judgement.quote
    said, span = quoted(statement.text), (statement.start, statement.end)
    if judgement.verdict == "supported":
        return Finding(passed=True, message=f"The sources support {said}", span=span, quote=quote, strength="hint")
    if quote:
        headline = f"The sources contradict {said}"
        message = f"{headline} They say {quoted(quote)}"
        is_fault = grounding.passages.index.locate_words(statement.text) is None
    else:
        # No quote can back this verdict, and a small model gives it to true statements as often as to false ones.
        message = headline = f"The judge did not find {said} in the sources."
        is_fault = bool(comparison.gaps) or (has_own_judge and comparison.risk >= LOOSE / 2)
    strength: Literal["evidence", "hint"] = "evidence" if is_fault else "hint"
    advice = RepairAdvice(prompt=("statements", "redo"))
    return Finding(
        passed=False, message=message, span=span, quote=quote, strength=strength, headline=headline, advice=advice
    )
