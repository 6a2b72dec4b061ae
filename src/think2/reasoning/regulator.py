"""The loop of `auto`: the policy decides, a solver makes an attempt, and the monitors gather evidence on it."""

from dataclasses import replace

from think2.models.advice import thinks_by_default
from think2.models.base import estimate_tokens
from think2.reasoning.calls.budget import stop_reason_for
from think2.reasoning.calls.kinds import as_answered, figures_in
from think2.reasoning.calls.reading import read_attempt
from think2.reasoning.monitors import all_monitors, examine_until_failure
from think2.reasoning.monitors.agreement import Agreement
from think2.reasoning.monitors.evidence import evidence_of, form_of
from think2.reasoning.planning import Plan, fitted_kinds, plan_for
from think2.reasoning.policy import Delivery, Evidence, Rung, Stop, Try, conclude, decide
from think2.reasoning.policy.types import PROGRAM, RungStats
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.steps import Call
from think2.reasoning.solvers import program, repair, reply
from think2.reasoning.solvers.ladder import QUICK, quick_rung
from think2.reasoning.workspace import Workspace

# A program, a reply without thinking, and the request itself.
_CALLS_FOR_QUICK_REPLY = 3
_HIDDEN_THINKING_TOKENS = 64


class Regulator:
    def __init__(self, context: Workspace, plan: Plan | None = None, *, judging: bool = False) -> None:
        """If `plan` is given it is fixed. Otherwise the plan is revised after the first reply."""
        self.plan = plan or plan_for(context.query, context.setup, judging=judging, is_answered=False)
        self.evidence: list[Evidence] = []
        self.interruption: Exception | None = None
        """The cap or error that stopped a later call. Earlier attempts still count."""
        self.agreement = Agreement(context)
        self._context, self._judging, self._is_planned = context, judging, plan is not None
        self._delivery: Delivery = "draft" if context.keep_draft else "any" if context.query.asks_for_value else "reply"
        self._early_program: Attempt | None = None
        self._tokens_counted = 0

    async def run(self) -> Stop:
        context = self._context
        if self._may_skip_thinking() and (stop := await self._try_without_thinking()):
            return stop
        while self.interruption is None:
            if cause := self._why_reply_is_final():
                return conclude(self.plan.policy, self.evidence, "draft", cause=cause)
            step = decide(self.plan.policy, self.evidence, self.plan.effort, self._delivery)
            if isinstance(step, Stop):
                return step
            context.route(step.rung if step.repairs is None else "repair", step.reason)
            await self.attempt(step)
        return conclude(self.plan.policy, self.evidence, self._delivery, cause=stop_reason_for(self.interruption))

    async def attempt(self, step: Try) -> None:
        context, has_reply = self._context, any(not each.witness for each in self.evidence)
        rung = next(rung for rung in self.plan.policy.ladder if rung.name == step.rung)
        try:
            attempt = await self._solve(rung, step, flows=not has_reply and self._delivery != "any")
        except Exception as error:
            if not (has_reply and context.is_recoverable(error)):
                raise
            self.interruption = error
            return
        is_further_reply = context.appends_corrections and step.repairs is None
        is_witness = self._delivery != "any" and (not rung.is_reply or is_further_reply)
        await self.monitor(attempt, rung, repairs=step.repairs, is_witness=is_witness)

    async def monitor(self, attempt: Attempt, rung: Rung, **roles: object) -> None:
        context = self._context
        if not (context.attempts or self._is_planned):
            attempt = await self._plan_from(attempt)
        attempt, query = attempt.model_copy(update={"rung": rung.name, **roles}), context.query
        attempt, failure = await examine_until_failure(query, attempt, context, all_monitors(query, context.setup))
        form = form_of(query, attempt, asks_again=self.plan.asks_again)
        key = await self.agreement.key(attempt, form)
        if attempt.is_program and key is None and self.agreement.figures.is_beyond_programs:
            attempt = attempt.model_copy(update={"declined": True})
        self.interruption = failure or self.agreement.failure
        evidence = evidence_of(attempt, key, form, spent=context.tokens_spent - self._tokens_counted)
        self._tokens_counted = context.tokens_spent
        self.evidence.append(evidence)
        context.attempts.append(attempt.model_copy(update={"evidence": evidence}))
        context.attempts[:] = map(self.agreement.figures.as_read, context.attempts)

    async def _solve(self, rung: Rung, step: Try, *, flows: bool) -> Attempt:
        context, logprobs = self._context, self.plan.wants_logprobs
        if step.repairs is not None:
            witness = None if step.outvoted_by is None else context.attempts[step.outvoted_by]
            return await repair.solve(context, rung, context.attempts[step.repairs], witness, logprobs=logprobs)
        if rung.is_program:
            early, self._early_program = self._early_program, None
            return early or await program.solve(context, rung)
        watch = {"watch": True} if self.plan.expects_value else {}
        attempt = await reply.solve(context, rung, logprobs=logprobs, flows=flows, **watch)
        if flows and rung.thinking is None and _has_thought(attempt.calls[0]):
            context.setup.thinks_unless_told.setdefault(rung.model, True)
        return attempt

    async def _plan_from(self, first: Attempt) -> Attempt:
        """Infer the kind of answer from the first reply and revise the plan. Return the reply, reread as that kind."""
        context, profile = self._context, self._context.setup.profile
        query = context.query if first.tool_calls else as_answered(context.query, first.text)
        if query.form != "short" and not query.schema and profile and "text" in fitted_kinds(profile):
            query = query.inferred("text")
        if query is not context.query:
            context.query, first = query, await read_attempt(query, first.calls[0])
        if self.plan.policy.ladder[-1].name != QUICK:
            self.plan = plan_for(query, context.setup, judging=self._judging)
        if self.plan.warning:
            context.setup.warn_once(self.plan.warning)
        return first

    def _why_reply_is_final(self) -> str | None:
        """The stop reason if the first reply is not to be retried: a monitor forbids it, or it met a token limit."""
        first = next((each for each in self._context.attempts if not each.is_witness), None)
        if first and any(finding.advice and finding.advice.is_final for finding in first.findings):
            return "check_failed"
        is_cut_off = first and first.cut_off and self._delivery != "any"
        return self._context.cut_off_reason(first.calls[0]) if first and is_cut_off else None

    def _may_skip_thinking(self) -> bool:
        """True if the model thinks by default, the caller did not set `thinking`, and the question has numbers."""
        context, draft = self._context, self.plan.policy.ladder[0]
        query, max_calls = context.query, context.budget.max_calls
        if self._delivery != "reply" or draft.thinking is not None or self.plan.policy.fitted or context.streams:
            return False
        if query.schema or query.tools or query.source_texts or query.has_media or not query.is_question:
            return False
        has_room = (max_calls is None or max_calls >= _CALLS_FOR_QUICK_REPLY) and not context.settings.max_total_tokens
        thinks = context.setup.thinks_unless_told.get(draft.model, thinks_by_default(draft.model))
        return thinks and has_room and query.kind in ("text", "number") and len(figures_in(query.question)) > 1

    async def _try_without_thinking(self) -> Stop | None:
        """Ask for a program, then a reply without thinking. Return a `Stop` if they agree, or `None` to go on."""
        context, quick = self._context, quick_rung(self._context.setup)
        context.route(PROGRAM, "A program may settle this without thinking.")
        try:
            early = self._early_program = await program.solve(context, quick.model_copy(update={"name": PROGRAM}))
        except Exception as error:
            if not context.is_recoverable(error):
                raise
            return None
        if _has_thought(early.calls[0]):
            context.setup.thinks_unless_told[quick.model] = False
        if early.value is None or _has_thought(early.calls[0]):
            return None
        context.query = context.query.inferred("number")
        plan = plan_for(context.query, context.setup)
        habits = plan.policy.habits | {quick.name: RungStats()}
        self.plan = replace(
            plan, policy=plan.policy.model_copy(update={"ladder": (*plan.policy.ladder, quick), "habits": habits})
        )
        context.route(quick.name, "A program computed a result, so a reply without thinking may be enough.")
        await self.monitor(await reply.solve(context, quick), quick)
        await self.attempt(Try(PROGRAM, None, ""))
        stop = conclude(self.plan.policy, self.evidence, "reply", cause="not_worth_more")
        if stop.status == "checked" and self.interruption is None:
            return stop
        # The quick reply was not confirmed. Keep it as evidence only, with a vote only if it gave a number.
        key = self.evidence[0].answer if self.evidence[0].form == "value" else None
        self.evidence[0] = self.evidence[0].model_copy(update={"witness": True, "answer": key})
        context.attempts[0] = context.attempts[0].model_copy(update={"is_witness": True, "evidence": self.evidence[0]})
        self.interruption = self.agreement.failure = None
        return None


def _has_thought(call: Call) -> bool:
    """Whether the model thought. Some servers hide the thinking, which then shows only in the token count."""
    hidden = call.completion_tokens - 2 * estimate_tokens(call.text)
    return bool(call.thinking) or (hidden > _HIDDEN_THINKING_TOKENS and not (call.estimated or call.tool_calls))
