"""A number with its unit, and whether it follows from others by rounding, conversion or arithmetic."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from think2.text.numbers import Number
from think2.text.words import STOP_WORDS, UNSPACED, fold, stem


@dataclass(frozen=True, slots=True)
class Figure:
    value: float
    unit: str
    """A key of `MEASURES`, the stem of what is counted, or empty."""
    step: float = 1
    start: int = 0
    end: int = 0
    """The span holds the currency sign and the unit."""
    in_range: bool = False


_DAY = 86_400
_UNITS: list[tuple[str, str, float]] = [
    ("seconds second secs sec 秒", "time", 1),
    ("minutes minute mins min minuten minutos 分钟", "time", 60),
    ("hours hour hrs hr h stunden heures horas 小时 時間", "time", 3600),
    ("days day tage tagen werktage werktagen jours dias giorni 天 日 个工作日 営業日", "time", _DAY),
    ("weeks week wochen semaines semanas 周 週間", "time", 7 * _DAY),
    ("months month monate monaten mois meses 个月 か月 ヶ月", "time", 365 / 12 * _DAY),
    ("years year jahre jahren ans anos 年", "time", 365 * _DAY),
    ("mm", "length", 0.001),
    ("cm centimeters centimetres", "length", 0.01),
    ("meters meter metres metre", "length", 1),
    ("km kilometers kilometres", "length", 1000),
    ("inches inch", "length", 0.0254),
    ("feet foot ft", "length", 0.3048),
    ("miles mile", "length", 1609.344),
    ("mg milligrams", "mass", 0.001),
    ("g grams gram", "mass", 1),
    ("kg kilograms kilos", "mass", 1000),
    ("ounces ounce oz", "mass", 28.3495),
    ("lb lbs", "mass", 453.592),
    ("kb kilobytes", "data", 1e3),
    ("mb megabytes", "data", 1e6),
    ("gb gigabytes", "data", 1e9),
    ("tb terabytes", "data", 1e12),
    ("ml milliliters millilitres", "volume", 0.001),
    ("liters liter litres litre", "volume", 1),
    ("$ dollars dollar usd 美元", "$", 1),
    ("€ euros euro eur", "€", 1),
    ("£ gbp", "£", 1),
    ("¥ 元 円 yen yuan", "¥", 1),
    ("₹ rupees inr", "₹", 1),
    ("%", "%", 1),
]
_NAMED = {name: (names.split()[0], kind, size) for names, kind, size in _UNITS for name in names.split()}
UNIT_NAMES = frozenset(_NAMED)
MEASURES = {unit: (kind, size) for unit, kind, size in _NAMED.values()}
"""Each unit's dimension, and its size in that dimension."""

_HAN_UNITS = "|".join(sorted((name for name in _NAMED if re.match(f"[{UNSPACED}]", name)), key=len, reverse=True))
_RANGE = r"(?: ?[-–—~] ?| (?:to|or|bis|a|à) |至|到)[$€£¥₹]?"
_AFTER = re.compile(
    rf"(?P<range>{_RANGE}(?:\d[\d.,]*|[a-z]{{3,6}}(?= (?:business|days|weeks))))?[ \u00a0-]?"
    r"(?:(?:business|working|calendar|full|more|additional|extra|consecutive|paid|vacation|US)[ -]){0,2}"
    rf"(?P<unit>[$€£¥₹%]|{_HAN_UNITS}|[{UNSPACED}]|[^\W\d_]+)?"
)
_CURRENCY_BEFORE = re.compile(r"([$€£¥₹]|\b(?:USD|EUR|GBP|INR)) ?\Z")
_RANGE_BEFORE = re.compile(rf"\d{_RANGE}\Z")
_DEGREES = re.compile(r"[-–\d.]+ ?(?:°|degrees) ?[CF]")
_ROUGHLY = re.compile(
    r"(?:\b(?:about|around|approx\w*\.?|roughly|nearly|almost|over|under|than|least|some|etwa|rund|environ|unos)|[~≈约約])"
    r" ?[$€£¥₹]?\Z",
    re.IGNORECASE,
)


def figure_at(text: str, number: Number) -> Figure:
    """The number with the unit around it. Both ends of `5-7 business days` are in days."""
    start, end, unit = number.start, number.end, "%" if number.percent else ""
    after = _AFTER.match(text, end)
    assert after is not None  # Every part is optional.
    word = fold(after["unit"] or "")
    if currency := _CURRENCY_BEFORE.search(text, max(0, start - 4), start):
        start, unit = currency.start(), _NAMED[fold(currency[1])][0]
    elif not unit and word in _NAMED:
        end, unit = after.end(), _NAMED[word][0]
    elif not unit and len(word) > 2 - 2 * (not word.isascii()) and word not in STOP_WORDS:
        end, unit = after.end(), stem(word)
    in_range = bool(after["range"] or _RANGE_BEFORE.search(text, max(0, number.start - 7), number.start))
    return Figure(float(number.values[0]), unit, float(number.step), start, end, in_range)


def restates(figure: Figure, known: Figure, text: str) -> bool:
    """Whether the figure, which stands in `text`, is the known one rounded or in another unit."""
    if _DEGREES.match(text, figure.start):  # Recipes round a converted temperature to five degrees.
        return min(abs(figure.value - (known.value - 32) / 1.8), abs(figure.value - known.value * 1.8 - 32)) <= 2.5
    kind, size = MEASURES.get(figure.unit, ("", 1))
    known_kind, known_size = MEASURES.get(known.unit, ("", 1))
    if kind != known_kind:
        return False
    value = known.value * known_size / size
    if _ROUGHLY.search(text, max(0, figure.start - 16), figure.start):
        return abs(value - figure.value) <= 0.1 * value and (bool(kind) or figure.unit == known.unit)
    if size != known_size:  # A month is 28 to 31 days.
        return abs(value - figure.value) <= (0.017 if kind == "time" else 0.03) * value
    keeps_enough_digits = figure.value >= (10 if figure.step > 1 else 100) * figure.step
    return known.step < figure.step and keeps_enough_digits and abs(value - figure.value) <= figure.step / 2


def follows(figure: Figure, stated: Sequence[Figure], nearby: Sequence[Figure]) -> bool:
    """Whether a step or two of arithmetic gives the figure.

    `stated` are the good figures of the question and of the answer, and `nearby` those of the closest sentences.
    Almost any small number is some sum of others, so the units have to fit, and a product needs a stated factor.
    """
    if figure.in_range:
        return False
    # A result may be rounded only where enough digits are left to rule out chance.
    slack = figure.step / 2 if figure.value >= 30 * figure.step else 0
    return any(abs(result - figure.value) <= slack + 1e-9 for result in _results(figure.unit, stated, nearby))


def _results(unit: str, stated: Sequence[Figure], nearby: Sequence[Figure]) -> Iterator[float]:
    given = {(figure.value, figure.unit) for figure in stated if figure.value}
    pool = given | {(figure.value, figure.unit) for figure in nearby if figure.value}
    alike = {each for each in pool if each[1] == unit or (each in given and not (each[1] and unit))}
    terms = {value for value, _ in alike}
    is_amount = unit in MEASURES and MEASURES[unit][0] not in ("time", "%")
    for a, b in combinations(terms, 2):
        yield from (a + b, abs(a - b))
    addends = terms if is_amount and len(terms) <= 5 else {value for value, _ in alike & given}
    for size in range(3, len(addends) + 1):
        yield from map(sum, combinations(addends, size))
    for x, y in permutations(pool, 2):
        (a, a_unit), (b, b_unit) = x, y
        if unit == "%" and a_unit == b_unit:
            yield from (100 * a / b, 100 * abs(a - b) / b)
        elif x in alike and b_unit == "%":
            yield from (a * b / 100, a * (1 + b / 100), a * (1 - b / 100))
        elif x in alike and (x in given or y in given) and (a_unit != b_unit or not unit):
            yield from (a * b, a / b)
            if is_amount:  # So many at a price, and a fee.
                yield from (a * b + fee for fee in terms - {a})
        elif a_unit == b_unit != unit and x in given and y in given:
            yield a / b
    for a, a_unit in alike:
        if a_unit == unit == "%":
            yield 100 - a
        elif is_amount and (a, a_unit) in given:
            yield 12 * a  # By the year.
