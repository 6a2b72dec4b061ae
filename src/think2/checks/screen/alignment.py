"""Lay each clause of a statement over the clauses of the sources that are about the same thing.

Counting words cannot tell "can" from "cannot", nor which of two prices is whose. A small judge often cannot either.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise

from think2.checks.screen.clauses import Clause, Value, split_clauses
from think2.checks.screen.exact import Gap, without_citations
from think2.checks.screen.passages import Passages
from think2.checks.screen.statements import Statement
from think2.text.sentences import sentence_spans, trimmed
from think2.text.words import content_stems

_YES_OR_NO = re.compile(
    r"\W*(?:(?P<yes>yes|ja|oui|sí|是的|はい)|no|nein|non|不是|いいえ)(?=\W*\Z|[*_]*[,.!，、。])", re.IGNORECASE
)
_ASKS_WHETHER = re.compile(r"\W*(?:can|may|do|does|did|is|are|was|were|will|has|have)\b|.*(?:吗|ますか)", re.IGNORECASE)
# "Refundable only if faulty" is "not refundable unless faulty", and "failed to pay" is "did not pay".
_MAY_TURN_SENSE = re.compile(
    r"\b(?:if|unless|only|except|until|when|once|whether|without|otherwise|wenn|nur|außer|si|sauf)\b"
    r"|\b(?:fail|refus|den[yi]|lack|unable|prevent|prohibit|bann|barred|forbid|avoid|stop|exclud|instead|rather|hardly)"
    r"|禁止|如果|除非|除了|只有|場合|以外",
    re.IGNORECASE,
)
_SWEEPING = re.compile(r"\b(?:must|only|all|always|any(?:time|where)?|every\w*)\b|所有|任何|只", re.IGNORECASE)
_REFERS_BACK = re.compile(r"\W*(?:it|its|they|their|he|his|she|her|this|these)\b", re.IGNORECASE)
_HEADING = re.compile(r"#|\*\*.*\*\*\Z|.*[:：?？]\Z")
_FEWEST_STEMS = 2
_SAME_SUBJECT = {False: 0.75, True: 0.6}
"""The share of a source's clause that one must repeat to contradict it, by whether one denies. A broad denial
contradicts a narrow statement: "we do not ship to Sweden", "we ship to Sweden and Finland"."""
_MAX_SENTENCES = 20
_QUESTION_CHARS = 300
_YEARS = range(1500, 2200)


@dataclass(frozen=True, slots=True)
class _Claim:
    """A clause of an answer. Its values stand in `text`, which for a bare yes or no is the question."""

    clause: Clause
    text: str
    is_yes_or_no: bool = False


def contradictions(statement: Statement, question: str, passages: Passages, *, opens: bool) -> Iterator[Gap]:
    """Clauses that repeat one of the sources, but deny it, reverse its bound or give another of the sources' values.

    `opens` is for the first claim of an answer, which may lean on the question.
    """
    for claim in _claims(statement.text, question, opens=opens):
        clause, stems = claim.clause, set(claim.clause.stems)
        if len(stems) < _FEWEST_STEMS:
            continue
        holders = sorted((passages.sentences_with.get(each, []) for each in stems), key=len)[0]
        sentences = [n for n in holders if stems.issubset(passages.stems[n])]
        if len(sentences) > _MAX_SENTENCES:
            continue
        twins = [(n, known) for n in sentences for known in _clauses_of(passages, n) if stems.issubset(known.stems)]
        if any(_agrees(claim, known) for _, known in twins):
            continue
        for sentence, known in twins:
            if span := _reversal(claim, known, passages.text(sentence)) or _swap(claim, known, sentence, passages):
                start, end = trimmed(statement.text, *((clause.start, clause.end) if claim.is_yes_or_no else span))
                at = statement.start
                yield Gap("contradicted", statement.text[start:end], at + start, at + end, passages.text(sentence))
                break


def keeps_to_sources(statement: Statement, question: str, passages: Passages, *, opens: bool) -> bool:
    """Whether each clause agrees with one of the sources, and neither replaces its words nor borrows another's."""
    return all(_is_kept(claim, passages) for claim in _claims(statement.text, question, opens=opens))


def _claims(text: str, question: str, *, opens: bool) -> Iterator[_Claim]:
    text, tail = without_citations(text), question[-_QUESTION_CHARS:]
    asked = next((tail[a:b] for a, b in reversed(sentence_spans(tail)) if tail[b - 1] in "?？"), "") if opens else ""
    topics, reply = split_clauses(asked), _YES_OR_NO.match(text)
    if reply and len(topics) == 1 and _ASKS_WHETHER.match(asked) and not topics[0].denies:
        yield _Claim(replace(topics[0], start=0, end=reply.end(), denies=not reply["yes"]), asked, is_yes_or_no=True)
        text = " " * reply.end() + text[reply.end() :]
    elif reply and not split_clauses(text[reply.end() :]):
        # Nothing in the sources can be laid over a bare answer to a question that could not be read.
        yield _Claim(Clause(0, reply.end(), (), (), denies=False), text)
        return
    clauses = split_clauses(text)
    if (
        not reply
        and len(clauses) == len(topics) == 1
        and len(clauses[0].stems) + len(clauses[0].values) <= _FEWEST_STEMS
    ):
        stems = tuple(dict.fromkeys(topics[0].stems + clauses[0].stems))
        units = {value.figure.unit[:3] for value in clauses[0].values}
        clauses = (replace(clauses[0], stems=tuple(each for each in stems if each[:3] not in units)),)
    yield from (_Claim(clause, text) for clause in clauses)


def _clauses_of(passages: Passages, sentence: int) -> Sequence[Clause]:
    text = passages.text(sentence)
    # A question, as in a list of frequent ones, asserts nothing.
    return () if text.endswith(("?", "？")) else split_clauses(text, is_prose='":' not in text)


def _place(value: Value, claim: _Claim, known: Clause) -> int | None:
    return next((at for at, other in enumerate(known.values) if value.equals(other, claim.text)), None)


def _agrees(claim: _Claim, known: Clause) -> bool:
    """The same sense, and each value there with its bound. "From 9 to 5" is not "from 5 to 9"."""
    places = [(value, _place(value, claim, known)) for value in claim.clause.values]
    held = [(value, at) for value, at in places if at is not None]
    return (
        claim.clause.denies == known.denies
        and len(held) == len(places)
        and all(value.bound * known.values[at].bound >= 0 for value, at in held)
        and all(value.in_working_days <= known.values[at].in_working_days for value, at in held)
        and all(a <= b for (one, a), (other, b) in pairwise(held) if one.figure.unit == other.figure.unit)
    )


def _reversal(claim: _Claim, known: Clause, sentence: str) -> tuple[int, int] | None:
    """One denial or one opposite bound. Two of them cancel: "not after 30 days" is "within 30 days"."""
    clause = claim.clause
    places = [_place(value, claim, known) for value in clause.values]
    is_same_subject = len(set(clause.stems)) >= _SAME_SUBJECT[clause.denies] * len(set(known.stems))
    if None in places or not is_same_subject or _MAY_TURN_SENSE.search(f"{claim.text} {sentence}"):
        return None
    bounds = [value.bound * known.values[at or 0].bound for value, at in zip(clause.values, places, strict=True)]
    if clause.denies != known.denies:
        is_reversed = len(bounds) == len(known.values) and min(bounds, default=0) >= 0
    else:
        is_reversed = min(bounds, default=0) < 0
    return (clause.start, clause.end) if is_reversed else None


def _swap(claim: _Claim, known: Clause, sentence: int, passages: Passages) -> tuple[int, int] | None:
    """A value that belongs to something else in the sources, or that the user proposed for the same bound."""
    clause = claim.clause
    if clause.denies != known.denies or claim.is_yes_or_no or "=" in claim.text:
        return None
    for value in clause.values:
        rivals = [other for other in known.values if value.rivals(other)]
        # A number with no unit may be anything, unless it is a year.
        is_vague = value.figure.in_range or not (value.figure.unit or int(value.figure.value) in _YEARS)
        if is_vague or not rivals or _place(value, claim, known) is not None:
            continue
        if _is_alternative(value, claim, passages, sentence):
            continue
        # A figure that stands nowhere may be worked out, and is left to the rules of arithmetic.
        is_borrowed = passages.index.locate(claim.text[value.figure.start : value.figure.end]) is not None
        if any(value.bound == other.bound != 0 or (is_borrowed and not value.bound) for other in rivals):
            return value.figure.start, value.figure.end
    return None


def _is_alternative(value: Value, claim: _Claim, passages: Passages, sentence: int) -> bool:
    """In "it costs $30, or $25 if paid yearly", the second price has no subject of its own."""
    return any(
        not content_stems(passages.text(sentence)[other.start : other.values[at].figure.start])
        for other in _clauses_of(passages, sentence)
        if (at := _place(value, claim, other)) is not None
    )


def _is_kept(claim: _Claim, passages: Passages) -> bool:
    stems = {each for each in claim.clause.stems if each in passages.sentences_with}
    sweeps = _SWEEPING.search(claim.text, claim.clause.start, claim.clause.end) and not claim.is_yes_or_no
    sentences = [n for n in passages.closest(claim.clause.stems, _MAX_SENTENCES) if stems <= _context(passages, n)]
    # "Employees get 25 days" leaves out which, where some get 15.
    twins = (known for n in sentences for known in _clauses_of(passages, n) if stems.issubset(known.stems))
    if any(_have_rival_values(claim.clause, known) and not _agrees(claim, known) for known in twins):
        return False
    for sentence in sentences:
        clauses = () if sweeps and not _SWEEPING.search(passages.text(sentence)) else _clauses_of(passages, sentence)
        for known in clauses:
            shared = stems.intersection(known.stems)
            is_outdone = any(shared < stems.intersection(other.stems) and _differ(other, known) for other in clauses)
            if _agrees(claim, known) and not is_outdone and not _replaces_words(claim, known):
                return True
    return False


def _differ(one: Clause, other: Clause) -> bool:
    return one.denies != other.denies or _have_rival_values(one, other)


def _have_rival_values(one: Clause, other: Clause) -> bool:
    return any(a.rivals(b) for a in one.values for b in other.values)


def _replaces_words(claim: _Claim, known: Clause) -> bool:
    """Days from purchase are not days from delivery, though a synonym would look the same. Nor did B buy A."""
    clause, names = claim.clause, content_stems(" ".join(word for word in claim.text.split() if word[0].isupper()))
    is_turned = any(a != c and c in names and (c, b, a) in _triples(known) for a, b, c in _triples(clause))
    return is_turned or any(
        tag == "replace" and set(clause.stems[a:b]) - set(known.stems) and set(known.stems[c:d]) - set(clause.stems)
        for tag, a, b, c, d in SequenceMatcher(None, clause.stems, known.stems, autojunk=False).get_opcodes()
    )


def _triples(clause: Clause) -> set[tuple[str, str, str]]:
    return set(zip(clause.stems, clause.stems[1:], clause.stems[2:], strict=False))


def _context(passages: Passages, sentence: int) -> set[str]:
    """The stems of a sentence, of its heading, and of the one before if it refers back."""
    earlier = range(sentence - 1, max(-1, sentence - _MAX_SENTENCES), -1)
    near = [sentence, *[n for n in earlier if _HEADING.match(passages.text(n))][:1]]
    near += earlier[:1] if _REFERS_BACK.match(passages.text(sentence)) else ()
    return {each for n in near for each in passages.stems[n]}
