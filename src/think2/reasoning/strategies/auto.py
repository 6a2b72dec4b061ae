"""The regulator as a strategy: plan, monitor and evaluate in code, around the model, on evidence."""

from think2.models.opening import load_model
from think2.reasoning.calls.reading import attempt_of, with_json, with_value
from think2.reasoning.language import is_greeting
from think2.reasoning.monitors import all_monitors
from think2.reasoning.monitors.agreement import field_agreement
from think2.reasoning.planning import in_conversation, in_light_of, is_undecided
from think2.reasoning.policy import Stop
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.events import Finding, Revision
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.reasoning.regulator import Regulator
from think2.reasoning.solvers.ladder import Plan, default_ladder, plan_for
from think2.reasoning.solvers.prompted import Prompted
from think2.reasoning.strategies.context import Context

ABSTENTION = "I am not sure enough of any answer to give one."


class Auto:
    name = "auto"

    async def run(self, query: Query, context: Context) -> Answer:
        await load_model(context.setup.models[0])
        query = context.query = in_conversation(query)
        if query.form != "open" and not is_undecided(query) and not context.keep_draft:
            return await regulate(query, context, None)

        # The caller's own request is the draft, and what it holds says what there is to check.
        is_question = query.form != "open"
        if is_question or query.tools or query.schema:
            context.route("draft", "Start with a draft.")
        else:
            context.route("plain", "There may be nothing here to check, so the request goes as it is.")
        needs_no_thought = (is_question or is_greeting(query.question)) and not query.tools
        call = await context.call(
            context.setup.prompts.with_schema(query, context.prompt("plain")),
            purpose="draft" if is_question else "answer",
            thinking=default_ladder(context.setup)[0].thinking if needs_no_thought else None,
            stop_loops=is_question,
            is_reply=True,
            tool_calls="return",
        )
        if is_undecided(query):
            query = context.query = in_light_of(query, call)
        call = with_value(query, call)
        draft = await with_json(query, attempt_of(query, call, is_reply=True))
        monitors = (monitor for monitor in all_monitors(query, context.setup) if monitor.name != "completeness")
        if query.form == "open" and not any(monitor.applies(query, draft) for monitor in monitors):
            if context.setup.profile:
                context.setup.warn_once("The profile is not applied where there seems nothing to check. Give --kind.")
            return await context.conclude(call)
        if draft.answer is None:
            draft = await Prompted(default_ladder(context.setup)[0]).read(query, context, call, "reply")
        return await regulate(query, context, draft)


async def regulate(query: Query, context: Context, draft: Attempt | None) -> Answer:
    plan = plan_for(query, context.setup, judging=context.strategy == "check")
    regulator = Regulator(query, context, plan)
    if draft:
        await regulator.monitor(draft.model_copy(update={"rung": plan.policy.ladder[0].name}))
    stop = await regulator.run()
    return await _answer(context, plan, stop, regulator.interruption)


async def _answer(context: Context, plan: Plan, stop: Stop, interruption: Exception | None) -> Answer:
    assert stop.best is not None
    draft, best = context.attempts[0], context.attempts[stop.best]
    if draft.evidence and best.evidence and draft.evidence.answer != best.evidence.answer:
        reason = draft.faults[0].message if draft.faults else stop.reason
        context.emit(Revision(by="regulator", before=draft.value, after=best.value, reason=reason, call=best.call))
    repaired = {attempt.repairs for attempt in context.attempts}
    # A repair saw the attempt that it mends, so the two are one witness.
    others = [a for place, a in enumerate(context.attempts) if place not in repaired and a is not best]
    by_field = await field_agreement(best, [other for other in others if other.repairs != stop.best])
    best = best.model_copy(update={"findings": [*_bearing_findings(context, best, stop), *by_field]})
    why = " ".join([stop.reason, *(fault.message for fault in best.faults[:1]), str(interruption or "")]).strip()
    if draft.tool_calls and draft.faults and not best.faults:
        why = f"{why} A faulty call was withheld. {draft.faults[0].message}"
    stop_reason = stop.stop_reason
    if best.reading and best.reading.faults and not interruption:
        stop_reason = "truncated" if best.cut_off else "invalid_format"
        why = f"The model did not keep to the format. {best.reading.faults[0].message}"
    elif best.tool_calls and stop.status == "unchecked":
        stop_reason = "tool_calls"
    answer = context.answer(best, stop.status, stop_reason, why, confidence=stop.confidence)
    answer = answer.model_copy(update={"calibrated": plan.calibrated and not interruption})
    return answer.withheld(ABSTENTION) if stop.abstain and not context.keep_draft else answer


def _bearing_findings(context: Context, best: Attempt, stop: Stop) -> list[Finding]:
    """The attempt's own, those against the same answer that it did not clear, and how far the others agree."""
    findings, key = list(best.findings), best.evidence.answer if best.evidence else None
    for other in context.attempts:
        if other.evidence and other.evidence.answer == key:
            standing = (fault for fault in other.faults if fault.check in stop.inherited)
            findings += [
                f.model_copy(update={"span": None}) for f in standing if f.message not in (e.message for e in findings)
            ]
    agreeing, votes = stop.agreement
    if votes > 1 and best.evidence and best.evidence.form != "unique":
        message = f"{agreeing} of {votes} independent attempts give this answer."
        passed = agreeing > 1 and 2 * agreeing >= votes
        findings.append(Finding(check="agreement", passed=passed, message=message, call=best.call, strength="hint"))
    return findings
