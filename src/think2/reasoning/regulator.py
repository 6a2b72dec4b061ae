"""The loop of `auto`: the policy decides, a solver makes an attempt, and the monitors gather evidence on it."""

from think2.reasoning.calls.budget import stop_reason_for
from think2.reasoning.evidence import evidence_of
from think2.reasoning.monitors import all_monitors, examine_until_failure
from think2.reasoning.monitors.agreement import Agreement
from think2.reasoning.policy import Evidence, Rung, Stop, conclude, decide
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.solvers import solver_for
from think2.reasoning.solvers.ladder import Plan
from think2.reasoning.strategies.context import Context


class Regulator:
    def __init__(self, query: Query, context: Context, plan: Plan) -> None:
        self.evidence: list[Evidence] = []
        self.interruption: Exception | None = None
        """A cap or a failure that stopped a later call. The attempts made until then still stand."""
        self._query, self._context, self._plan = query, context, plan
        self._agreement = Agreement(query, context)
        self._tokens_counted = 0

    async def run(self) -> Stop:
        policy, effort, keep_draft = self._plan.policy, self._plan.effort, self._context.keep_draft
        rungs = {rung.name: rung for rung in policy.ladder}
        while self.interruption is None:
            step = decide(policy, self.evidence, effort, keep_draft=keep_draft)
            if isinstance(step, Stop):
                return step
            self._context.route(step.rung if step.repairs is None else "repair", step.reason)
            await self.attempt(rungs[step.rung], step.repairs)
        return conclude(policy, self.evidence, interrupted_by=stop_reason_for(self.interruption), keep_draft=keep_draft)

    async def attempt(self, rung: Rung, repairs: int | None = None) -> None:
        query, context = self._query, self._context
        solver = solver_for(rung, logprobs=self._plan.wants_logprobs)
        try:
            attempt = await solver.solve(query, context, None if repairs is None else context.attempts[repairs])
        except Exception as error:
            if not (self.evidence and context.is_recoverable(error)):
                raise
            self.interruption = error
        else:
            await self.monitor(attempt.model_copy(update={"rung": rung.name, "repairs": repairs}))

    async def monitor(self, attempt: Attempt) -> None:
        query, context = self._query, self._context
        attempt, failure = await examine_until_failure(query, attempt, context, all_monitors(query, context.setup))
        key = await self._agreement.key(attempt)
        self.interruption = failure or self._agreement.failure
        evidence = evidence_of(query, attempt, key, spent=context.tokens_spent - self._tokens_counted)
        self._tokens_counted = context.tokens_spent
        self.evidence.append(evidence)
        context.attempts.append(attempt.model_copy(update={"evidence": evidence}))
