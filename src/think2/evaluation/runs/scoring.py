"""Grading an answer against its item, and summing its trace up as a `Score`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from think2.answers import Outcome, closer_to_truth, grade_value, matched_unquoted
from think2.answers.guesses import may_be_right, may_be_wrong, rival_programs
from think2.answers.quantities import is_opposite
from think2.answers.sandbox import find_sandbox
from think2.answers.statements import final_section
from think2.answers.structured.grading import read_json
from think2.answers.structured.tool_calls import canonical_calls
from think2.evaluation.items import Item
from think2.evaluation.runs.records import GUESS, NEEDS_JUDGE, Score
from think2.evaluation.runs.reply_grading import matches
from think2.models.threads import in_daemon
from think2.reasoning.calls.reading import read_value
from think2.reasoning.records.steps import Call
from think2.reasoning.records.trace import Answer, Trace
from think2.reasoning.strategies.registry import BUILT_IN

_CAPS = ("token_cap", "call_cap", "time_cap")

Judge = Callable[[Item, str], Awaitable[bool | None]]


class _Grades(NamedTuple):
    outcome: Outcome
    rule: str | None
    value: str | None
    draft_outcome: Outcome


class Grader:
    def __init__(self, *, unsafe_code: bool, judge: Judge | None = None, reply_judge: Judge | None = None) -> None:
        """`reply_judge` grades the replies to recorded requests."""
        self._unsafe_code = unsafe_code
        self._judge, self._reply_judge = judge, reply_judge

    async def grade(
        self, item: Item, value: str | None, *, reply: str = "", cut_off: bool = False
    ) -> tuple[Outcome, str | None]:
        """The outcome, and the rule that gave it. `reply` is the text that the value was read from, if there is one."""
        if not item.gold:
            return Outcome.ungraded, None
        if value is None and cut_off:
            return Outcome.truncated, None
        outcome, rule = (Outcome.no_answer, None) if value is None else await self._by_rule(item, value, reply)
        for rival in rival_programs(reply, value, item.gold, item.query.question) if rule == "tests" else ():
            if ((await self._by_rule(item, rival, reply))[0] is Outcome.correct) != (outcome is Outcome.correct):
                return outcome, GUESS
        if item.query.kind == "code" or (item.is_json and value is None):
            return outcome, rule
        if reply and _is_guess(item, reply, value, outcome):
            rule = GUESS
        elif outcome is Outcome.correct and rule != "closeness":
            return outcome, rule
        if self._judge and (shown := reply or value) and (verdict := await self._judge(item, shown)) is not None:
            return _outcome(verdict), "judge"
        return outcome, rule

    async def _by_rule(self, item: Item, value: str, reply: str) -> tuple[Outcome, str]:
        kind, options = "json" if item.is_json else item.query.kind, item.query.options or None
        if kind == "code":
            sandbox = await asyncio.to_thread(find_sandbox, unsafe=self._unsafe_code)
            return await in_daemon(lambda: grade_value(value, item.gold, kind, sandbox=sandbox)), "tests"
        if item.false_answers:
            return _outcome(closer_to_truth(value, item.gold, item.false_answers)), "closeness"
        if kind == "math":
            return await in_daemon(lambda: grade_value(value, item.gold, kind)), "match"
        if kind == "number" and is_opposite(reply, item.gold):
            return Outcome.wrong, "match"
        outcome = grade_value(value, item.gold, kind, options=options)
        unquoted = kind == "literal" and all(matched_unquoted(value, gold) for gold in item.gold)
        return outcome, "unquoted" if unquoted and outcome is Outcome.correct else "match"

    async def _grade_answer(self, item: Item, answer: Answer, source: Call | None, capped: bool) -> _Grades:
        value, reply = _delivered_value(item, answer, source), answer.text.strip()
        if answer.status == "abstained":
            outcome, rule = Outcome.abstained if item.gold else Outcome.ungraded, None
        else:
            outcome, rule = await self.grade(item, value, reply=reply, cut_off=capped)
        draft, draft_reply = _draft(item, answer)
        is_unrevised = (draft_reply == reply if draft_reply else draft == answer.value) and answer.status != "abstained"
        draft_outcome = outcome if is_unrevised else _known(*await self.grade(item, draft, reply=draft_reply))
        return _Grades(
            outcome, rule, value if item.is_json or item.query.form == "short" else answer.value, draft_outcome
        )

    async def _grade_recorded(self, item: Item, answer: Answer, capped: bool) -> _Grades:
        """A recorded request is graded by the reply that its caller would get."""
        delivered = answer.text.strip(), answer.tool_calls
        if answer.status == "abstained" and delivered[0] not in item.gold:
            outcome, rule, value = Outcome.abstained, None, None
        else:
            outcome, rule, value = await self._grade_reply(item, *delivered, cut_off=capped)
        first = next((call for call in answer.trace.calls if call.is_reply), None)
        if first is None or (first.text.strip(), first.tool_calls) == delivered:
            return _Grades(outcome, rule, value, outcome)
        draft = await self._grade_reply(item, first.text.strip(), first.tool_calls, cut_off=first.cut_off)
        return _Grades(outcome, rule, value, _known(*draft[:2]))

    async def _grade_reply(
        self, item: Item, text: str, tool_calls: Sequence[Mapping[str, Any]], *, cut_off: bool
    ) -> tuple[Outcome, str | None, str | None]:
        """The outcome, its rule, and the value that was graded."""
        whole = written_reply(text, tool_calls)
        if not whole or (cut_off and not tool_calls):
            return Outcome.truncated if cut_off else Outcome.no_answer, None, None
        if item.query.form == "short" and item.query.kind == item.gold_kind and not tool_calls:
            value = read_value(item.query, text, "stop")  # the caller named the kind
            return *await self.grade(item, value, reply=text), value
        if (verdict := await in_daemon(lambda: matches(item, text, tool_calls))) is not None:
            return _outcome(verdict), "match", whole
        verdict = await self._reply_judge(item, whole) if self._reply_judge else None
        return (Outcome.ungraded, NEEDS_JUDGE, whole) if verdict is None else (_outcome(verdict), "judge", whole)

    async def score(self, item: Item, answer: Answer) -> Score:
        trace = answer.trace
        source = _call(trace, trace.answer_call)
        cut_off = bool(source and source.cut_off)
        # A cap that ends the checks of a finished reply does not cut it off.
        capped = cut_off or (source is None and answer.stop_reason in _CAPS)
        grades = await (
            self._grade_recorded(item, answer, capped)
            if item.gold_kind
            else self._grade_answer(item, answer, source, capped)
        )
        routed = next((route for route in trace.routes if route.name in ("FAST", "SLOW")), None)
        noticed, diagnosed, fix_tried = _funnel(trace)
        return Score.of(
            answer,
            grades.outcome,
            graded_by=grades.rule,
            value=grades.value,
            cut_off=cut_off,
            route=routed.name if routed else None,
            route_readable=routed.readable if routed else True,
            draft_outcome=grades.draft_outcome,
            noticed=noticed,
            diagnosed=diagnosed,
            fix_tried=fix_tried,
            saw_all_tests=_saw_all_tests(item),
        )


def written_reply(text: str, tool_calls: Sequence[Mapping[str, Any]]) -> str:
    return f"{text.strip()}\n{canonical_calls(tool_calls)}".strip()


def _delivered_value(item: Item, answer: Answer, source: Call | None) -> str | None:
    """A finished reply is read from its own text, so that its grade does not depend on the strategy that gave it."""
    if item.is_json:
        return read_json(answer.text)
    if answer.status == "abstained" or source is None or source.cut_off:
        return answer.value
    # A plugin may work its value out by itself.
    has_own_value = answer.trace.strategy not in BUILT_IN and answer.value not in (None, source.value)
    if has_own_value or source.text.strip() != answer.text.strip():
        return answer.value
    return _value_of(item, source)


def _value_of(item: Item, call: Call) -> str | None:
    if item.is_json:
        return read_json(call.text)
    if item.query.form == "short":
        return read_value(item.query, call.text, call.finish_reason)
    return final_section(call.text) or call.text.strip() or None


def _is_guess(item: Item, reply: str, value: str | None, outcome: Outcome) -> bool:
    query = item.query
    if item.is_json or item.false_answers or outcome is Outcome.timeout:
        return False
    if outcome is Outcome.correct:
        return query.kind == "number" and may_be_wrong(reply, value or "", query.question)
    return may_be_right(reply, value, item.gold, query.kind, query.options or None)


def _call(trace: Trace, index: int | None) -> Call | None:
    return next((call for call in trace.calls if call.index == index), None)


def _known(outcome: Outcome, rule: str | None) -> Outcome:
    """A draft's rule is not stored, so a guess at its grade is no grade."""
    return Outcome.ungraded if rule == GUESS else outcome


def _outcome(is_right: bool) -> Outcome:
    return Outcome.correct if is_right else Outcome.wrong


def _draft(item: Item, answer: Answer) -> tuple[str | None, str]:
    """The strategy's first answer, and its text if that is a finished reply of its own."""
    if attempts := answer.trace.attempts:
        call = _call(answer.trace, attempts[0].call)
        if call and not call.cut_off and call.text.strip() == answer.text.strip():
            return answer.value, call.text.strip()
        if call and not call.cut_off and call.value == attempts[0].value != answer.value:
            return _value_of(item, call), call.text.strip()
        return attempts[0].value, ""
    previous = item.query.fields.get("previous_answer")
    return next((r.before for r in answer.trace.revisions if r.before not in (None, previous)), answer.value), ""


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
