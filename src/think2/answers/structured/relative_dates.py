"""Dates that a request gives by way of another: "tomorrow", "next Friday", "three nights"."""

import datetime
import re
from collections.abc import Iterator

from think2.text.dates import Day
from think2.text.index import SourceIndex
from think2.text.words import folded_words

_OFFSETS = {
    0: "today tonight now current currently heute aujourd hoy oggi hoje 今天 今日",
    1: "tomorrow morgen demain mañana domani amanhã 明天 明日",
    2: "übermorgen dopodomani 后天",
    -1: "yesterday gestern hier ayer ieri ontem 昨天 昨日",
}
_WEEKDAYS = (
    "monday montag lundi lunes", "tuesday dienstag mardi martes", "wednesday mittwoch mercredi miércoles",
    "thursday donnerstag jeudi jueves", "friday freitag vendredi viernes", "saturday samstag samedi sábado weekend",
    "sunday sonntag dimanche domingo weekend",
)  # fmt: skip
_SPAN = re.compile(
    r"[ -]?(?:more )?(?:(?P<weeks>week|woche|semaine|semana)|day|night|tag|nächt|jour|nuit|día|noche)", re.I
)
_NEXT_DAY = re.compile(r"\b(?:day (?:after|before|later|earlier)|(?:next|following|previous|a) day)\b", re.IGNORECASE)
_VAGUE = re.compile(
    r"\b(?:week|month|quarter|year|woche|monat|jahr|semaine|mois|semana)|\d(?:st|nd|rd|th)\b(?! of)", re.I
)
_MAX_WEEKDAY_DAYS = 14


class RelativeDates:
    def __init__(self, request: SourceIndex, conversation: SourceIndex) -> None:
        self._request = request
        self._anchors = {day for date in conversation.dates for value in date.values for day in _days(value)}
        said = f" {' '.join(request.words)} "

        def says(words: str) -> bool:
            return any(f" {' '.join(folded_words(word))} " in said for word in words.split())

        self._weekdays = {weekday for weekday, names in enumerate(_WEEKDAYS) if says(names)}
        self._offsets = {offset for offset, words in _OFFSETS.items() if says(words)}
        lengths = {1} if _NEXT_DAY.search(request.text) else set()
        for number in request.numbers:
            if span := _SPAN.match(request.text, number.end):
                lengths.add(int(number.values[0]) * (7 if span["weeks"] else 1))
        starts = self._offsets | {0}
        self._offsets |= {start + sign * length for start in starts for length in lengths for sign in (1, -1)}

    def reaches(self, wanted: Day) -> bool:
        """Whether the request's words lead from a date of the conversation to this one."""
        for day in _days(wanted):
            named = range(-_MAX_WEEKDAY_DAYS, _MAX_WEEKDAY_DAYS + 1) if (day - 1) % 7 in self._weekdays else ()
            if any(day - offset in self._anchors for offset in (*self._offsets, *named)):
                return True
        return False

    @property
    def may_reach_others(self) -> bool:
        """Whether the request may point to a date in words that are not read here, such as "early next month"."""
        if not self._anchors:
            return False
        exact = self._request.dates or self._weekdays or self._offsets - {0}
        vague = (match for match in _VAGUE.finditer(self._request.text) if not self._in_a_date(match.start()))
        return not exact or any(vague)

    def _in_a_date(self, position: int) -> bool:
        return any(date.start <= position < date.end for date in self._request.dates)


def _days(value: Day) -> Iterator[int]:
    """The day's ordinal. With no year, it is tried in those around the present."""
    year, month, day = value
    present = datetime.date.today().year
    for each in [year] if year else range(present - 5, present + 3):
        try:
            yield datetime.date(each, month, day or 0).toordinal()
        except ValueError:
            continue
