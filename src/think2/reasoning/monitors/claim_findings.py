"""Turns the judge's rulings into findings, for the user and for the repair prompt."""

from think2.checks.claims import Claim
from think2.checks.quotes import Verified
from think2.checks.rulings import Ruling
from think2.reasoning.records.steps import Finding, RepairAdvice

REDO = RepairAdvice(prompt=("statements", "redo"))
DISREGARDED = Finding(
    passed=False, message="The judge failed a test with known answers, so it was disregarded.", strength="hint", score=0
)
_QUOTED_CHARS = 300


def claim_finding(claim: Claim, ruling: Ruling, verified: Verified, is_fault: bool) -> Finding:
    said = _shortened(claim.text if claim.label else f'"{claim.text}"')
    quote = " … ".join(map(_shortened, verified.quotes)) or None
    passed = ruling.ruled == "none" or (ruling.accepts and verified.is_confirmed)
    detail = ""
    if ruling.ruled == "none":
        headline = f"{said} needs no source."
    elif passed:
        headline = f"The sources {'support' if ruling.ruled == 'supported' else 'imply'} {said}"
        detail = f"({verified.calculation})" if verified.calculation else ""
    elif ruling.ruled == "contradicted" and verified.is_confirmed:
        headline, detail = f"The sources contradict {said}", f'They say "{quote}"'
        detail = closed(f"{detail}: {ruling.reason}" if ruling.reason else detail)
    elif ruling.ruled == "absent":
        headline = f"The sources do not give {said}"
    else:
        headline = f"The judge gave no verifiable evidence for {said}"
    return Finding(
        passed=passed,
        message=f"{closed(headline)} {detail}".strip(),
        strength="evidence" if is_fault else "hint",
        span=claim.span,
        path=claim.path,
        quote=quote,
        calculation=verified.calculation if passed else None,
        headline=None if passed else closed(headline),
    )


def closed(sentence: str) -> str:
    return sentence if sentence.rstrip('"').endswith((".", "!", "?", "…", "。")) else f"{sentence}."


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _QUOTED_CHARS else f"{text[:_QUOTED_CHARS]}…"
