"""Runs monitors on an attempt."""

from collections.abc import Sequence

from think2.errors import Think2Error, UsageError
from think2.reasoning.calls.budget import CapReached
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.evidence import USUAL_SCORE, MonitorResult, MonitorVerdict
from think2.reasoning.records.monitor import Monitor
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.workspace import Workspace

_LONE_ATTEMPT, _ODDS_A_POINT = 1.7, 1.5
# (passed, strength) -> (verdict, default score). The first match wins. A proof is decisive, so it needs no score.
_VERDICTS: dict[tuple[bool, str | None], tuple[MonitorVerdict, float]] = {
    (False, "proof"): ("refutes", 0),
    (False, "evidence"): ("doubts", -USUAL_SCORE),
    (False, "suspicion"): ("doubts", -USUAL_SCORE),
    (False, "skipped"): ("skipped", 0),
    (True, "proof"): ("proves", 0),
    (False, "hint"): ("warns", -0.5),
    (True, "evidence"): ("supports", USUAL_SCORE),
    (True, "hint"): ("passes", 0.25),
    (True, "suspicion"): ("passes", 0.25),
}


async def examine(query: Query, attempt: Attempt, context: Workspace, monitors: Sequence[Monitor]) -> Attempt:
    """The attempt with these monitors' findings added."""
    attempt, failure = await examine_until_failure(query, attempt, context, monitors)
    if failure:
        raise failure
    return attempt


async def examine_until_failure(
    query: Query, attempt: Attempt, context: Workspace, monitors: Sequence[Monitor]
) -> tuple[Attempt, Exception | None]:
    """Like `examine`, but return a cap or model error instead of raising it. The remaining monitors still run."""
    failure = None
    for monitor in monitors:
        try:
            found = await _findings(monitor, query, attempt, context)
        except Exception as error:
            if not context.is_recoverable(error):
                raise
            failure, found = error, []
        if found:
            for finding in found:
                context.emit(finding)
            # Two of a caller's checks may share a name, and one must not hide the other's fault.
            earlier = [finding for finding in attempt.findings if finding.check == monitor.name]
            results = attempt.results | {monitor.name: _result([*earlier, *found])}
            attempt = attempt.model_copy(update={"findings": [*attempt.findings, *found], "results": results})
    return attempt, failure


async def _findings(monitor: Monitor, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
    try:
        if not monitor.applies(query, attempt):
            return []
        found = await monitor.check(query, attempt, context)
    except (Think2Error, CapReached):
        raise
    except Exception as error:
        if monitor not in context.setup.monitors:
            raise
        raise UsageError(f"The monitor {monitor.name} raised {type(error).__name__}: {error}") from error
    if not (isinstance(found, list | tuple) and all(isinstance(finding, Finding) for finding in found)):
        raise UsageError(f"The monitor {monitor.name} must return a list of think2.Finding, not {found!r:.80}.")
    return [
        finding.model_copy(
            update={
                "check": finding.check or monitor.name,
                "call": attempt.call,
                "strength": finding.strength or ("hint" if finding.passed else "evidence"),
            }
        )
        for finding in found
    ]


def _result(findings: Sequence[Finding]) -> MonitorResult:
    present = {(finding.passed, finding.strength) if finding.ran else (False, "skipped") for finding in findings}
    verdict, usual = next(outcome for kind, outcome in _VERDICTS.items() if kind in present)
    given = [finding.score for finding in findings if finding.score is not None]
    faults = sum(finding.is_confirmed_fault for finding in findings)
    return MonitorResult(verdict=verdict, score=sum(given) if given else usual, faults=faults)


def score_for(log_odds: float) -> float:
    """Convert the log-odds that a single attempt is right to a score, under the built-in policy (approximately)."""
    return (log_odds - _LONE_ATTEMPT) / _ODDS_A_POINT
