"""Where the arguments of a tool call come from."""

import re
from collections.abc import Sequence
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

from think2.answers.structured.entries import Layout
from think2.answers.structured.fields import Field, Holds
from think2.answers.structured.relative_dates import RelativeDates
from think2.answers.structured.sums import derived_cents
from think2.text.dates import find_dates, find_times
from think2.text.index import SourceIndex
from think2.text.numbers import find_numbers
from think2.text.words import content_stems, folded_words

_MINOR_UNITS = {"cent", "cents", "pence", "minor", "smallest"}
_UNIT_FACTORS = [*(Fraction(10) ** power for power in (0, 1, 2, 3, 6, 9)), *map(Fraction, (7, 12, 24, 60, 3600, 1024))]
_LONGEST_MENU_ID = 3
_WITH_CURRENCY = re.compile(r"(?:[A-Z]{3}|Rs?)\d+|\d+[A-Za-z]{1,3}")
_ENGLISH_WORDS = {"the", "of", "to", "for", "and", "is", "my", "i", "you", "what", "how", "with", "please", "from"}
_FOREIGN_WORDS = {
    "der", "das", "ist", "und", "ich", "wie", "bitte", "fur", "le", "les", "est", "et", "je", "pour", "quel", "quelle",
    "el", "que", "por", "para", "una", "en", "de", "il", "che", "di", "um", "em", "het", "een",
}  # fmt: skip


class Origin(StrEnum):
    stated = "stated"
    """It stands in the conversation."""
    declared = "declared"
    """The tool offers it, as a choice or a default."""
    derived = "derived"
    """It follows from the conversation, by arithmetic or as another form of its words."""
    unclear = "unclear"
    """Part of it stands in the conversation, or it may follow in a way that is not read here."""
    example = "example"
    """It stands only in the description of the argument."""
    absent = "absent"


class Conversation:
    """What a call may draw on. `requests` are the user's turns, and `others` all the rest of the text."""

    def __init__(self, requests: Sequence[str], others: Sequence[str], *, is_partial: bool = False) -> None:
        self._is_partial = is_partial
        """Whether there is more to it than text, so that no value is sure to be absent."""
        self.request = SourceIndex(requests)
        self.index = SourceIndex([*others, *requests])

    @cached_property
    def stems(self) -> set[str]:
        return set(content_stems(self.index.text))

    @cached_property
    def is_foreign(self) -> bool:
        """Whether the user writes in a language other than English, which tools are nearly always described in."""
        words = self.request.words
        foreign = sum(word in _FOREIGN_WORDS or not word.isascii() for word in words)
        return foreign > sum(word in _ENGLISH_WORDS for word in words)

    @cached_property
    def _derived_cents(self) -> set[int]:
        return derived_cents(self._layout.entries)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.index)

    @cached_property
    def _sizes(self) -> set[object]:
        """The numbers that may be amounts, which the digits of an id or a date may not."""
        text = self.index.text
        taken = {
            place
            for entry in self._layout.entries
            if entry.sort in ("code", "date") and not _WITH_CURRENCY.fullmatch(text, entry.start, entry.end)
            for place in range(entry.start, entry.end)
        }
        return {size for number in self.index.numbers if number.start not in taken for size in number.values}

    @cached_property
    def _relative_dates(self) -> RelativeDates:
        return RelativeDates(self.request, self.index)

    def origin(self, field: Field) -> tuple[Origin, str | None]:
        """With the conversation's own words, if it states the value."""
        if field.holds in (Holds.nothing, Holds.choice):
            return Origin.declared, None
        may_be_stated = field.holds is not Holds.amount or field.size is None or abs(field.size) in self._sizes
        if (
            field.holds is not Holds.prose
            and may_be_stated
            and (quote := self.request.find(field.value) or self.index.find(field.value))
        ):
            return Origin.stated, quote
        if field.is_default:
            return Origin.declared, None
        match field.holds:
            case Holds.amount | Holds.number:
                origin = self._of_number(field)
            case Holds.date:
                origin = self._of_date(str(field.value))
            case Holds.time:
                origin = Origin.unclear if self._has_hour(str(field.value)) else Origin.absent
            case Holds.id:
                origin = Origin.absent
            case _:
                origin = self._of_words(str(field.value))
        if origin is Origin.absent and self._is_partial:
            return Origin.unclear, None
        if origin is Origin.absent and SourceIndex([field.description]).find(field.value):
            # "1 for Bangkok, 2 for Chiang Mai" is a list to choose from. "Such as 'ZFA04Y'" is not.
            from_menu = field.holds is Holds.id and len(str(field.value)) <= _LONGEST_MENU_ID
            return Origin.declared if from_menu else Origin.example, None
        return origin, None

    def _of_number(self, field: Field) -> Origin:
        numbers = find_numbers(format(field.value, ".12f") if isinstance(field.value, float) else str(field.value))
        if not numbers:
            return Origin.absent
        size = numbers[0].values[0]
        if size == 0:
            return Origin.unclear
        factors = _UNIT_FACTORS
        if field.holds is Holds.amount:
            in_cents = _MINOR_UNITS & set(folded_words(f"{field.name} {field.description}"))
            factors = [Fraction(1), Fraction(100 if in_cents else 1)]
        scaled = [size * scale for factor in factors for scale in (factor, 1 / factor)]
        if self._sizes.intersection(scaled) if field.holds is Holds.amount else self.index.locate_number(scaled):
            return Origin.derived
        follows = field.holds is Holds.amount and any(round(100 * size / f) in self._derived_cents for f in factors)
        return Origin.derived if follows else Origin.absent

    def _of_date(self, text: str) -> Origin:
        date = find_dates(text)[0]
        if self.index.locate_date(date) or any(map(self._relative_dates.reaches, date.values)):
            return Origin.derived if self._has_hour(text) or "00:00" in text else Origin.unclear
        return Origin.unclear if self._relative_dates.may_reach_others else Origin.absent

    def _has_hour(self, text: str) -> bool:
        """True also of a text with no time in it. "2 in the afternoon" has the hour of 14:00."""
        for time in find_times(text.replace("T", " "))[:1]:
            hour = Fraction(time.values[0] // 60)
            return bool(self.index.locate_time(time) or self.request.locate_number([hour, hour % 12]))
        return True

    def _of_words(self, text: str) -> Origin:
        stems = content_stems(text)
        known = sum(stem in self.stems for stem in stems)
        if known == len(stems):
            return Origin.derived
        return Origin.unclear if 2 * known >= len(stems) or self.is_foreign else Origin.absent
