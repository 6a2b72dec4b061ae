"""Each statement of a reply beside the sources, with no model call. It only suspects, and confirms nothing."""

import asyncio
import re
from typing import Literal

from think2.checks.screen import Comparison, Grounding, compare
from think2.checks.screen.exact import Gap
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.workspace import Workspace
from think2.text.documents import MAX_SOURCE_CHARS
from think2.text.numerals import FIGURE

FAR = 0.4
"""The risk from which a statement's wording alone is suspect."""
LOOSE = 0.2
"""The risk from which it is worth pointing out."""

# The built-in policy gives a lone attempt about these log-odds, plus this many for each point of a score.
# The comparison's own log-odds were fitted, so its score is set to reproduce them.
_PRIOR, _SLOPE = 1.7, 1.5
_QUOTED_CHARS = 300
_MOSTLY = 0.6
_RETELLING = re.compile(r"summar|paraphras|rephras|reword|shorten|tl;?dr", re.IGNORECASE)
_LACKS = {
    "number": "The sources do not give {}",
    "date": "The sources do not give {}",
    "name": "The sources do not name {}",
    "quotation": "The sources do not hold the quotation {}",
    "citation": "The sources have no {}",
    "misplaced": "The sources give {} for something else",
    "contradicted": "The sources contradict {}",
    "miscited": "The citation {} points to the wrong passage",
}


class Sources:
    name = "sources"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        return is_held_to_sources(query, attempt)

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        if sum(map(len, query.source_texts)) > MAX_SOURCE_CHARS:
            message = f"The conversation's documents are over {MAX_SOURCE_CHARS:,} characters, and were not compared."
            return [Finding.skipped(message)]
        return await asyncio.to_thread(_examine, query, attempt)


def is_held_to_sources(query: Query, attempt: Attempt) -> bool:
    is_prose = not (attempt.is_program or attempt.reading or attempt.tool_calls) and bool(attempt.text.strip())
    is_proved = (
        query.kind_inferred and attempt.bare and any(f.passed and f.strength == "proof" for f in attempt.findings)
    )
    has_statements = query.kind in ("text", "number") or query.kind_inferred
    return is_prose and has_statements and not is_proved and bool(query.source_texts)


def ground(query: Query, attempt: Attempt) -> Grounding:
    return compare(attempt.text, query.source_texts, query.request_text)


def _examine(query: Query, attempt: Attempt) -> list[Finding]:
    grounding = ground(query, attempt)
    is_working = not attempt.is_reply or (query.kind == "number" and "=" in attempt.text)
    if not (grounding.comparisons or grounding.disclaimers) or (is_working and _is_own_problem(query, grounding)):
        return []
    if _is_own_work(query, grounding):
        return []
    # Any sentence is far from the wording of a table or of JSON, and so is a calculation from any source.
    wording_counts = grounding.passages.is_prose and not is_working
    found = [finding for each in grounding.comparisons for finding in _findings(each, grounding, wording_counts)]
    for each in grounding.disclaimers:
        found.append(Finding(passed=True, message="It says what is not known.", span=(each.start, each.end)))
    found.sort(key=lambda finding: (finding.passed, not finding.is_fault))
    return [*found, _summary(grounding)]


def quoted(text: str) -> str:
    words = " ".join(text.split())
    return f'"{words}"' if len(words) <= _QUOTED_CHARS else f'"{words[:_QUOTED_CHARS]}…"'


def _is_own_work(query: Query, grounding: Grounding) -> bool:
    """Advice on a pasted text is not meant to be in it, unless it retells it."""
    if not query.has_only_pasted_sources or _RETELLING.search(query.request_text[-_QUOTED_CHARS:]):
        return False
    outside = [each.wording.features["outside_paragraph"] for each in grounding.comparisons]
    return len(outside) > 2 and sum(outside) > _MOSTLY * len(outside)


def _is_own_problem(query: Query, grounding: Grounding) -> bool:
    """A sum that is put to a shop's bot brings its own figures, and takes none from the shop's documents."""
    asked = set(FIGURE.findall(query.question))
    used = {figure for each in grounding.comparisons for figure in FIGURE.findall(each.statement.text)} - asked
    is_given = bool(query.sources or query.inline_sources)
    return not is_given and len(asked) > 1 and not any(map(grounding.passages.index.find, used))


def _findings(comparison: Comparison, grounding: Grounding, wording_counts: bool) -> list[Finding]:
    statement, closest = comparison.statement, comparison.closest
    if comparison.gaps:
        return [_lacking(gap, comparison) for gap in comparison.gaps]
    if grounding.translated or not comparison.wording.length:
        return []
    span = statement.start, statement.end
    if comparison.risk < LOOSE:
        message = f"{quoted(statement.text)} is close to the sources' wording."
        return [Finding(passed=True, message=message, span=span, quote=closest)]
    is_fault = comparison.risk >= FAR and wording_counts
    headline = f"The sources {'do not' if is_fault else 'may not'} say {quoted(statement.text)}"
    message = f"{headline} Their closest words are {quoted(closest)}" if closest else headline
    strength: Literal["suspicion", "hint"] = "suspicion" if is_fault else "hint"
    return [Finding(passed=False, message=message, span=span, quote=closest, strength=strength, headline=headline)]


def _lacking(gap: Gap, comparison: Comparison) -> Finding:
    lacks = _LACKS[gap.kind].format(quoted(gap.text.strip('"“”„«»「」')))
    is_whole = gap.text == comparison.statement.text
    message = lacks if is_whole else f"{lacks}, in {quoted(comparison.statement.text)}"
    if quote := gap.instead or comparison.closest:
        message += f" {'They say' if gap.instead else 'Their closest words are'} {quoted(quote)}"
    span, headline = (gap.start, gap.end), lacks if lacks.endswith(('."', '。"')) else f"{lacks}."
    return Finding(passed=False, message=message, span=span, quote=quote, strength="suspicion", headline=headline)


def _summary(grounding: Grounding) -> Finding:
    count = len(grounding.comparisons)
    suspect = sum(
        bool(each.gaps) or (each.risk >= LOOSE and not grounding.translated) for each in grounding.comparisons
    )
    message = f"Statements that depart from the sources: {suspect} of {count}."
    message += " It is in another language, so only its figures were compared." if grounding.translated else ""
    return Finding(passed=not suspect, message=message, strength="hint", score=(grounding.log_odds - _PRIOR) / _SLOPE)
