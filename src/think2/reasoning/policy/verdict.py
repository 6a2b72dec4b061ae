"""Turns the evidence into a status, a confidence and a one-sentence reason. `stop` sets every status."""

import math
from collections.abc import Mapping

from think2.reasoning.policy.builtin import CHOICE_DISCOUNT, WEIGHTS
from think2.reasoning.policy.tally import AnswerGroup, Tally, weigh
from think2.reasoning.policy.types import Stop
from think2.reasoning.records.evidence import MonitorResult, Status

TRUSTED = 0.75
"""Under a profile, the confidence below which an answer is doubtful."""

FAULTY_CEILING = 0.5
"""Scales the confidence of a reply that failed a check, so it stays below this however many attempts agree."""

INTERRUPTIONS = ("call_cap", "token_cap", "time_cap", "model_error")
"""The stop reasons that make an answer doubtful, because its checks did not finish."""

_EVEN = 0.5
_LONGEST_QUOTE = 40


def stop(tally: Tally, cause: str) -> Stop:
    """`cause` is why the run ends. It is the stop reason unless the evidence itself settles the matter."""
    leader, rival = tally.delivered()
    status: Status
    confidence: float | None
    inherited: tuple[str, ...] = ()
    policy, kind = tally.policy, evidence_kind(tally, leader) if leader else ""
    is_fitted = policy.fitted or kind in policy.fitted_evidence
    is_cut_short = cause in (*INTERRUPTIONS, "interrupted")
    if leader is None:
        soundest = max(tally.votes.values(), key=lambda vote: vote.soundness, default=None)
        shown = soundest if tally.delivery == "any" else tally.first_reply
        best, confidence = (shown.index, 0.0) if shown else (None, None)
        status, reason = "doubtful", "No attempt gave an answer" if tally.votes else "No attempt was made"
    else:
        best, results = leader.best.index, leader.best.results
        inherited = tuple(name for name in results if name not in leader.best.evidence.monitors)
        status, ground, reason = _weigh_up(tally, leader, rival)
        is_measured = bool(kind) or (tally.delivery == "draft" and bool(results))
        confidence = None
        if is_fitted or status != "unchecked" or is_measured:
            confidence = _confidence(tally, leader, rival, is_fitted=is_fitted)
            if is_fitted:
                status, reason = _as_calibrated(leader, status, reason, confidence)
        if ground and status == "checked" and not is_cut_short:
            cause = ground
        if status != "doubtful" and not is_cut_short and (limit := _limit_on_trust(tally, leader)):
            status, cause, reason = "unchecked", limit[0], f"{reason}. {limit[1]}"
    agreement = (leader.size if leader else 0, len(tally.votes))
    threshold = policy.abstain_below
    if threshold is not None and (leader is None or confidence is None or confidence < threshold):
        reason = f"{reason}. That is not enough evidence to meet the error target."
        cause = cause if is_cut_short else "unsure"
        return Stop(best, confidence, True, "abstained", cause, reason, inherited, agreement, is_fitted)
    status = "doubtful" if cause in (*INTERRUPTIONS, "no_majority") else status
    return Stop(best, confidence, False, status, cause, f"{reason}.", inherited, agreement, is_fitted)


def evidence_kind(tally: Tally, leader: AnswerGroup) -> str:
    """What the confidence rests on, such as "judge and sources". Empty for a reply with nothing to check."""
    scoring = sorted(name for name, result in leader.best.results.items() if result.score)
    return " and ".join(scoring) or ("agreement" if len(tally.votes) > 1 else "")


def _limit_on_trust(tally: Tally, leader: AnswerGroup) -> tuple[str, str] | None:
    """The stop reason and explanation if the reply is not fully checked: a check was skipped, or it is a correction."""
    if any(result.verdict == "skipped" for result in leader.best.results.values()):
        return "check_skipped", f"But {_checks(leader.best.results, 'skipped')} could not run"
    if leader.best.evidence.appended:
        return "corrected", "It corrects a faulty reply that was already sent"
    return None


def why_reply(tally: Tally) -> str:
    return "The reply without thinking was not confirmed." if tally.attempts else "Start with a reply to the request."


def why_rewrite(tally: Tally, winner: AnswerGroup) -> str:
    said = _agreement(tally, winner) if winner.size > 1 else f"Attempt {winner.best.index + 1} is more reliable"
    return f"{said}, so the reply is written again."


def why_go_on(tally: Tally, leader: AnswerGroup | None, repairs: int | None) -> str:
    if not tally.attempts:
        return "Start with a draft."
    if repairs is not None:
        return f"Attempt {repairs + 1} {_faults(tally.attempts[repairs].monitors)}."
    if leader is None:
        return "No attempt has given an answer yet."
    if fault := _fault(leader):
        return f"The best attempt so far {fault}."
    if leader.witnesses > 1:
        return f"{_agreement(tally, leader)}, which does not settle it."
    return "The attempts disagree." if len(tally.groups) > 1 else "No independent attempt confirms the answer yet."


def _confidence(tally: Tally, leader: AnswerGroup, rival: float, *, is_fitted: bool) -> float:
    policy = tally.policy
    if policy.from_feedback and not is_fitted:
        policy = policy.model_copy(update={"weights": WEIGHTS})
    log_odds = weigh(policy, "confidence", tally.signals(leader, rival), leader.best.results)
    if leader.best.evidence.form == "choice" and leader.best.tier == 0 and not tally.policy.fitted:
        log_odds += CHOICE_DISCOUNT
    chance = 1 / (1 + math.exp(-max(-30.0, min(30.0, log_odds))))
    return chance * FAULTY_CEILING if leader.best.faulty else chance


def _weigh_up(tally: Tally, leader: AnswerGroup, rival: float) -> tuple[Status, str | None, str]:
    best = leader.best
    if best.tier > 0 and not best.faulty:
        return "checked", "checks_passed", f"Attempt {best.index + 1} passed {_checks(best.results, 'proves')}"
    if fault := _fault(leader):
        return "doubtful", None, f"The {'best attempt' if len(tally.attempts) > 1 else 'answer'} {fault}"
    if any(group.best.tier > 0 for group in tally.groups.values() if not group.is_of(best)):
        return "doubtful", None, "Another attempt proved a different answer"
    computed = next((group for group in tally.groups.values() if group.programs > 1 and not group.is_of(best)), None)
    if computed and not leader.programs:
        return "doubtful", None, f"Two programs compute {_quoted(computed) or 'another answer'} instead"
    if tally.leads_clearly(leader, rival):
        if best.evidence.form == "choice" and len(leader.models) == 1 and not (tally.policy.fitted or best.supported):
            return "unchecked", None, f"{_agreement(tally, leader)}, but one model often repeats a wrong choice"
        # Samples can invent the same value or omit the same row, so agreement does not clear a warning.
        if best.evidence.form == "structured" and any(result.verdict == "warns" for result in best.results.values()):
            return (
                "unchecked",
                None,
                f"{_agreement(tally, leader)}, but {_checks(best.results, 'warns')} gave a warning",
            )
        return "checked", "agreement", _agreement(tally, leader)
    if best.supported and leader.mass >= rival:
        return "checked", "supported", f"The answer passed {_checks(best.results, 'supports')}"
    if len(tally.groups) == 1 and leader.size > leader.witnesses:
        return "doubtful", None, "The other attempts that gave this answer failed a check"
    if len(tally.groups) == 1:
        if best.evidence.form in ("value", "choice"):
            return "unchecked", None, "No independent attempt confirmed the answer"
        if not best.results:
            return "unchecked", None, "No check confirmed the answer"
        return "unchecked", None, "No fault was found, but nothing confirms the answer"
    if leader.size == 1:
        return "doubtful", None, f"The {len(tally.votes)} attempts disagree, and no other confirms this answer"
    return "doubtful", None, f"Only {_agreement(tally, leader)}"


def _as_calibrated(leader: AnswerGroup, status: Status, reason: str, confidence: float) -> tuple[Status, str]:
    """Adjust the status and reason to the calibrated confidence, which decides whether the answer is doubtful."""
    is_trusted = confidence >= (_EVEN if leader.best.tier > 0 else TRUSTED)
    if is_trusted == (status != "doubtful"):
        return status, reason
    measured = f"{reason}. In calibration, such answers were right about {min(confidence, 0.99):.0%} of the time"
    if not is_trusted:
        return "doubtful", measured
    return "checked" if leader.witnesses > 1 else "unchecked", measured


def _fault(group: AnswerGroup) -> str | None:
    best = group.best
    if any(result.verdict in ("doubts", "refutes") for result in best.evidence.monitors.values()):
        return _faults(best.evidence.monitors)
    if best.faulty:
        return f"repeats an answer that {_faults(best.results)}"
    return "was cut off" if best.evidence.cut_off else None


def _faults(results: Mapping[str, MonitorResult]) -> str:
    return f"failed {_checks(results, 'doubts', 'refutes')}"


def _checks(results: Mapping[str, MonitorResult], *verdicts: str) -> str:
    names = [name for name, result in results.items() if result.verdict in verdicts]
    return f"the {' and '.join(names)} check{'s' * (len(names) > 1)}"


def _quoted(group: AnswerGroup) -> str | None:
    """The group's answer, if it is short enough to quote."""
    answer = group.best.evidence.answer or "#"
    return answer if not answer.startswith("#") and len(answer) <= _LONGEST_QUOTE and answer.isprintable() else None


def _agreement(tally: Tally, leader: AnswerGroup) -> str:
    answer = _quoted(leader)
    agree = f"{leader.size} of {len(tally.votes)} attempts agree" + (f" on {answer}" if answer else "")
    return agree + (", by reasoning and by a program" if len(leader.methods) > 1 else "")
