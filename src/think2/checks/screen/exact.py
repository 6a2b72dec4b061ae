"""Find the numbers, dates, names, quotations and citations of a statement that the sources lack."""

import datetime
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

from think2.checks.screen.figures import MEASURES, UNIT_NAMES, Figure, figure_at, follows, restates
from think2.checks.screen.passages import Passages
from think2.checks.screen.statements import Statement
from think2.text.dates import MONTHS, Date, Time, find_dates, find_times
from think2.text.index import SourceIndex
from think2.text.numbers import Number, find_numbers
from think2.text.words import STOP_WORDS, WORD, content_stems, fold, folded_words, language_of, stem

GapKind = Literal["number", "date", "name", "quotation", "citation", "misplaced", "miscited", "contradicted"]
"""A `misplaced` figure is in the sources, but not where they speak of the same thing. A `miscited` mark
points to the wrong passage. A `contradicted` clause repeats one of the sources, but with another sense or value."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Words of the answer, `answer[start:end]`, that the sources lack."""

    kind: GapKind
    text: str
    start: int
    end: int
    instead: str | None = None
    """The sentence of a source that gives another value for the same thing."""


_LINK = re.compile(r"(?:https?://|\bwww\.)[^\s<>()\[\]\"]*[\w/]|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_CITATION = re.compile(
    r"(?<![\w\]])(?:\[\^?(?:doc|source)?[ _]?\d{1,3}(?:[,–-] ?\d{1,3})*\])+|(?<=[a-z]{3})(?:\[\d{1,3}\])+(?=[.,]|\Z)"
    r"|【\d{1,3}[^】]{0,20}】"
    r"|\b(?P<label>passage|source|document|doc|section|clause|article|paragraph|chapter|page|step)s? ?#?"
    r"\d{1,3}(?:\.\d+)*(?:(?:, and |, | and | & |[-–])\d\d?\b(?![.,]\d| [a-z]+s\b))*",
    re.IGNORECASE,
)
_SOURCE_LABELS = ("", "passage", "source", "document", "doc")
_QUOTATION = re.compile(r'(?<!\w)"(\S[^"]*)"|“([^“”]+)”|„([^„“]+)“|«([^«»]+)»|「([^「」]+)」')
_ELLIPSIS = re.compile(r"\.\.\.|…|\[[^\[\]]*\]")
_SPACE_IN_LIST = re.compile(r"(?<=\d,) (?=\d)")
"""`1,2,3` is read as one word, and `1, 2, 3` as three."""
_SHORTEST_QUOTATION = 4
_NAME = re.compile(r"[^\W\d_]{2,}")
_ABBREVIATED = re.compile(r"(?: (?:of|and|for|[A-Z][a-z]+)){0,6} \(([A-Z]{2,8})s?\)")
_CODE = re.compile(
    r"\b(?=[A-Z-]{0,20}\d)[A-Z][A-Z\d]*(?:-[A-Z\d]+)*\b(?<=\w{2})|\+?\(?\d{1,4}\)?[ -]?\d{3}-\d{3,4}(?:-\d{4})?\b"
)
_TITLES = frozenset(
    folded_words("mr mrs ms dr prof rep sen gov governor president senator fahrenheit celsius ok id faq")
)
_WEEKDAYS = frozenset(folded_words("monday tuesday wednesday thursday friday saturday sunday"))
_SEVERAL_DAYS = re.compile(r"[Ww]eek(?:day|end)|[Dd]aily|very day|(?:day|Mon|Tue|Sat) ?(?:[-–]|to|through) ?[MTWFS]")
_MAX_OPERANDS = 8


def without_citations(text: str) -> str:
    """The text at the same length, with its links and citation marks blanked."""
    return _CITATION.sub(_spaces, _LINK.sub(_spaces, text))


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


class GapFinder:
    """Reads the statements of one answer in order, since a later figure may follow from an earlier one."""

    def __init__(self, passages: Passages, question: SourceIndex) -> None:
        self._passages, self._sources, self._question = passages, passages.index, question
        self._asked = set(content_stems(question.text))
        self._stated = [figure_at(question.text, number) for number in question.numbers[-_MAX_OPERANDS:]]
        days = [day for date in question.dates[-4:] for day in _days(date)]
        self._stated += [Figure(abs((a - b).days), "days") for a, b in combinations(days, 2)]

    def gaps(self, statement: Statement, closest: Sequence[int], *, translated: bool = False) -> list[Gap]:
        """`closest` are the sentences of the sources that are nearest to it. A translation keeps only the figures."""
        self._text, self._closest = statement.text, closest
        compares_words = statement.role == "claim" and not translated
        found = [*self._quotations()] if compares_words else []
        found += [*self._citations(), *self._codes(), *self._dates(), *self._numbers(statement)]
        found += self._names() if compares_words else []
        return [
            Gap(kind, statement.text[start:end], statement.start + start, statement.start + end, instead)
            for kind, start, end, instead in sorted(found, key=lambda gap: gap[1])
        ]

    def _blank(self, start: int, end: int) -> None:
        """Keep later readers from these characters: the 5 of a date is no number of its own."""
        self._text = self._text[:start] + "\0" * (end - start) + self._text[end:]

    def _holds(self, value: str) -> bool:
        return bool(self._sources.locate(value) or self._question.locate(value))

    def _citations(self) -> Iterator["_Found"]:
        for link in _LINK.finditer(self._text):
            self._blank(*link.span())
            if not self._holds(re.sub(r"^(?:https?://)?(?:www\.)?", "", link[0])):
                yield "citation", *link.span(), None
        marks = list(_CITATION.finditer(self._text))
        for mark in marks:
            self._blank(*mark.span())
        for mark in marks:
            label, numbers = (mark["label"] or "").lower(), re.findall(r"\d+(?:\.\d+)*", mark[0])
            if label != "step" and not all(self._is_cited(label, number) for number in numbers):
                yield "citation", *mark.span(), None
            elif len(marks) == 1 and label in _SOURCE_LABELS and self._is_miscited(numbers):
                yield "miscited", *mark.span(), self._passages.text(self._closest[0])

    def _is_miscited(self, numbers: Sequence[str]) -> bool:
        """Whether one sentence elsewhere holds most of the statement, and the cited passages little of it."""
        parts, stems = self._passages.numbered_parts, set(content_stems(self._text)) - self._asked
        if not self._closest or len(stems) < 2 or not all(number in parts for number in numbers):
            return False
        best = len(stems.intersection(self._passages.stems[self._closest[0]]))
        return best >= 0.6 * len(stems) and sum(len(stems & parts[number]) for number in numbers) <= best / 2

    def _is_cited(self, label: str, number: str) -> bool:
        counts_sources = label in _SOURCE_LABELS and number.isdecimal()
        if counts_sources and len(number) < 4 and 1 <= int(number) <= self._sources.source_count:
            return True
        return label == "page" or number in self._marks or self._holds(f"{label or 'source'} {number}")

    @cached_property
    def _marks(self) -> set[str]:
        """The numbers that head a line or stand in brackets, or after a word such as `passage`."""
        heads = r"(?:^\W{0,6}|[\[【§^] ?|(?:passage|doc|document|source|id|index)\W{0,4})(\d+(?:\.\d+)*)"
        return set(re.findall(heads, self._sources.text, re.IGNORECASE | re.MULTILINE))

    def _codes(self) -> Iterator["_Found"]:
        for code in _CODE.finditer(self._text):
            if not re.match("USD|EUR|GBP|INR", code[0]):
                self._blank(*code.span())
                if not self._holds(code[0]):
                    yield "number" if len(code[0]) > 4 else "name", *code.span(), None

    def _dates(self) -> Iterator["_Found"]:
        for date in find_dates(self._text):
            self._blank(date.start, date.end)
            if not (self._sources.locate_date(date) or self._question.locate_date(date) or self._is_derived(date)):
                other = next((n for n in self._closest[:1] if find_dates(self._passages.text(n))), None)
                yield "date", date.start, date.end, None if other is None else self._passages.text(other)
        for time in find_times(self._text):
            words = self._text[time.start : time.end]
            self._blank(time.start, time.end)
            held = self._sources.locate_time(time) or self._question.locate_time(time) or self._holds(words)
            # `9-5` and `9 to 11 pm` give an hour with no mark of a time.
            hour = rf"(?<![\d.,]){(time.values[0] // 60 - 1) % 12 + 1} ?(?:[-–]|to|and) ?\d\d?(?::\d\d)? ?[ap]\.?m"
            if not held and not (time.values[0] % 60 == 0 and re.search(hour, self._sources.text)):
                other = next((n for n in self._closest[:1] if find_times(self._passages.text(n))), None)
                yield "date", time.start, time.end, None if other is None else self._passages.text(other)

    def _is_derived(self, date: Date) -> bool:
        """Whether it lies a stated time from a date in the question or in the closest sentences."""
        known = self._question.dates[-4:] + [d for n in self._closest for d in find_dates(self._passages.text(n))]
        figures = [figure_at(self._sources.text, number) for number in self._sources.numbers[:50]] if known else []
        spans = [f for f in self._stated + self._nearby() + figures if MEASURES.get(f.unit, ("", 0))[0] == "time"]
        for day in _days(date):
            for start in (start for each in known for start in _days(each, day.year)):
                apart = abs((_days(date, start.year) or [day])[0] - start).days
                for span in spans:
                    days = span.value * MEASURES[span.unit][1] / 86_400
                    if days >= 1 and abs(apart - days) <= (3 if span.unit in ("months", "years") else 0):
                        return True
        return False

    def _numbers(self, statement: Statement) -> Iterator["_Found"]:
        text, last_end = self._text, 0
        pairs = [(number, figure_at(text, number)) for number in find_numbers(text)]
        held = [figure for number, figure in pairs if self._is_given(number, figure)]
        self._stated = list(dict.fromkeys(self._stated[-2 * _MAX_OPERANDS :] + held))
        for number, figure in pairs:
            rival = self._other_value(figure)
            instead = None if rival is None else self._passages.text(rival)
            # "Two ways" and "a summary in 80 words:" count parts of the answer, and "one" is seldom a count at all.
            counts_itself = number.spelled or (statement.role == "aside" and text.rstrip("*_").endswith(":"))
            if counts_itself and (figure.value <= 2 or not instead) and figure.unit not in MEASURES:
                continue
            if number.spelled and (figure.value <= 1 or figure.unit == "seconds") and not instead:
                continue
            if figure in held:
                if rival is not None and self._is_misplaced(number, figure, rival):
                    yield "misplaced", figure.start, figure.end, instead
            elif any(restates(figure, known, text) for known in held + self._nearby()) or self._follows(figure):
                self._stated.append(figure)
            elif figure.start >= last_end:
                last_end = figure.end
                yield "number", figure.start, figure.end, instead

    def _is_given(self, number: Number, figure: Figure) -> bool:
        """Whether the number stands in the question or the sources, and not only as a measure of something else."""
        if self._question.locate_number(number.values):
            return True
        places = self._sources.numbers_equal_to(number.values)
        if figure.unit not in MEASURES:
            return bool(places)
        return any(self._may_measure(place, figure) for place in places[:50])

    def _may_measure(self, place: Number, figure: Figure) -> bool:
        """A number with no unit may be a cell of a table, with the unit in its heading."""
        text = self._sources.text
        known = figure_at(text, place)
        if known.unit in MEASURES or (figure.in_range and not known.in_range):
            return known.unit == figure.unit
        start = max(0, place.start - 12)
        around = text[start : place.end + 16]
        moments: list[Date | Time] = [*find_dates(around), *find_times(around)]
        in_date = any(each.start <= place.start - start < each.end for each in moments)
        counts_things = re.fullmatch(r" [a-z]+s", text[place.end : known.end])
        is_numbering = re.search(r"(?:\A|\n)\W{0,4}\d+[.):]\Z", text[start : place.end + 1])
        return not (in_date or counts_things or is_numbering)

    def _follows(self, figure: Figure) -> bool:
        stated = [each for each in self._stated if each.value != figure.value][-_MAX_OPERANDS:]
        return follows(figure, stated, self._nearby())

    def _nearby(self) -> list[Figure]:
        """The figures of the closest sentences, or all the figures if they are few."""
        numbers = self._sources.numbers
        if len(numbers) <= _MAX_OPERANDS:
            return [figure_at(self._sources.text, number) for number in numbers]
        sentences = dict.fromkeys([*self._closest, *self._passages.closest(sorted(self._asked)[:100], 1)])
        return [figure for sentence in sentences for figure in self._figures_in(sentence)][: 2 * _MAX_OPERANDS]

    def _figures_in(self, sentence: int) -> list[Figure]:
        numbers = self._sources.numbers
        first, after = (bisect_left(numbers, at, key=lambda n: n.start) for at in self._passages.spans[sentence])
        return [figure_at(self._sources.text, number) for number in numbers[first:after]]

    def _around(self, figure: Figure) -> set[str]:
        """The stems that say what a figure is a figure of."""
        before, after = self._text[max(0, figure.start - 80) : figure.start], self._text[figure.end : figure.end + 40]
        words = re.split(r"\d", before)[-1] + " " + re.split(r"\d", after)[0]
        return {each for each in content_stems(words) if each != stem(figure.unit or " ")}

    def _other_value(self, figure: Figure) -> int | None:
        """The sentence closest to the words around the figure, if it has another value in the same unit."""
        stems = self._around(figure)
        for sentence in self._passages.closest(sorted(stems), 1) if figure.unit else ():
            rivals = [each for each in self._figures_in(sentence) if each.unit == figure.unit]
            on_topic = len(stems.intersection(self._passages.stems[sentence])) >= len(stems) / 3
            if on_topic and any(each.value != figure.value for each in rivals):
                return sentence
        return None

    def _is_misplaced(self, number: Number, figure: Figure, rival: int) -> bool:
        """Whether every sentence that holds the figure has far less to do with the statement than the rival has."""
        stems = self._around(figure)
        places = self._sources.numbers_equal_to(number.values)[:50]
        holders = [self._passages.sentence_at(place.start) for place in places]
        best, *others = (len(stems.intersection(self._passages.stems[n])) for n in (rival, *holders))
        if not others or self._closest[0] in holders or best <= 2 * max(others) or best < len(stems) / 2:
            return False
        restated = any(restates(figure, each, self._text) for each in self._figures_in(rival))
        return not (restated or self._question.locate_number(number.values) or self._follows(figure))

    def _quotations(self) -> Iterator["_Found"]:
        for quotation in _QUOTATION.finditer(self._text):
            parts = [part for part in _ELLIPSIS.split(quotation[0]) if len(WORD.findall(part)) >= _SHORTEST_QUOTATION]
            if not all(self._holds(part) or self._holds(_SPACE_IN_LIST.sub("", part)) for part in parts):
                self._blank(*quotation.span())
                yield "quotation", *quotation.span(), None

    def _names(self) -> Iterator["_Found"]:
        """Words with a capital that neither start a clause nor stand in a title. German gives every noun one."""
        text = self._text
        words = list(_NAME.finditer(text))
        capitals = [word for word in words[1:] if word[0][0].isupper()]
        if not capitals or (len(capitals) == len(words) - 1 > 1) or language_of(folded_words(text)) == "de":
            return
        label = re.match(r"[^:.,]{0,40}:|\*\*[^*]*\*\*", text)
        spans: list[list[int]] = []
        for word in capitals:
            starts_clause = re.search(r"""[:"“(|*–—-]\W{0,3}\Z""", text[max(0, word.start() - 4) : word.start()])
            # "Boston (BOS)" spells out what the sources abbreviate.
            short = _ABBREVIATED.match(text, word.end())
            if short and self._holds(short[1]):
                continue
            if starts_clause or (label and word.end() <= label.end()) or self._is_known_name(word[0]):
                continue
            if spans and spans[-1][1] + 1 == word.start():
                spans[-1][1] = word.end()
            else:
                spans.append(list(word.span()))
        yield from (("name", start, end, None) for start, end in spans)

    def _is_known_name(self, name: str) -> bool:
        word = fold(name)
        if word in STOP_WORDS or word[:5] in self._passages.beginnings or stem(word) in self._asked:
            return True
        if word in UNIT_NAMES:
            return True
        if word in _TITLES or (word.removesuffix("s") in _WEEKDAYS and _SEVERAL_DAYS.search(self._sources.text)):
            return True
        if word in MONTHS:
            return any(day[1] == MONTHS[word] for date in self._sources.dates for day in date.values)
        return stem(word) in self._passages.sentences_with or (name.isupper() and word in self._initials)

    @cached_property
    def _initials(self) -> str:
        return "".join(word[0] for word in self._sources.words if len(word) == 1 or (word and word not in STOP_WORDS))


_Found = tuple[GapKind, int, int, str | None]


def _days(date: Date, year: int = 2001) -> list[datetime.date]:
    """The calendar days that a date may mean, in `year` if it names none."""
    days = []
    for own_year, month, day in date.values[:2]:
        with suppress(ValueError):
            days.append(datetime.date(own_year or year, month, day or 0))
    return days
