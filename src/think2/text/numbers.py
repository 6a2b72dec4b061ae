"""Find the numbers in a text, however they are spelled."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from think2.text.numerals import CARDINALS, SMALL, TENS
from think2.text.words import UNSPACED, fold


@dataclass(frozen=True, slots=True)
class Number:
    start: int
    end: int
    values: tuple[Fraction, ...]
    """Each magnitude that the spelling may mean, the likeliest first: `1,250` is 1250, or 1.25 in German."""
    step: Fraction = Fraction(1)
    """The value of its last digit, which says how far it may have been rounded."""
    negative: bool = False
    percent: bool = False
    spelled: bool = False
    """Written in words."""


_SCALES = {
    "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12, "dozen": 12,
    "lakh": 10**5, "crore": 10**7, "millionen": 10**6, "millones": 10**6, "millions": 10**6, "milioni": 10**6,
    "milhoes": 10**6, "milhões": 10**6, "mio": 10**6, "milliard": 10**9, "milliarden": 10**9, "milliards": 10**9,
    "mrd": 10**9,
}  # fmt: skip
# These letters are also units (`5m`, `4K`), so the bare number stays a reading.
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
_GLYPHS = {"½": (1, 2), "⅓": (1, 3), "⅔": (2, 3), "¼": (1, 4), "¾": (3, 4), "⅛": (1, 8)}
_DIGITS = re.compile(
    rf"""(?=[\d.{"".join(_GLYPHS)}])(?:
    (?:(?P<whole>\d{{1,3}})[ -])?(?<![\d/])(?P<top>\d{{1,2}})[/⁄](?P<bottom>[1-9]\d?)(?![\d/]|[.,]\d)
    |(?:(?P<before>\d{{1,3}})[ ]?)?(?P<glyph>[{"".join(_GLYPHS)}])
    |(?P<digits>\d{{1,3}}(?:[ '’\u00a0\u202f\u2009]\d{{3}}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.)])\.\d+)
     (?:[ -]?(?P<scale>{"|".join(_SCALES)})\b|(?P<short>{"|".join(_SHORT_SCALES)})\b
       |(?P<percent>[ \u00a0]?(?:[%％]|per[ ]?cent\b)))?)""",
    re.VERBOSE | re.IGNORECASE,
)
_GROUPED = re.compile(r"\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+")
_MINUS = re.compile(r"(?:(?<![\w)%])[-−–]|\bminus |\bnegative |\()[$€£¥₹]?\Z")
MAX_DIGITS = 60

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
# German, French, Spanish, Italian and Portuguese, less the words that mean something else in English.
_FOREIGN = {
    2: "zwei deux dos dois duas", 3: "drei trois tres tre três", 4: "vier quatre cuatro quattro quatro",
    5: "fünf cinq cinco cinque", 6: "sechs seis sei", 7: "sieben siete sette sete", 8: "acht huit ocho oito",
    9: "neun neuf nueve nove", 10: "zehn dix diez dieci dez", 12: "zwölf douze doce dodici",
    14: "vierzehn quatorze catorce quattordici catorze", 15: "fünfzehn quinze quindici",
    20: "zwanzig vingt veinte venti vinte", 30: "dreißig trente treinta trenta trinta",
    60: "sechzig soixante sesenta sessanta sessenta", 90: "neunzig noventa novanta", 100: "hundert cien cento cem",
}  # fmt: skip
_SINGLE_WORDS: dict[str, Fraction] = (
    {word: Fraction(n) for n, word in enumerate(_ORDINALS.split(), 1)}
    | {word: Fraction(n) for n, words in _FOREIGN.items() for word in words.split()}
    | {word: Fraction(_SCALES[word]) for word in ("hundred", "thousand", "million", "billion", "dozen")}
    | {"half": Fraction(1, 2), "single": Fraction(1), "twice": Fraction(2), "both": Fraction(2)}
    | {"decade": Fraction(10), "fortnight": Fraction(14)}
)
_LETTERS = re.compile(rf"[^\W\d_{UNSPACED}]+")
_CARDINAL = "|".join(CARDINALS)
_UNITS = "|".join(SMALL.split()[1:10])
_UNDER_100 = rf"(?:(?:{'|'.join(TENS.split())})[ -](?:{_UNITS})|{_CARDINAL})\b"
_SCALE = r"[ -](?:hundred|thousand|million|billion|trillion|dozen)\b"
_SPELLED = re.compile(rf"{_UNDER_100}(?:(?:{_SCALE}){{1,2}}(?:(?: and)?[ -]{_UNDER_100})?){{0,6}}", re.I | re.A)

_HAN_DIGITS = {c: n for n, c in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2, "兩": 2}
_HAN_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_HAN_SCALES |= {"천": 10**3, "만": 10**4, "억": 10**8}
_HAN = re.compile(
    rf"(?:(?<![\d.,])\d[\d,]{{0,12}}(?:\.\d{{1,6}})?[ ]?[{''.join(_HAN_SCALES)}]{{1,2}}){{1,4}}\d{{0,4}}"
    rf"|[{''.join(_HAN_DIGITS)}十][{''.join(_HAN_DIGITS)}{''.join(_HAN_SCALES)}]{{0,20}}"
)


def find_numbers(text: str) -> list[Number]:
    """The numbers of the text, in order."""
    han = [] if text.isascii() else [_han_number(match) for match in _HAN.finditer(text)]
    taken = {position for number in han for position in range(number.start, number.end)}
    digits = [number for match in _DIGITS.finditer(text) if match.start() not in taken for number in _numbers(match)]
    taken.update(number.end for number in digits)
    spelled = [number for number in _spelled_numbers(text) if number.end not in taken]
    return sorted(han + digits + spelled, key=lambda number: number.start)


def _numbers(match: re.Match[str]) -> Iterator[Number]:
    start, end = match.span()
    if end - start > MAX_DIGITS:
        return
    if not match["digits"]:
        top, bottom = _GLYPHS[match["glyph"]] if match["glyph"] else (int(match["top"]), int(match["bottom"]))
        whole = int(match["whole"] or match["before"] or 0)
        # `24/7` and `3/5` may be two numbers, or a day and a month.
        parts = () if match["glyph"] else (top, bottom, whole) if whole else (top, bottom)
        yield Number(start, end, (whole + Fraction(top, bottom), *map(Fraction, parts)), Fraction(1, bottom))
        return
    groups = [fold(group) for group in re.split(r"[ '’\u00a0\u202f\u2009]", match["digits"])]
    readings = _readings("".join(groups))
    if not readings:  # A list, a version or a date: `1,2,3`, `3.11.7`.
        for part in re.finditer(r"\d+", match["digits"]):
            yield Number(start + part.start(), start + part.end(), (Fraction(int(part[0])),))
        return
    scale = _SCALES.get(fold(match["scale"] or ""), 1) * _SHORT_SCALES.get(fold(match["short"] or ""), 1)
    values = [Fraction(reading) * scale for reading in readings]
    if match["short"]:
        values += map(Fraction, readings)
    if len(groups) > 1:  # Two cells of a table can look like one number: `2 150`.
        values += [Fraction(reading) for group in groups for reading in _readings(group)]
    sign = _MINUS.search(match.string, max(0, start - 10), start)
    negative = sign is not None and (sign[0][0] != "(" or match.string[end : end + 1] == ")")
    step = Fraction(scale, 10 ** len(readings[0].partition(".")[2]))
    yield Number(start, end, tuple(values), step, negative, bool(match["percent"]))


def _readings(digits: str) -> list[str]:
    """The digits read with a decimal point, and with a decimal comma, where each makes sense."""
    if digits.isdigit():
        return [digits]
    swapped = digits.translate(str.maketrans(".,", ",."))
    forms = [form for form in (digits, swapped) if _GROUPED.fullmatch(form) and not form.startswith("0,")]
    return [form.replace(",", "") for form in forms]


def _spelled_numbers(text: str) -> Iterator[Number]:
    end = 0
    for match in _LETTERS.finditer(text):
        word = match[0].lower()
        if word in CARDINALS and match.start() >= end and (phrase := _SPELLED.match(text, match.start())):
            end = phrase.end()
            yield Number(match.start(), end, (Fraction(_phrase_value(phrase[0])),), spelled=True)
        elif word in _SINGLE_WORDS and match.start() >= end:
            yield Number(match.start(), match.end(), (_SINGLE_WORDS[word],), spelled=True)


def _phrase_value(phrase: str) -> int:
    total = group = 0
    for word in re.findall(r"\w+", phrase.lower()):
        if word in ("hundred", "dozen"):
            group *= _SCALES[word]
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group += CARDINALS.get(word, 0)
    return total + group


def _han_number(match: re.Match[str]) -> Number:
    """`三十五`, `二〇二四`, `3.5万`, `1億2000万`."""
    total = section = digit = Fraction(0)
    step = Fraction(1)
    for part in re.findall(r"[\d.]+|\S", match[0].replace(",", "")):
        scale = _HAN_SCALES.get(part)
        if scale is None:
            digit = digit * 10 + (_HAN_DIGITS[part] if part in _HAN_DIGITS else Fraction(fold(part)))
            step = Fraction(1, 10 ** len(part.partition(".")[2]))
        elif scale < 10**4:
            section, digit, step = section + (digit or 1) * scale, Fraction(0), step * scale
        else:
            total = total + (section + digit) * scale if section + digit else total * scale
            section, digit, step = Fraction(0), Fraction(0), step * scale
    return Number(*match.span(), (total + section + digit,), step, spelled=not match[0][0].isdecimal())
