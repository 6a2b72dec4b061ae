"""Grading an answer against its item, and summing its trace up as a `Score`."""

import asyncio
from collections.abc import Awaitable, Callable

from think2.answers import Outcome, closer_to_truth, grade_value, matched_unquoted
from think2.answers.quantities import is_opposite
from think2.answers.sandbox import find_sandbox
from think2.answers.structured.grading import read_json
from think2.evaluation.items import Item
from think2.evaluation.runs.records import Score
from think2.models.threads import in_daemon
from think2.reasoning.records.trace import Answer, Trace

_CAPS = ("token_cap", "call_cap", "time_cap")

Judge = Callable[[Item, str], Awaitable[bool | None]]


class Grader:
    def __init__(self, *, unsafe_code: bool, judge: Judge | None = None) -> None:
        self._unsafe_code = unsafe_code
        self._judge = judge

    async def grade(self, item: Item, value: str | None, *, cut_off: bool = False) -> tuple[Outcome, str | None]:
        """The outcome, and the rule that gave it."""
        if not item.gold:
            return Outcome.ungraded, None
        if value is None:
            return Outcome.truncated if cut_off else Outcome.no_answer, None
        kind, options = "json" if item.is_json else item.query.kind, item.query.options or None
        if kind == "code":
            sandbox = await asyncio.to_thread(find_sandbox, unsafe=self._unsafe_code)
            return await in_daemon(lambda: grade_value(value, item.gold, kind, sandbox=sandbox)), "tests"
        if item.false_answers:
            outcome, rule = _outcome(closer_to_truth(value, item.gold, item.false_answers)), "closeness"
        elif kind == "math":
            outcome, rule = await in_daemon(lambda: grade_value(value, item.gold, kind)), "match"
        else:
            outcome, rule = grade_value(value, item.gold, kind, options=options), "match"
        if outcome is Outcome.correct and rule == "match":
            unquoted = kind == "literal" and all(matched_unquoted(value, gold) for gold in item.gold)
            return outcome, "unquoted" if unquoted else rule
        if self._judge and (verdict := await self._judge(item, value)) is not None:
            return _outcome(verdict), "judge"
        return outcome, rule

    async def score(self, item: Item, answer: Answer) -> Score:
        trace, usage, value = answer.trace, answer.usage, self.gradable(item, answer)
        cut_off = any(call.cut_off for call in trace.calls if call.index == trace.answer_call)
        if answer.status == "abstained":
            outcome, rule = Outcome.abstained if item.gold else Outcome.ungraded, None
        elif value and item.query.kind == "number" and not item.is_json and is_opposite(answer.text, item.gold):
            outcome, rule = Outcome.wrong, "match"
        else:
            outcome, rule = await self.grade(item, value, cut_off=cut_off or answer.stop_reason in _CAPS)
        draft = _draft(item, answer)
        is_unrevised = draft == answer.value and answer.status != "abstained"
        routed = next((route for route in trace.routes if route.name in ("FAST", "SLOW")), None)
        noticed, diagnosed, fix_tried = _funnel(trace)
        return Score(
            outcome=outcome,
            graded_by=rule,
            value=value if item.is_json else answer.value,
            status=answer.status,
            confidence=answer.confidence,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            calls=usage.calls,
            estimated=usage.estimated,
            seconds=sum(call.seconds for call in trace.calls),
            cost=usage.cost,
            cut_off=cut_off,
            route=routed.name if routed else None,
            route_readable=routed.readable if routed else True,
            draft_outcome=outcome if is_unrevised else (await self.grade(item, draft))[0],
            noticed=noticed,
            diagnosed=diagnosed,
            fix_tried=fix_tried,
            saw_all_tests=_saw_all_tests(item),
        )

    def gradable(self, item: Item, answer: Answer) -> str | None:
        """Prose, and anything before a judge, is graded whole where it marks no answer but was finished."""
        if item.is_json:
            return read_json(answer.text)  # what was delivered, and not the value that was worked out for it
        if answer.value is None and (item.query.form != "short" or (self._judge and item.query.kind != "code")):
            finished = not any(call.cut_off for call in answer.trace.calls if call.index == answer.trace.answer_call)
            return answer.text.strip() or None if finished else None
        return answer.value


def _outcome(is_right: bool) -> Outcome:
    return Outcome.correct if is_right else Outcome.wrong


def _draft(item: Item, answer: Answer) -> str | None:
    if answer.trace.attempts:
        return answer.trace.attempts[0].value
    previous = item.query.fields.get("previous_answer")
    return next((r.before for r in answer.trace.revisions if r.before not in (None, previous)), answer.value)


def _funnel(trace: Trace) -> tuple[bool, bool, bool]:
    """Whether the first answer was doubted, whether a fault in it was named, and whether it was then redone."""
    if not trace.attempts:
        revisions = trace.revisions
        return bool(revisions), any(revision.admitted for revision in revisions), bool(revisions)
    draft, *later = trace.attempts
    faults = [finding for finding in trace.findings if finding.call == draft.call and not finding.passed]
    later = [
        attempt
        for attempt in later
        if attempt.evidence and (attempt.evidence.answer or attempt.evidence.rung != "program")
    ]
    noticed = bool(faults) or len({each.evidence.answer for each in (draft, *later) if each.evidence}) > 1
    return noticed, any(finding.is_fault for finding in faults), noticed and bool(later)


def _saw_all_tests(item: Item) -> bool:
    if item.query.kind != "code" or not item.query.tests or not item.gold:
        return False
    shown = {line.strip() for line in item.query.tests.splitlines()}
    return all(line.strip() in shown for gold in item.gold for line in gold.splitlines() if line.strip())
