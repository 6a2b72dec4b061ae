"""The `Strategy` protocol, and the `Context` through which a strategy makes calls and builds its answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

from think2.checks.screen.passages import passages_for, shorter_excerpt
from think2.errors import ContextOverflowError
from think2.models.base import message_text
from think2.reasoning.calls.budget import CapReached
from think2.reasoning.calls.caller import ToolsCalled
from think2.reasoning.calls.kinds import as_answered
from think2.reasoning.calls.reading import attempt_of, own_revisions, read_attempt
from think2.reasoning.monitors import callers_monitors, exact_monitors, examine
from think2.reasoning.monitors.evidence import evidence_of
from think2.reasoning.monitors.rules import warn_of_misfits
from think2.reasoning.policy import Evidence, Rung, Status, Stop, builtin_policy, conclude
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.events import Call, Finding, Revision, Route
from think2.reasoning.records.evidence import USUAL_SCORE, MonitorResult
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import CHECK, Answer, Trace, Usage
from think2.reasoning.solvers.repair import in_schema
from think2.reasoning.strategies.enforcing import examined_by_rules, withheld_for
from think2.reasoning.workspace import Workspace
from think2.text.documents import find_notices

ONE_RUNG = builtin_policy([Rung(name="attempt", model="", prompt="")])
"""The policy for strategies that make every attempt the same way."""

# The usual outcome of a one-reply strategy, worked out once.
_NO_FINDINGS = conclude(ONE_RUNG, [Evidence(rung="attempt", answer="#0", form="unique")], "draft", cause="answered")
_CUT_OFF = {
    "length": "The reply was cut off at the token limit. Raise --max-tokens.",
    "token_cap": "The reply was cut off by the cap on tokens.",
    "loop": "The model began to repeat itself, and was stopped.",
    "deadline": "The reply was cut off by the cap on seconds.",
    "unfinished_thinking": "The model never finished thinking.",
}
_ENDED = "The server ended the reply early ({})."


@runtime_checkable
class Strategy(Protocol):
    @property
    def name(self) -> str: ...

    async def run(self, query: Query, context: "Context") -> Answer:
        """Make calls through `context`, and return what `context.conclude` or `context.answer` gives."""


class Context(Workspace):
    notices: Sequence[str] = ()
    """Warnings about parts of the caller's files that could not be read. They are added to the findings."""

    async def run(self, strategy: Strategy) -> Answer:
        answer = await self._within_caps(strategy)
        return await self._under_rules(answer) if self.setup.rules else answer

    async def _under_rules(self, answer: Answer) -> Answer:
        """Apply the operator's rules. An answer passed to `check` is flagged but never withheld."""
        await warn_of_misfits(self)
        attempt = await examined_by_rules(answer, self)
        told = {finding.message for finding in answer.findings}
        findings = [*answer.findings, *(finding for finding in attempt.findings if finding.message not in told)]
        emitted = [event for event in self.events if isinstance(event, Finding)]
        trace = answer.trace.model_copy(update={"calls": self.calls, "findings": emitted})
        answer = answer.model_copy(update={"findings": findings, "trace": trace, "usage": self.usage()})
        failed = [finding for finding in attempt.findings if not finding.passed]
        vetoes = [finding for finding in failed if finding.withholds and self.strategy != CHECK]
        if vetoes or attempt.faults:
            verdict = MonitorResult(verdict="refutes" if vetoes else "doubts", score=-USUAL_SCORE)
            evidence = Evidence(rung=ONE_RUNG.ladder[0].name, answer="#0", monitors={failed[0].check: verdict})
            stop = conclude(ONE_RUNG, [evidence], "draft", cause="check_failed")
            trace = trace.model_copy(update={"conclusion": f"{stop.reason} {(vetoes or attempt.faults)[0].message}"})
            changes = {"status": stop.status, "confidence": stop.confidence, "stop_reason": stop.stop_reason}
            answer = answer.model_copy(update={**changes, "calibrated": False, "trace": trace})
        return withheld_for(answer, vetoes[0]) if vetoes else answer

    async def _within_caps(self, strategy: Strategy) -> Answer:
        try:
            return await self._within_window(strategy)
        except CapReached as cap:
            answered = [call for call in self.calls if call.value is not None]
            attempt = self._attempt_of(answered[-1]) if answered else None
            stop = conclude(ONE_RUNG, [_as_only_attempt(attempt)] if attempt else [], cause=cap.stop_reason)
            return self.answer(attempt, stop.status, stop.stop_reason, str(cap))
        except ToolsCalled as called:
            return await self.conclude(called.call)

    async def _within_window(self, strategy: Strategy) -> Answer:
        """Run the strategy. If the sources overflow the context window, retry with the most relevant passages."""
        room = sum(map(len, self.query.sources))
        while True:
            try:
                return await strategy.run(self.query, self)
            except ContextOverflowError:
                if self.calls or self.attempts or not (room := shorter_excerpt(room)):
                    raise
            self.budget.calls = 0  # a rejected prompt cost nothing
            excerpt = await asyncio.to_thread(passages_for, self.query.question, self.query.sources, room)
            self.query = replace(self.query, excerpt=excerpt)
            self.setup.warn_once("The sources are too long for the model, so it reads only the closest passages.")

    async def conclude(self, call: Call) -> Answer:
        """Return this call's reply as the answer, with its status set by the caller's own checks."""
        query = self.query = self.query if call.tool_calls else as_answered(self.query, call.text)
        for revision in await own_revisions(query, call):
            self.emit(revision)
        if query.schema and not (call.is_reply or call.tool_calls or call.cut_off):
            call = await in_schema(self, call)
        attempt = await read_attempt(query, call)
        if call.cut_off and not call.tool_calls:
            cause = self.cut_off_reason(call)
        elif attempt.answer is None:
            cause = "no_answer"
        else:
            attempt = await examine(query, attempt, self, callers_monitors(query, self.setup, checks_confirm=True))
            if not attempt.faults and any(finding.strength != "hint" for finding in attempt.findings):
                attempt = await examine(query, attempt, self, exact_monitors())
            cause = "check_failed" if attempt.faults else "answered"
        if cause == "answered" and not attempt.results:
            return self.deliver(attempt, _NO_FINDINGS)
        stop = conclude(ONE_RUNG, [_as_only_attempt(attempt)], "draft", cause=cause)
        return self.deliver(attempt, replace(stop, confidence=None))

    def deliver(self, best: Attempt, stop: Stop, *notes: str) -> Answer:
        """Build the answer from the policy's `Stop`. `notes` are appended to its reason."""
        stop_reason, why = stop.stop_reason, [stop.reason, *(fault.message for fault in best.faults[:1])]
        ending = best.calls[0].finish_reason if best.cut_off and best.calls and len(best.calls) == 1 else None
        if ending and stop_reason in ("truncated", "token_cap", "time_cap"):
            why = [_CUT_OFF.get("token_cap" if stop_reason == "token_cap" else ending) or _ENDED.format(ending)]
        elif best.reading and best.reading.faults and not notes:
            stop_reason = "truncated" if best.cut_off else "invalid_format"
            why = [f"The model did not keep to the format. {best.reading.faults[0].message}"]
        elif best.tool_calls and stop.status == "unchecked" and stop_reason != "check_skipped":
            stop_reason = "tool_calls"
        why += [finding.message for finding in best.findings if not finding.ran]
        return self.answer(best, stop.status, stop_reason, " ".join([*why, *notes]), confidence=stop.confidence)

    def answer(
        self,
        call: Call | Attempt | None,
        status: Status,
        stop_reason: str,
        conclusion: str,
        *,
        confidence: float | None = None,
    ) -> Answer:
        """Build the answer from a call, with a status of the strategy's own choosing."""
        findings = [event for event in self.events if isinstance(event, Finding)]
        shown = self._attempt_of(call) if isinstance(call, Call) else call or Attempt(call=-1, value=None)
        return Answer(
            text=shown.text,
            value=shown.value,
            unit=shown.unit,
            bare=shown.bare,
            parsed=shown.parsed,
            tool_calls=shown.tool_calls,
            findings=[*shown.findings, *self._unread_parts(shown.call)],
            status=status,
            confidence=confidence,
            calibrated=False,
            model=shown.calls[0].model if shown.calls else self.setup.models[0].name,
            stop_reason=stop_reason,
            usage=self.usage(),
            trace=Trace(
                strategy=self.strategy,
                kind=self.query.kind,
                routes=[event for event in self.events if isinstance(event, Route)],
                calls=self.calls,
                findings=findings,
                revisions=[event for event in self.events if isinstance(event, Revision)],
                attempts=[each.stored() for each in self.attempts],
                answer_call=shown.call if shown.calls else None,
                reply_call=shown.call if shown.is_reply and shown.calls else None,
                conclusion=conclusion,
            ),
        )

    def usage(self) -> Usage:
        calls: Sequence[Call] = self.calls
        costs = [call.cost for call in calls if call.cost is not None]
        return Usage(
            prompt_tokens=sum(call.prompt_tokens for call in calls),
            completion_tokens=sum(call.completion_tokens for call in calls),
            cached_tokens=sum(call.cached_tokens for call in calls),
            calls=len(calls),
            seconds=round(self.budget.elapsed, 4),
            cost=sum(costs) if calls and len(costs) == len(calls) else None,
            estimated=any(call.estimated for call in calls),
        )

    def _unread_parts(self, call: int) -> list[Finding]:
        query = self.query
        texts = (*query.sources, *query.inline_sources, *map(message_text, query.messages))
        return [
            Finding(check="sources", passed=False, message=notice, call=call, strength="hint", score=0)
            for notice in (*self.notices, *find_notices(texts))
        ]

    def _attempt_of(self, call: Call) -> Attempt:
        own = [event for event in self.events if isinstance(event, Finding) and event.call == call.index]
        return attempt_of(as_answered(self.query, call.text), call).model_copy(update={"findings": own})


def _as_only_attempt(attempt: Attempt) -> Evidence:
    evidence = evidence_of(attempt, None if attempt.answer is None else "#0", "unique")
    return evidence.model_copy(
        update={"rung": ONE_RUNG.ladder[0].name, "cut_off": attempt.cut_off and not attempt.tool_calls}
    )
