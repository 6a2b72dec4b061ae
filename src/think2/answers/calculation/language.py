"""One language's ways to ask for a calculation, and to write a number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

from think2.text.numerals import in_decimals
from think2.text.tables import WORD_END, WORD_START, any_of, spellings, table
from think2.text.words import UNSPACED, WORD

_LETTER = rf"[^\W\d{UNSPACED}]"
_PLACEHOLDER = re.compile(r"\{(\w)\}")


@dataclass(frozen=True, slots=True)
class Form:
    name: str
    words: tuple[str, ...]
    """The fixed parts, which are far cheaper to look for than the pattern is to compile."""
    pattern: str


@dataclass(frozen=True)
class Language:
    code: str
    equals: str
    opener: re.Pattern[str]
    closer: re.Pattern[str]
    longest_closer: int
    operator: re.Pattern[str]
    signs: dict[str, str]
    forms: list[Form]

    @cached_property
    def cues(self) -> frozenset[str]:
        """The longest word of each operator and form."""
        phrases = [*self.signs, *(" ".join(form.words) for form in self.forms)]
        return frozenset(max(WORD.findall(phrase), key=len, default="") for phrase in phrases)

    @property
    def mark(self) -> str:
        """Its decimal mark."""
        return _locale(self.code)[0]

    @property
    def weekdays(self) -> tuple[str, ...]:
        return _locale(self.code)[1]

    def cores(self, question: str) -> Iterator[tuple[str, bool]]:
        """Yields the question as each opening phrase is stripped, and whether it explicitly asked to calculate."""
        commanded = False
        while closer := self.closer.search(question, max(0, len(question) - self.longest_closer)):
            question, commanded = question[: closer.start()], commanded or "=" in closer[0]
        yield question, commanded
        while opener := self.opener.match(question):
            question, commanded = question[opener.end() :], commanded or bool(opener["command"])
            yield question, commanded

    def in_signs(self, text: str) -> str:
        return self.operator.sub(lambda word: self.signs.get(word[0].lower(), word[0]), text)

    def matches(self, text: str) -> Iterator[tuple[str, dict[str, str]]]:
        """The name and the captured parts of each form that matches the whole text."""
        lowered = text.lower()
        for form in self.forms:
            has_words = form.words[0] in lowered and all(word in lowered for word in form.words)
            if has_words and (found := re.fullmatch(form.pattern, text, re.I)):
                yield form.name, {name: part.strip() for name, part in found.groupdict().items()}

    def write(self, amount: Fraction, *, grouped: bool = False, money: bool = False) -> str:
        whole, _, decimals = in_decimals(amount).partition(".")
        if grouped:
            whole = re.sub(r"(?<=\d)(?=(?:\d{3})+\Z)", "," if self.mark == "." else " ", whole)
        return f"{whole}{self.mark}{decimals.ljust(2 if money else 0, '0')}" if decimals else whole


@cache
def languages() -> list[Language]:
    return [
        Language(
            code,
            entry["is"],
            re.compile(
                rf"[¿¡]|(?:(?P<command>{any_of(entry.get('commands', ''))})|{any_of(entry.get('asks', ''))})"
                rf"(?:(?<=[{UNSPACED}])|(?!\w))[:,]? ?",
                re.IGNORECASE,
            ),
            # A mark after a digit is kept, because 5! is a factorial.
            re.compile(rf",? ?(?:[?.=。]|(?<![\d)!])!|(?<!{_LETTER}){any_of(entry.get('closers', ''))})\Z", re.I),
            len(", ") + max(map(len, spellings(entry.get("closers", ""))), default=1),
            re.compile(rf"(?<!{_LETTER}){any_of(*entry['operators'].values())}(?!{_LETTER})", re.IGNORECASE),
            {word: sign for sign, words in entry["operators"].items() for word in spellings(words)},
            [_form(name, form) for name, forms in entry["forms"].items() for form in spellings(forms)],
        )
        for code, entry in table("calculations").items()
    ]


@cache
def _locale(code: str) -> tuple[str, tuple[str, ...]]:
    from babel.dates import get_day_names
    from babel.numbers import get_decimal_symbol

    days = get_day_names(locale=code)
    return get_decimal_symbol(code), tuple(days[day].lower() for day in range(7))


@cache
def closing_words() -> frozenset[str]:
    """The first word of every phrase that may end a question."""
    closers = (closer for entry in table("calculations").values() for closer in spellings(entry.get("closers", "")))
    return frozenset(closer.split()[0] for closer in closers)


@cache
def conventions() -> re.Pattern[str]:
    words = any_of(*(entry.get("conventions", "") for entry in table("calculations").values()))
    return re.compile(rf"(?<!knowledge ){WORD_START}{words}{WORD_END}", re.IGNORECASE)


def _form(name: str, form: str) -> Form:
    parts = _PLACEHOLDER.split(form)
    pattern = "".join(f"(?P<{part}>.+?)" if index % 2 else re.escape(part) for index, part in enumerate(parts))
    return Form(name, tuple(sorted(filter(None, parts[::2]), key=len, reverse=True)), pattern)
