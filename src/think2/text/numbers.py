"""Find the numbers in a text, with the position and the possible values of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from think2.text.number_words import spelled_numbers
from think2.text.numerals import CURRENCY, NUMERAL, amount_of, is_ambiguous, last_place, plain_numerals, plain_signs
from think2.text.words import UNSPACED

MAX_DIGITS = 60


@dataclass(frozen=True, slots=True)
class Number:
    start: int
    end: int
    values: tuple[Fraction, ...]
    """Each magnitude that the spelling may mean, the likeliest first: `1,250` is 1250, or 1.25 in German."""
    step: Fraction = Fraction(1)
    """The place value of its last digit, which bounds its rounding error."""
    negative: bool = False
    percent: bool = False
    spelled: bool = False
    """Written in words."""


# Characters that would stop `NUMERAL` from matching: the last letter of `RM9.00` or `FY2019`, the point of `No.5`.
_BEFORE_DIGITS = re.compile(
    rf"(?:(?<!\d)[eE]|[^\W\deE{UNSPACED}]|(?<=[^\W\d]|[.)])\.)(?=\d)|(?<=\d)[eE](?=[-+]?\d\w*[a-f])"
)
_VERSION = re.compile(r"(?<![\d.])(?!\d{1,3}(?:\.\d{3})+(?![\d.]))\d++(?>\.\d++){2,}+")
_GLYPH = re.compile(r"(?:(?<![\d.,])\d{1,3} ?)?[¼½¾⅓⅔⅛]")
_HAN_DIGITS = str.maketrans("零〇一二两兩三四五六七八九", "0012223456789")
_HAN = re.compile(r"(?<!\d)[零〇一二两兩三四五六七八九十][零〇一二两兩三四五六七八九十百千万萬亿億]{0,20}")
_PERCENT = re.compile(r" ?(?:[%％]|per ?cent\b)", re.IGNORECASE)
_LETTER_SCALE = re.compile(r"(?:[kmb]|[mbt]n)\b", re.IGNORECASE)
_OPENS_LOSS = re.compile(rf"\([{CURRENCY}]?\Z")
_MINUS = re.compile(rf"(?:(?<![\w)%])–|\bminus )[{CURRENCY}]?\Z")


def find_numbers(text: str) -> list[Number]:
    """The numbers of the text, in order."""
    found = [] if text.isascii() else [*_in_glyphs(text)]
    taken = {position for number in found for position in range(number.start, number.end)}
    plain = _VERSION.sub(lambda version: version[0].replace(".", ";"), plain_signs(text))
    for numeral in NUMERAL.finditer(_BEFORE_DIGITS.sub(";", plain)):
        if numeral.start("digits") not in taken and numeral.end() - numeral.start() <= MAX_DIGITS:
            found.append(_number(numeral, plain))
    ends = {number.end for number in found}
    words = (each for each in spelled_numbers(text) if each.end not in ends)  # not the scale of "5 million"
    found += [Number(start, end, (Fraction(value),), spelled=True) for start, end, value in words]
    return sorted(found, key=lambda number: number.start)


def _number(numeral: re.Match[str], text: str) -> Number:
    digits, is_mixed = numeral["digits"], numeral["whole"] and numeral["denominator"]
    start = numeral.start("whole" if is_mixed else "digits")
    end = numeral.end() - len(numeral["currency_after"] or "")
    end -= text[end - 1] == " "
    if numeral.end() == numeral.end("digits") and digits.isdigit():
        values, step = [Fraction(int(digits))], Fraction(1)
    else:
        values, step = (
            [*_values(numeral)],
            last_place(numeral) or Fraction(1) / (Fraction(numeral["denominator"] or 1) or 1),
        )
    # `5m` is five million or five metres.
    if (letter := _LETTER_SCALE.match(text, end)) and (scaled := NUMERAL.fullmatch(f"${text[start : letter.end()]}")):
        values, step, end = [*_values(scaled)], last_place(scaled), letter.end()
    percent = _PERCENT.match(text, end)
    end = percent.end() if percent else end
    before = text[max(0, start - 8) : start]
    is_loss = _OPENS_LOSS.search(before) and text.startswith(")", end)
    negative = bool(numeral["sign"] or numeral["inner_sign"] or is_loss or _MINUS.search(before))
    return Number(start, end, tuple(dict.fromkeys(values)), step, negative, bool(percent))


def _values(numeral: re.Match[str]) -> Iterator[Fraction]:
    for mark in ".," if is_ambiguous(numeral) else ".":
        if (amount := amount_of(numeral, mark)) is not None:
            yield abs(amount)
    # `24/7` and `2 150` may each be two numbers, and the K of `4K` may not mean a thousand.
    digits = numeral["digits"]
    if numeral["denominator"] or numeral["letter"] or " " in digits:
        parts = (numeral["whole"], *digits.split(), numeral["denominator"])
        yield from (value for part in parts if part and (each := NUMERAL.match(part)) for value in _values(each))


def _in_glyphs(text: str) -> Iterator[Number]:
    """Numbers written with fraction glyphs or Chinese numerals: `2½`, `三十五`."""
    for match in (*_GLYPH.finditer(text), *_HAN.finditer(text)):
        written = plain_numerals(match[0].translate(_HAN_DIGITS))
        numeral = NUMERAL.match(f"1{written}" if written.startswith("十") else written)
        if numeral and (amount := amount_of(numeral)) is not None:
            step = last_place(numeral) or Fraction(1, amount.denominator)
            yield Number(*match.span(), (amount,), step, spelled=match.re is _HAN)
