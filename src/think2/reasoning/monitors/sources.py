"""Flags words and numbers in a reply that are not in its sources. It raises suspicions and never confirms."""

import re
from functools import lru_cache

from think2.checks.screen import MAX_ANSWER_CHARS, Screening, screen
from think2.checks.screen.passages import MAX_CACHED_CHARS
from think2.models.threads import in_daemon
from think2.reasoning.monitors.base import score_for
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.workspace import Workspace
from think2.text.documents import MAX_SOURCE_CHARS
from think2.text.sentences import Span

MAX_FINDINGS = 18
"""The limit on findings that point at a span of the reply."""

_FAR, _LOOSE = 0.4, 0.2
"""Sentence risk thresholds: `_FAR` for a suspicion, if the reply's wording is doubted, and `_LOOSE` for a hint."""
_WEIGHT_BESIDE_JUDGE = 0.3
_QUOTED_CHARS = 200
_JSON_START = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*)*(?:\{\s*["}]|\[\s*(?:["\]]|-?[\d.]+\s*,))')

_cached_screen = lru_cache(maxsize=16)(screen)
_latest_screen = lru_cache(maxsize=1)(screen)


class Sources:
    name = "sources"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        return is_held_to_sources(query, attempt)

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        if _is_too_large(query):
            message = f"The conversation's documents are over {MAX_SOURCE_CHARS:,} characters, and were not compared."
            return [Finding.skipped(message)]
        return _findings(await in_daemon(lambda: _screening(query, attempt)), attempt)


def is_held_to_sources(query: Query, attempt: Attempt) -> bool:
    is_data = attempt.is_program or attempt.reading or attempt.tool_calls or _JSON_START.match(attempt.text)
    is_proved = (
        query.kind_inferred and attempt.bare and any(f.passed and f.strength == "proof" for f in attempt.findings)
    )
    has_statements = bool(attempt.text.strip()) and (query.kind in ("text", "number") or query.kind_inferred)
    return has_statements and not is_data and not is_proved and bool(query.source_texts)


def suspects(query: Query, attempt: Attempt) -> bool:
    """Whether to call the judge: the screen finds a missing number, or rates the reply more likely wrong than right.

    CPU-bound: call it under `in_daemon`.
    """
    if not is_held_to_sources(query, attempt) or _is_too_large(query):
        return False
    screening = _screening(query, attempt)
    return screening.log_odds < 0 or any(each.missing_figures for each in screening.sentences)


def doubts(query: Query, attempt: Attempt) -> bool:
    """Whether the screen alone makes the reply doubtful. CPU-bound, like `suspects`."""
    if not suspects(query, attempt):
        return False
    screening = _screening(query, attempt)
    return screening.doubts_wording or screening.doubts_figures


def _is_too_large(query: Query) -> bool:
    return sum(map(len, query.source_texts)) > MAX_SOURCE_CHARS


def _screening(query: Query, attempt: Attempt) -> Screening:
    sources = query.source_texts
    # A cache keeps its keys in memory, so only the latest large input is cached.
    cached = _cached_screen if sum(map(len, sources)) + len(attempt.text) <= MAX_CACHED_CHARS else _latest_screen
    return cached(attempt.text, sources, query.request_text, author=query.source_author)


def _findings(screening: Screening, attempt: Attempt) -> list[Finding]:
    cut = f"Only the first {MAX_ANSWER_CHARS:,} characters of the reply were compared with the sources."
    unread = [Finding.skipped(cut)] if len(attempt.text) > MAX_ANSWER_CHARS else []
    if not screening.sentences:
        return [] if attempt.is_judged else unread
    score = score_for(screening.log_odds)
    if attempt.is_judged:
        message = "The wording was also compared with the sources, which only adjusts the confidence."
        return [Finding(passed=True, message=message, strength="hint", score=_WEIGHT_BESIDE_JUDGE * score)]
    near = sum(not each.missing_figures and each.risk < _LOOSE for each in screening.sentences)
    message = f"Sentences that keep to the words and figures of the sources: {near} of {len(screening.sentences)}."
    found = _located(screening, attempt.text)
    return [*found, *unread, Finding(passed=not found, message=message, strength="hint", score=score)]


def _located(screening: Screening, text: str) -> list[Finding]:
    """Findings with spans, suspicions first. If the wording is doubted, the riskiest sentence is always one."""
    found = []
    for rank, sentence in enumerate(sorted(screening.sentences, key=lambda each: -each.risk)):
        is_far = screening.doubts_wording and (rank == 0 or sentence.risk >= _FAR)
        for span in sentence.missing_figures:
            headline = f"The sources do not give {_quoted(text, span)}"
            message = f"{headline}, in {_quoted(text, sentence.span)}"
            found.append(_failure(span, f"{headline}.", message, is_suspected=is_far or screening.doubts_figures))
        if not sentence.missing_figures and (is_far or sentence.risk >= _LOOSE):
            headline = f"The sources may not say {_quoted(text, sentence.span)}"
            found.append(_failure(sentence.span, headline, headline, is_suspected=is_far))
    return sorted(found, key=lambda finding: not finding.is_fault)[:MAX_FINDINGS]


def _failure(span: Span, headline: str, message: str, *, is_suspected: bool) -> Finding:
    return Finding(
        passed=False, message=message, span=span, headline=headline, strength="suspicion" if is_suspected else "hint"
    )


def _quoted(text: str, span: Span) -> str:
    words = " ".join(text[span[0] : span[1]].split())
    return f'"{words}"' if len(words) <= _QUOTED_CHARS else f'"{words[:_QUOTED_CHARS]}…"'
