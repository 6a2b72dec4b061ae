"""Compare each statement of an answer with the sources."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from think2.checks.screen.alignment import contradictions
from think2.checks.screen.exact import Gap, GapFinder
from think2.checks.screen.passages import Passages
from think2.checks.screen.records import mixed_records
from think2.checks.screen.statements import Statement, split_statements, topic_stems
from think2.checks.screen.wording import RiskModel, Wording, builtin_model, gap_features, measure
from think2.text.documents import check_size
from think2.text.index import SourceIndex
from think2.text.words import content_stems, folded_words, language_of

LEAST_HAZARD = 0.03
"""What is left of the doubt when no statement shows any: "the documents do not say" may be wrong too."""

_MAX_CACHED_CHARS = 400_000
_MAX_QUERY_CHARS = 1000
_HITS_A_QUESTION = 40


@dataclass(frozen=True, slots=True)
class Comparison:
    """One statement beside the sources."""

    statement: Statement
    gaps: tuple[Gap, ...]
    wording: Wording
    risk: float
    """The chance that the sources do not support it."""
    closest: str | None
    """The sentence of a source that shares most words with it."""
    opens: bool
    """Whether it is the first claim, which may lean on the question."""


@dataclass(frozen=True, slots=True)
class Grounding:
    comparisons: tuple[Comparison, ...]
    """The claims, and any other statement that holds a figure which the sources lack."""
    disclaimers: tuple[Statement, ...]
    passages: Passages
    translated: bool
    """The answer is in another language than the sources, so that only its figures could be compared."""
    says_more: bool
    """No quote could bear all of it out: it has a disclaimer, or a heading or question that brings in a new subject."""

    @property
    def log_odds(self) -> float:
        """That every statement is supported. Small talk or a bare yes has no words to compare, so it is even."""
        if not (self.disclaimers or any(each.wording.length or each.gaps for each in self.comparisons)):
            return 0.0
        return supported_log_odds([each.risk for each in self.comparisons])


def supported_log_odds(risks: Sequence[float]) -> float:
    hazard = LEAST_HAZARD - sum(math.log1p(-risk) for risk in risks)
    return -hazard - math.log(-math.expm1(-hazard))


def compare(answer: str, sources: Sequence[str], question: str = "", model: RiskModel | None = None) -> Grounding:
    """Values that `question` gives count as known. This is CPU work: call it off the event loop."""
    check_size(sources)
    model = model or builtin_model()
    passages = _passages(sources)
    given = SourceIndex([question])
    finder, asked = GapFinder(passages, given), set(content_stems(question))
    statements = split_statements(answer)
    disclaimers = tuple(each for each in statements if each.role == "disclaimer")
    translated = is_translation(answer, passages)
    claims = [each for each in statements if each.role == "claim"]
    comparisons = []
    for position, statement in enumerate(statements):
        stems = content_stems(statement.text)
        closest = passages.closest(stems, 3)
        gaps = finder.gaps(statement, closest, translated=translated)
        opens = statement in claims[:1]
        if not gaps and statement.role == "claim":
            gaps = list(contradictions(statement, question, passages, opens=opens))
            gaps = gaps or list(mixed_records(statement, passages.index, given))
        if not gaps and statement.role != "claim":
            continue
        wording = measure(statement, passages, closest, asked)
        if translated:  # Neither close nor far.
            wording = Wording(dict.fromkeys(wording.features, 0.5), (), wording.length)
        # Answers drift as they go on, pad their lists, and fill in what they have just found to be missing.
        place = {
            "position": position / len(statements),
            "listed": float(statement.listed),
            "claims": math.log(max(1, len(claims))),
            "beside_disclaimer": float(bool(disclaimers)),
        }
        wording = replace(wording, features={**wording.features, **place, **gap_features(gaps)})
        quote = passages.text(closest[0]) if closest else None
        comparisons.append(Comparison(statement, tuple(gaps), wording, model.risk(wording), quote, opens))
    asides = (topic_stems(each.text) - asked - model.general_stems for each in statements if each.role == "aside")
    has_news = any(sum(each not in passages.sentences_with for each in stems) > 1 for stems in asides)
    return Grounding(tuple(comparisons), disclaimers, passages, translated, says_more=has_news or bool(disclaimers))


def passages_for(question: str, sources: Sequence[str], max_chars: int) -> str:
    return _passages(sources).excerpt([question[-_MAX_QUERY_CHARS:]], max_chars, hits_each=_HITS_A_QUESTION)


def _passages(sources: Sequence[str]) -> Passages:
    is_small = sum(map(len, sources)) <= _MAX_CACHED_CHARS
    return (indexed if is_small else indexed.__wrapped__)(tuple(sources))


@lru_cache(maxsize=8)
def indexed(sources: tuple[str, ...]) -> Passages:
    """Kept, since every attempt, and every request to one bot, has the same sources."""
    return Passages(SourceIndex(sources))


def is_translation(answer: str, passages: Passages) -> bool:
    language = language_of(folded_words(answer[:2000]))
    return language is not None and bool(passages.languages) and language not in passages.languages
