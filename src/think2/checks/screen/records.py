"""Find a figure that was taken from the wrong row of a table, or the wrong object of a JSON list."""

import re
from collections.abc import Iterator
from functools import cache

from think2.checks.screen.exact import Gap, without_citations
from think2.checks.screen.figures import MEASURES, Figure, figure_at
from think2.checks.screen.statements import Statement
from think2.text.index import SourceIndex
from think2.text.numbers import Number, find_numbers

_OBJECT = re.compile(r'\{\s*"[^{}]*\}')
_ROW = re.compile(r"^[^|\n]*\|[^|\n]*\|.*", re.MULTILINE)
_STRING = re.compile(r'":\s*"([^"\n]{2,60})"')
_REACH = 2_000
"""How far from a figure, in characters, its neighbouring records are looked for."""
_MAX_PLACES = 5


def mixed_records(statement: Statement, sources: SourceIndex, question: SourceIndex) -> Iterator[Gap]:
    """Figures that stand only in records which go unnamed, where a record that is named has one of its own."""
    said = SourceIndex([statement.text])

    @cache
    def is_named(label: str) -> bool:
        return any(map(str.isalpha, label)) and said.locate_words(label) is not None

    for number in find_numbers(without_citations(statement.text)) if "=" not in statement.text else ():
        places = sources.numbers_equal_to(number.values)
        if number.spelled or not 0 < len(places) <= _MAX_PLACES or question.locate_number(number.values):
            continue
        figure, others = figure_at(statement.text, number), []
        for place in places:
            own, neighbours = _records_around(sources.text, place)
            if own is None or any(map(is_named, _labels(own))):
                break
            others += [each for each in neighbours if any(map(is_named, _labels(each)[:1])) and _rivals(each, figure)]
        else:
            if others:
                start, end = statement.start + figure.start, statement.start + figure.end
                yield Gap("misplaced", statement.text[figure.start : figure.end], start, end, others[0])


def _records_around(text: str, place: Number) -> tuple[str | None, list[str]]:
    """The record that holds the number, and those near it that have the same columns."""
    for pattern in (_OBJECT, _ROW):
        records = list(pattern.finditer(text, max(0, place.start - _REACH), place.end + _REACH))
        if own := next((each[0] for each in records if each.start() <= place.start < each.end()), None):
            return own, [each[0] for each in records if _columns(each[0]) == _columns(own)]
    return None, []


def _columns(record: str) -> list[str]:
    return re.findall(r'"\w+":|\|', record)


def _labels(record: str) -> list[str]:
    """Its texts. The first is taken for its name."""
    return _STRING.findall(record) if record.startswith("{") else record.strip("| \t").split("|")


def _rivals(record: str, figure: Figure) -> bool:
    """A cell's unit may stand in its heading."""
    units = {figure_at(record, number).unit for number in find_numbers(record)}
    return figure.unit in units or not units.issubset(MEASURES)
