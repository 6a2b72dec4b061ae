"""The `auto` strategy: runs the regulator, which plans, monitors and evaluates the model's attempts in code."""

from think2.errors import without_address
from think2.models.opening import load_model
from think2.reasoning.monitors.agreement import agreement_finding
from think2.reasoning.monitors.field_agreement import field_agreement
from think2.reasoning.planning import default_max_calls
from think2.reasoning.policy import Stop
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.events import Finding, Revision
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.reasoning.regulator import Regulator
from think2.reasoning.strategies.context import Context
from think2.reasoning.strategies.enforcing import withheld_for

ABSTENTION = "I am not sure enough of any answer to give one."


class Auto:
    name = "auto"

    async def run(self, query: Query, context: Context) -> Answer:
        await load_model(context.setup.models[0])
        return await regulate(context, Regulator(context))


async def regulate(context: Context, regulator: Regulator) -> Answer:
    if context.budget.max_calls is None:
        context.budget.max_calls = default_max_calls(context.setup)
    stop = await regulator.run()
    assert stop.best is not None
    first, best = next(each for each in context.attempts if not each.is_witness), context.attempts[stop.best]
    if first.evidence and best.evidence and first.evidence.answer != best.evidence.answer:
        reason = first.faults[0].message if first.faults else stop.reason
        context.emit(Revision(by="regulator", before=first.value, after=best.value, reason=reason, call=best.call))
    notes = [without_address(str(regulator.interruption))] if regulator.interruption else []
    if first.tool_calls and first.faults and not best.faults:
        notes.append(f"A faulty call was withheld. {first.faults[0].message}")
    best = best.model_copy(update={"findings": await _bearing_findings(context, best, stop)})
    has_value = best.reading or context.query.asks_for_value or best.is_decided
    if best.is_reply and not has_value and any(each.declined for each in context.attempts):
        # The model found nothing to compute, so the number extracted from its reply is not the answer.
        best = best.model_copy(update={"value": best.text.strip(), "quantity": None, "bare": None})
    answer = context.deliver(best, stop, *notes)
    if regulator.plan.calibrated and stop.is_fitted and not regulator.interruption and answer.confidence is not None:
        answer = answer.model_copy(update={"calibrated": True})
    if not context.keep_draft and (vetoes := _vetoes(best)):
        return withheld_for(answer, vetoes[0])
    if best.appended:
        answer = _after(first, answer)
    return answer.withheld(ABSTENTION) if stop.abstain and not context.keep_draft else answer


def _vetoes(attempt: Attempt) -> list[Finding]:
    faults = (fault for fault in attempt.faults if fault.withholds or fault.strength == "proof")
    return list(faults) if attempt.tool_calls and not attempt.cut_off else []


def _after(sent: Attempt, correction: Answer) -> Answer:
    """The answer as the caller received it: the faulty reply, followed by its correction."""
    start = f"{sent.text}\n\n"
    moved = [
        finding.model_copy(
            update={"span": finding.span and (finding.span[0] + len(start), finding.span[1] + len(start))}
        )
        for finding in correction.findings
    ]
    return correction.model_copy(update={"text": start + correction.text, "findings": [*sent.faults, *moved]})


async def _bearing_findings(context: Context, best: Attempt, stop: Stop) -> list[Finding]:
    """The attempt's findings, plus uncleared faults in other attempts with the same answer, plus agreement."""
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
        findings.append(agreement_finding(agreeing > 1 and 2 * agreeing >= votes, message, best))
    # A repair saw the attempt that it fixes, so the two are not independent.
    related = {attempt.repairs for attempt in context.attempts} | {stop.best}
    others = [a for place, a in enumerate(context.attempts) if place not in related and a.repairs != stop.best]
    return [*findings, *await field_agreement(best, others)]
