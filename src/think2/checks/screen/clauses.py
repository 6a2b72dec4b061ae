"""Read a sentence as clauses: what each is about, the values that it gives, and whether it denies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from think2.checks.screen.figures import MEASURES, Figure, figure_at, restates
from think2.text.dates import find_dates, find_times
from think2.text.numbers import find_numbers
from think2.text.words import content_stems


@dataclass(frozen=True, slots=True)
class Value:
    """A figure, a day or a time."""

    figure: Figure
    readings: frozenset[object]
    bound: int
    """Below zero after `within` or `under`, and above it after `over` or `after`."""
    in_working_days: bool

    def equals(self, known: "Value", text: str) -> bool:
        """Whether this value, which stands in `text`, says what the known one does."""
        units = {self.figure.unit, known.figure.unit}
        if units & {_DAY, _TIME}:
            return len(units) == 1 and bool(self.readings & known.readings)
        is_comparable = len(units) == 1 or not units.issubset(MEASURES)
        return (is_comparable and bool(self.readings & known.readings)) or restates(self.figure, known.figure, text)

    def rivals(self, known: "Value") -> bool:
        """Whether it could stand in the known one's place: the same unit, or the same number."""
        return self.figure.unit == known.figure.unit or bool(self.readings & known.readings)


@dataclass(frozen=True, slots=True)
class Clause:
    start: int
    end: int
    stems: tuple[str, ...]
    """Its content words, less the values and the denials."""
    values: tuple[Value, ...]
    denies: bool


_DAY, _TIME = "<day>", "<time>"
_BREAK = re.compile(
    r"[;；]|\b(?:but|while|whereas|(?:al)?though|because|since|so|if|aber|mais|pero)\b|\b(?=(?:unless|without)\b)|但是?|而"
    r"|(?:,|,? and) (?=(?:we|you|it|they|I) )|(?P<soft>, |[，、]| (?:and|und|et|y) )",
    re.IGNORECASE,
)
_ELLIPTICAL = re.compile(r" *(?:not|nicht)\b")
"""In "it can be exchanged but not refunded", the second clause takes the subject of the first."""
_RECORD_BREAK = re.compile(r"[{}]")
_FEWEST_STEMS = 3
"""A shorter piece between commas is an item of a list, and stays with its clause."""
_DENIAL = re.compile(
    r"\b(?:not(?! (?:only|just)\b)|no(?![,.!])|never|cannot|none|neither|unless|without|yet to"
    r"|nicht|kein(?:e[mnrs]?)?|pas|jamais|nunca|não|niet|geen|не|нельзя)\b|n['’]t\b|\b(?:is|are) non(?= ?-)"
    r"|不(?![过同仅但断错少久])(?:可以?|能|会|予|得)?|[没沒]有?|无法|無法|ません|ない|않|없",
    re.IGNORECASE,
)
_BOUND_BEFORE = re.compile(
    r"(?:\b(?:(?P<low>(?:not? (?:more|later)|less|fewer) than|under|below|within|up to|at most|before|innerhalb von)"
    r"|(?:not? (?:less|fewer)|more|later) than|over|above|after|at least)|(?P<low_han>不超过|最多)|超过|至少) ?\Z",
    re.IGNORECASE,
)
_BOUND_AFTER = re.compile(r" ?(?:(?P<low>or (?:less|fewer)\b|[以之]?内|以下|未満)|or more\b|以上)")
_WORKING_DAYS = re.compile(r"business|working|werktag|工作日|営業日", re.IGNORECASE)


@lru_cache(maxsize=2048)
def split_clauses(sentence: str, *, is_prose: bool = True) -> tuple[Clause, ...]:
    """In JSON, a clause is an object."""
    values, words = _values(sentence)
    clauses: list[Clause] = []
    head: tuple[str, ...] = ()
    for start, end, is_soft in _pieces(words, _BREAK if is_prose else _RECORD_BREAK):
        affirmed, denials = _DENIAL.subn(" ", words[start:end])
        own = tuple(value for value in values if start <= value.figure.start < end)
        clause = Clause(start, end, tuple(content_stems(affirmed)), own, denials % 2 == 1)
        if _ELLIPTICAL.match(words, start) and len(clause.stems) < len(head):
            clause = replace(clause, stems=head[: len(head) - len(clause.stems)] + clause.stems)
        head = clause.stems if len(clause.stems) > 1 else head
        if clauses and is_soft and (_is_fragment(clause) or _is_fragment(clauses[-1])):
            last = clauses.pop()
            clause = Clause(last.start, end, last.stems + clause.stems, last.values + own, last.denies or clause.denies)
        clauses.append(clause)
    return tuple(clause for clause in clauses if clause.stems or clause.values)


def _is_fragment(clause: Clause) -> bool:
    return len(clause.stems) < _FEWEST_STEMS and not (clause.values or clause.denies)


def _pieces(text: str, breaks: re.Pattern[str]) -> Iterator[tuple[int, int, bool]]:
    start, is_soft = 0, False
    for each in breaks.finditer(text):
        yield start, each.start(), is_soft
        start, is_soft = each.end(), each.lastgroup == "soft"
    yield start, len(text), is_soft


def _values(text: str) -> tuple[list[Value], str]:
    """The values in order, and the text with each of them blanked, together with its unit and bound."""
    values, words = [], text

    def take(figure: Figure, readings: frozenset[object], end: int) -> None:
        nonlocal words
        before, after = (
            _BOUND_BEFORE.search(text, max(0, figure.start - 16), figure.start),
            _BOUND_AFTER.match(text, end),
        )
        bound = 0 if not (mark := before or after) else -1 if mark.lastgroup else 1
        values.append(Value(figure, readings, bound, bool(_WORKING_DAYS.search(text, figure.start, end))))
        start, end = before.start() if before else figure.start, after.end() if after else end
        words = words[:start] + "\0" * (end - start) + words[end:]

    for date in find_dates(words):
        days = frozenset((month, day) for _, month, named in date.values for day in ([named] if named else range(32)))
        take(Figure(0, _DAY, start=date.start, end=date.end), days, date.end)
    for time in find_times(words):
        take(Figure(0, _TIME, start=time.start, end=time.end), frozenset(time.values), time.end)
    for number in find_numbers(words):
        figure = figure_at(text, number)
        if figure.unit in MEASURES:
            take(figure, frozenset(number.values), figure.end)
        elif not number.spelled or figure.value > 2:  # "One" and "both" are seldom counts.
            take(replace(figure, end=number.end), frozenset(number.values), number.end)
    return sorted(values, key=lambda value: value.figure.start), words
