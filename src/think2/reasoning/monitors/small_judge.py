"""A small model as the judge. It gets a simpler task, on short replies only, and never overrules the screen."""

from collections.abc import Sequence
from dataclasses import replace

from think2.checks.claims import Claim
from think2.checks.quotes import Verified, verify
from think2.checks.rulings import as_data
from think2.checks.screen.passages import passages_for
from think2.models.base import Message
from think2.models.threads import in_daemon
from think2.reasoning.monitors import sources
from think2.reasoning.monitors.claim_findings import DISREGARDED, REDO, claim_finding
from think2.reasoning.monitors.judging import with_controls, without_controls
from think2.reasoning.monitors.side_calls import brief_call
from think2.reasoning.prompts import Prompts
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.steps import JUDGING, Finding
from think2.reasoning.workspace import Workspace
from think2.text.index import SourceIndex
from think2.text.words import content_stems

MOST_CLAIMS = 4
MAX_DOCUMENT_CHARS = 3000
NOT_ASKED = Finding(
    passed=False,
    message="The judge is a small model, so it is asked only about short replies in prose.",
    strength="hint",
    score=0,
)

_TABLE = "small_judge"
_TOKENS_A_CLAIM = 50
_SCORE = 0.5
_LEAST_QUOTED = 0.8
"""The share of a claim's content words that its quotes must hold. A small judge often quotes beside the point."""


async def findings(context: Workspace, attempt: Attempt, claims: Sequence[Claim]) -> list[Finding]:
    query, prompts = context.query, context.setup.prompts
    if len(claims) > MOST_CLAIMS or len(attempt.text) > MAX_DOCUMENT_CHARS or not query.source_texts:
        return [NOT_ASKED]
    document = await in_daemon(lambda: passages_for(attempt.text, query.source_texts, MAX_DOCUMENT_CHARS))
    numbered, places = with_controls(prompts, _TABLE, claims, [document], attempt.answer or "")
    call = await brief_call(
        context,
        _messages(prompts, as_data(document), numbered),
        _TOKENS_A_CLAIM * (len(claims) + len(places)),
        purpose=JUDGING,
        answers=False,
        temperature=0,
        model=context.setup.judges_place,
    )
    if (judgement := without_controls(call.text, len(claims), places)) is None:
        return [DISREGARDED]

    is_suspected, is_doubted = await in_daemon(
        lambda: (sources.suspects(query, attempt), sources.doubts(query, attempt))
    )
    # A repair that repeats the invention at more length gets past the screen's rule for short replies.
    is_doubted = is_doubted or (is_suspected and attempt.repairs is not None)
    saw_all = sum(len(text) + 2 for text in query.source_texts) <= MAX_DOCUMENT_CHARS
    found, supported = [], 0
    verified = verify(claims, judgement.claims, SourceIndex([document]), "")
    for claim, ruling, evidence in zip(claims, judgement.claims, verified, strict=True):
        is_shown = evidence.is_confirmed if ruling.ruled == "contradicted" else saw_all
        is_confirmed = evidence.is_confirmed and (not ruling.accepts or _is_in_quotes(claim, evidence))
        evidence = replace(evidence, is_confirmed=is_confirmed)
        finding = claim_finding(claim, ruling, evidence, ruling.rejects and is_shown and is_doubted)
        found.append(finding.model_copy(update={"advice": REDO, "score": 0}))
        supported += ruling.accepts and is_confirmed
    found.sort(key=lambda finding: (finding.passed, not finding.is_fault))

    message = f"A small judge found support for {supported} of {len(found)} claims."
    if supported == len(found) and not is_suspected:
        return [*found, Finding(passed=True, message=message, strength="evidence", score=_SCORE)]
    return [*found, Finding(passed=False, message=message, strength="hint", score=0)]


def _is_in_quotes(claim: Claim, evidence: Verified) -> bool:
    stems = set(content_stems(claim.said))
    return len(stems.intersection(content_stems(" ".join(evidence.quotes)))) >= _LEAST_QUOTED * len(stems)


def _messages(prompts: Prompts, document: str, numbered: str) -> list[Message]:
    def request(document: str, claims: str) -> Message:
        count = str(len(claims.splitlines()))
        return {
            "role": "user",
            "content": prompts.fill(_TABLE, "request", document=document, claims=claims, count=count),
        }

    return [
        {"role": "system", "content": prompts.fill(_TABLE, "system")},
        request(prompts.fill(_TABLE, "example_document"), prompts.fill(_TABLE, "example_claims")),
        {"role": "assistant", "content": prompts.fill(_TABLE, "example_verdicts")},
        request(document, numbered),
    ]
