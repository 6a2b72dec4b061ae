"""The `Strategy` protocol, and the means that a strategy is given: calls, prompts, checks and the answer's record."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from think2.answers.grounding.report import passages_for
from think2.errors import ContextOverflowError, ModelError
from think2.models.base import Message
from think2.reasoning.calls.budget import CapReached
from think2.reasoning.calls.caller import Caller, ToolsCalled
from think2.reasoning.calls.reading import attempt_of, own_revisions, with_json
from think2.reasoning.delivery import deliver, reserve_for_reply
from think2.reasoning.monitors import callers_monitors, exact_monitors, examine, own_checks
from think2.reasoning.policy import Status
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.events import Call, Finding, Revision, Route
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer, Trace, Usage
from think2.reasoning.setup import Setup

_SHORTEST_EXCERPT = 1000
_CUT_OFF = {
    "length": "The reply was cut off at the token limit. Raise --max-tokens.",
    "loop": "The model began to repeat itself, and was stopped.",
    "deadline": "The reply was cut off by the cap on seconds.",
    "unfinished_thinking": "The model never finished thinking.",
}


@runtime_checkable
class Strategy(Protocol):
    @property
    def name(self) -> str: ...

    async def run(self, query: Query, context: "Context") -> Answer:
        """Make calls through `context`, and return what `context.conclude` or `context.answer` gives."""


class Context(Caller):
    def __init__(self, query: Query, setup: Setup, strategy: str, *, keep_draft: bool = False, **options: Any) -> None:
        """`options` are those of `Caller`."""
        super().__init__(query, setup, **options)
        self.strategy = strategy
        self.keep_draft = keep_draft
        """Whether the first attempt is already with the caller, so that it may be judged but not replaced."""
        self.attempts: list[Attempt] = []

    async def run(self, strategy: Strategy) -> Answer:
        """The one reasoning path: the strategy, then the reply as the caller is to get it."""
        try:
            with reserve_for_reply(self):
                answer = await self._within_window(strategy)
        except CapReached as cap:
            answered = [call for call in self.calls if call.value is not None]
            answer = self.answer(answered[-1] if answered else None, "doubtful", cap.stop_reason, str(cap))
        except ToolsCalled as called:
            answer = await self.conclude(called.call)
        return await deliver(self.query, self, answer)

    async def _within_window(self, strategy: Strategy) -> Answer:
        """The model reads the sources whole if it can, and otherwise the passages that bear on the question."""
        room = sum(map(len, self.query.sources))
        while True:
            try:
                return await strategy.run(self.query, self)
            except ContextOverflowError:
                if self.calls or self.attempts or (room := room // 3) < _SHORTEST_EXCERPT:
                    raise
            self.budget.calls = 0  # a prompt that was refused cost nothing
            excerpt = await asyncio.to_thread(passages_for, self.query.question, self.query.sources, room)
            self.query = replace(self.query, excerpt=excerpt)
            self.setup.warn_once("The sources are too long for the model, so it reads only the closest passages.")

    def route(self, name: str, reason: str, *, readable: bool = True) -> None:
        self.emit(Route(name=name, reason=reason, call=self.budget.calls, readable=readable))

    def prompt(self, style: str) -> list[Message]:
        """The question as `plain`, `standard`, `cot`, `metacognitive` or `brown` puts it."""
        return self.setup.prompts.messages(self.query, style)

    async def check(self, call: Call, value: str) -> list[Finding]:
        """Run the caller's tests, checks and monitors, and report what they find."""
        attempt = attempt_of(self.query, call.model_copy(update={"value": value}))
        return (await examine(self.query, attempt, self, callers_monitors(self.query, self.setup))).findings

    async def conclude(self, call: Call) -> Answer:
        """Give this call's reply as the answer, with the status that the caller's own checks earn it."""
        query = self.query
        for revision in await own_revisions(query, call):
            self.emit(revision)
        attempt = await with_json(query, attempt_of(query, call))
        if call.cut_off and not call.tool_calls:
            if call.finish_reason == "length" and call.index in self.token_capped:
                return self.answer(attempt, "doubtful", "token_cap", "The reply was cut off by the cap on tokens.")
            why = _CUT_OFF.get(call.finish_reason, f"The server ended the reply early ({call.finish_reason}).")
            return self.answer(
                attempt, "doubtful", "time_cap" if call.finish_reason == "deadline" else "truncated", why
            )
        if attempt.answer is None:
            return self.answer(attempt, "doubtful", "no_answer", "The reply commits to no answer.")
        attempt = await examine(query, attempt, self, callers_monitors(query, self.setup))
        own = {monitor.name for monitor in own_checks(query)}
        is_checked = any(f.check in own or f.strength != "hint" for f in attempt.findings)
        if is_checked and not attempt.faults:
            attempt = await examine(query, attempt, self, exact_monitors())
        if attempt.faults:
            return self.answer(attempt, "doubtful", "check_failed", " ".join(f.message for f in attempt.faults[:5]))
        if is_checked:
            return self.answer(attempt, "checked", "checks_passed", "It passed every check given.")
        if call.tool_calls:
            return self.answer(attempt, "unchecked", "tool_calls", "The model called a tool, for the caller to run.")
        return self.answer(
            attempt, "unchecked", "answered", "No check confirms it." if attempt.findings else "No check was run."
        )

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
        attempt = call
        if isinstance(call, Call):
            own = [finding for finding in findings if finding.call == call.index]
            attempt = attempt_of(self.query, call).model_copy(update={"findings": own})
        assert not isinstance(attempt, Call)
        shown = attempt or Attempt(call=-1, value=None)
        return Answer(
            text=shown.text,
            value=shown.value,
            unit=shown.unit,
            bare=shown.bare,
            parsed=shown.parsed,
            tool_calls=shown.tool_calls,
            findings=shown.findings,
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

    def is_recoverable(self, error: Exception) -> bool:
        """Whether to answer with what there is, after this error stopped a later call.

        In a run, a server's failure fails the item instead, so that it is tried again.
        """
        if isinstance(error, CapReached | ContextOverflowError):
            return True
        return isinstance(error, ModelError) and self._memo is None
