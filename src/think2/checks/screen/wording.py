"""Measure how far the wording of each statement is from the sources, and weigh that into a risk."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import groupby, pairwise

from think2.checks.screen.exact import Gap
from think2.checks.screen.passages import Passages
from think2.checks.screen.statements import Statement
from think2.text.numbers import find_numbers
from think2.text.words import content_stems, folded_words

_CLAUSE_BREAK = re.compile(r"[,;:(，；、]| (?:and|but|which|while|as|who|to) ")
_PRONOUNS = ({"he", "him", "his"}, {"she", "her"}, {"i", "my", "me"})
_LINKS = {"after", "before", "because", "despite", "due", "following", "since", "until", "without", "only"}
"""Words that put two facts in an order or a relation, which may be new even where both facts are not."""
_CITED_NUMBER = re.compile(r"passages? \d|\[\d+\]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Wording:
    """What was measured of one statement."""

    features: Mapping[str, float]
    new_stems: tuple[str, ...]
    """Its content words that are neither in the sources nor in the question, nor begin like one that is."""
    length: int
    """In content words."""


@dataclass(frozen=True, slots=True)
class RiskModel:
    """A logistic model of the chance that a statement is unsupported."""

    weights: Mapping[str, float]
    general_stems: frozenset[str]
    """Words that answers add whatever their subject (`suggest`, `various`), which are paraphrase more than news."""

    def features(self, wording: Wording) -> dict[str, float]:
        specific = sum(each not in self.general_stems for each in wording.new_stems)
        return {**wording.features, "specific_new_words": specific / (wording.length + 2), "base": 1.0}

    def risk(self, wording: Wording) -> float:
        log_odds = sum(self.weights[name] * value for name, value in self.features(wording).items())
        return 1 / (1 + math.exp(-max(-20.0, min(20.0, log_odds))))


@cache
def builtin_model() -> RiskModel:
    """Fitted on RAGTruth by `benchmarks/sources.py --fit`."""
    stored = json.loads(resources.files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))
    return RiskModel(stored["weights"], frozenset(stored["general_stems"].split()))


def measure(statement: Statement, passages: Passages, closest: Sequence[int], asked: set[str]) -> Wording:
    """`asked` are the stems of the question, which an answer may repeat."""
    stems, words = content_stems(statement.text), set(folded_words(statement.text))

    def is_new(each: str) -> bool:
        return each not in passages.sentences_with and each not in asked and not each[0].isdigit()

    def cover(sentences: Sequence[int]) -> float:
        wanted = set(stems) - asked or set(stems)
        held = {each for n in sentences if 0 <= n < len(passages.stems) for each in passages.stems[n]}
        return len(wanted & held) / len(wanted) if wanted else 1.0

    clauses = map(content_stems, _CLAUSE_BREAK.split(statement.text))
    uncited = _CITED_NUMBER.sub("", statement.text)
    spelled = [number for number in find_numbers(uncited) if number.spelled]
    features = {
        "longest_new_run": math.log1p(max((len(list(run)) for new, run in groupby(stems, is_new) if new), default=0)),
        "newest_clause": max(sum(map(is_new, clause)) / (len(clause) + 2) for clause in clauses),
        "new_pairs": sum(pair not in passages.pairs for pair in pairwise(stems)) / max(1, len(stems) - 1),
        "outside_sentence": 1 - cover(closest[:1]),
        "outside_paragraph": 1 - cover([n + side for n in closest[:1] for side in (-1, 0, 1)]),
        "new_pronoun": float(any(words & group and not passages.vocabulary & group for group in _PRONOUNS)),
        "has_figures": float(any(map(str.isdecimal, uncited))),
        "other_forms": sum(word not in passages.vocabulary for word in words) / (len(words) + 2),
        "loose_figure": _looseness(content_stems(uncited), passages),
        "new_count": float(any(n.values[0] > 1 and not passages.index.locate_number(n.values) for n in spelled)),
        "new_link": float(bool(words & _LINKS - set(folded_words(" ".join(map(passages.text, closest[:1])))))),
        "length": math.log(max(1, len(stems))),
    }
    new = tuple(each for each in stems if is_new(each) and each[:4] not in passages.beginnings)
    return Wording(features, new, len(stems))


def _looseness(stems: Sequence[str], passages: Passages) -> float:
    """The greatest share of a number's neighbouring words that no sentence of the sources has beside that number."""
    shares = [0.0]
    for at, each in enumerate(stems):
        if each[0].isdigit() and (holders := passages.sentences_with.get(each)):
            beside = {word for sentence in holders[:20] for word in passages.stems[sentence]}
            neighbours = [*stems[max(0, at - 2) : at], *stems[at + 1 : at + 3]]
            shares.append(sum(word not in beside for word in neighbours) / max(1, len(neighbours)))
    return max(shares)


def gap_features(gaps: Sequence[Gap]) -> dict[str, float]:
    kinds = {gap.kind for gap in gaps}
    return {
        "missing_figure": float(bool(kinds & {"number", "date", "contradicted"})),
        "missing_name": float("name" in kinds),
        "missing_reference": float(bool(kinds & {"quotation", "citation", "miscited"})),
        "misplaced_figure": float("misplaced" in kinds),
        "gaps": math.log1p(len(gaps)),
    }
