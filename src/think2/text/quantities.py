"""Parse a quantity: a number with its unit, its smaller parts ("2 hours 15 minutes") and its direction."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache

from think2.text import units
from think2.text.numerals import NUMERAL, amount_of, decimal_mark, in_decimals, is_ambiguous, last_place, value_of
from think2.text.tables import WORD_END, WORD_START, Lexicon, any_of, table
from think2.text.units import Meanings


@dataclass(frozen=True, slots=True)
class Quantity:
    value: str
    """The bare number: "2.25" for "2 hours 15 minutes"."""
    unit: str | None = field(compare=False)
    """The unit of `value`, as it was written."""
    text: str = field(compare=False)
    """The whole quantity, as it was written. A counted noun, as in "37 pens", is left out."""
    amount: Fraction = field(kw_only=True, compare=False)
    last_place: Fraction = field(kw_only=True, compare=False, default=Fraction(0))
    """The place value of the last written digit, or 0 if the amount is exact."""
    meanings: Meanings = field(kw_only=True, compare=False, default=())
    direction: str | None = field(kw_only=True, compare=False, default=None)
    bound: str | None = field(kw_only=True, compare=False, default=None)
    """`lower` for "at least 12", and `upper` for "at most 12"."""
    rest: str = field(kw_only=True, compare=False, default="")
    """The trailing part that `amount` does not cover, as in "10 to 12", "1 in 6", "40°N" and "3 pm EST"."""
    approximate: bool = field(kw_only=True, compare=False, default=False)
    """Whether a word such as "about" comes before it."""
    counted: str | None = field(kw_only=True, compare=False, default=None)
    """A plural noun after it that is not a unit: "pens"."""
    other_reading: "Quantity | None" = field(kw_only=True, compare=False, default=None)
    """For a numeral such as 42,165 in a language that may write a decimal comma, the less likely reading."""


@dataclass(frozen=True, slots=True)
class _Words:
    directions: Lexicon
    change: re.Pattern[str]
    """Finds a word of change in case-folded text. It is much quicker than `change_before`, so it is tried first."""
    change_before: re.Pattern[str]
    about: re.Pattern[str]
    bound: re.Pattern[str]


@cache
def _words() -> _Words:
    directions = table("directions")
    changes, after = directions["changes"], directions["after"]
    about = rf"{any_of(table('numbers')['approximately'])} ?"
    bounds = "|".join(f"(?P<{name}>{any_of(entry)})" for name, entry in directions["bounds"].items())
    return _Words(
        Lexicon({name: f"{entry},{changes.get(name, '')}" for name, entry in after.items()}),
        re.compile(any_of(*changes.values()).casefold()),
        re.compile(
            rf"{WORD_START}(?P<change>{any_of(*changes.values())}){WORD_END}(?: ?|(?: [^\W\d]+){{0,3}}? ?{WORD_START}"
            rf"(?:{any_of(directions['links'])}|(?P<verb>{any_of(directions['verbs'])})) ?|(?P<colon>: ))"
            rf"(?:{about})?\Z",
            re.IGNORECASE,
        ),
        re.compile(rf"{WORD_START}{about}\Z", re.IGNORECASE),
        re.compile(rf"{WORD_START}(?:{bounds}) ?\Z", re.IGNORECASE),
    )


FLOAT_TOLERANCE = Fraction(1, 10**12)
_NOUN = re.compile(r"(?: [^\W\d]+){1,2}?(?= (?:per|an?|each|every|pro|por|par) |/)")
_PLURAL = re.compile(r" ([^\W\d]{3,}s)\b")
_BEFORE_DIRECTION = re.compile(r" ?(?:の|的|de |di |times )?")
_HALF = re.compile(r" and (?:a|one)[ -]half\b")
_SECOND_NUMBER = re.compile(
    r"(?: (?:to|bis|in(?! \d{4})|out of|R) |,? (?:with a )?remainder (?:of )?| ?(?:±|\+/-) ?|(?<=\dh)(?=\d\d\b))"
    r"[$€£]?\d+(?:[.,]\d+)*"
)
_GOES_ON = re.compile(r" ?[^\W\d]|[:/-]\d")
# After most words these are not bounds: "adds up to 42", "spread over 12 days".
_NO_BOUND = re.compile(r"\b(?!(?:is|are|was|were|be|just|takes?|costs?) )\w+ (?:up to|over|under) ?\Z", re.IGNORECASE)
# More of a unit, a point of the compass, or a code such as a currency's or a time zone's.
_SUFFIX = re.compile(r"(?:[·⋅/][^\W\d]+)+|(?<=°) ?[NSEW]\b| (?:[A-Z]{3}|[A-Z]{1,3}T)\b(?! [A-Z]{2})")


def quantity_at(numerals: list[re.Match[str]], index: int, reply: str = "") -> Quantity | None:
    """The quantity that `numerals[index]` is part of. `reply` is used to infer the decimal mark of 2,340."""
    first = index
    while first > 0 and _part(numerals[first - 1], numerals[first]):
        first -= 1
    mark = decimal_mark(reply) if is_ambiguous(numerals[first]) else "."
    quantity = _read(numerals, first, mark)
    if quantity and mark != ".":
        others = (other for each in ".," if (other := _read(numerals, first, each)) != quantity)
        return replace(quantity, other_reading=next(others, None))
    return quantity


def whole_quantity(text: str) -> Quantity | None:
    """The quantity, if it is the entire text. Pass the text through `plain_numerals` first."""
    numerals = list(NUMERAL.finditer(text))
    quantity = quantity_at(numerals, 0, text) if numerals else None
    return quantity if quantity and quantity.text == text and not (quantity.bound or quantity.rest) else None


def _read(numerals: list[re.Match[str]], first: int, mark: str | None) -> Quantity | None:
    head = numerals[first]
    sentence, amount = head.string, amount_of(head, mark)
    if amount is None:
        return None
    value, place = value_of(head, mark), last_place(head, mark)
    meanings, end = _unit_of(head)
    unit = sentence[head.end() : end].strip() or head["currency"] or head["currency_after"]
    size, sign = Fraction(1), -1 if value.startswith("-") else 1
    if half := _HALF.match(sentence, end):
        amount, place = amount + Fraction(sign, 2), Fraction(0)
        value, (later, end) = in_decimals(amount), units.unit_at(sentence, half.end())
        meanings, unit = meanings or later, unit or sentence[half.end() : end].strip()
    for larger, smaller in zip(numerals[first:], numerals[first + 1 :], strict=False):
        if not (part := _part(larger, smaller)):
            break
        size /= part[2]
        amount += sign * size * (amount_of(smaller) or 0)
        value, place, end = in_decimals(amount), size * last_place(smaller), _unit_of(smaller)[1]
        meanings = (part[0],) if larger is head else meanings
    noun = None if meanings else _NOUN.match(sentence, end)
    per, rate_end = units.rate_at(sentence, noun.end() if noun else end)
    if per:
        unit = f"{unit or ''}{sentence[end:rate_end]}".strip()
        meanings, end = tuple(f"{top}/{bottom}" for top in meanings or ["1"] for bottom in per), rate_end
    plural = None if meanings else _PLURAL.match(sentence, end)
    rest, end = _rest(sentence, end, has_unit=bool(meanings))
    bound = _words().bound.search(sentence, max(0, head.start() - 20), head.start())
    bound = None if bound and _NO_BOUND.search(sentence, max(0, head.start() - 40), head.start()) else bound
    start = bound.start() if bound else head.start()
    direction, text = _directed(sentence, start, end)
    if direction in ("am", "pm") and (zone := _SUFFIX.match(sentence, start + len(text))):
        rest, text = zone[0].strip(), text + zone[0]
    return Quantity(
        value,
        unit or None,
        text,
        amount=amount,
        last_place=place,
        meanings=meanings,
        direction=direction,
        bound=bound.lastgroup if bound else None,
        rest=rest,
        counted=plural[1].casefold() if plural else None,
        approximate=bool(_words().about.search(sentence, max(0, head.start() - 20), head.start())),
    )


def _rest(sentence: str, start: int, *, has_unit: bool) -> tuple[str, int]:
    """The quantity's trailing part at `start` (see `Quantity.rest`), normalized for comparing, and its end."""
    if second := _SECOND_NUMBER.match(sentence, start):
        meanings, end = units.unit_at(sentence, second.end())
        # In "5 to 3 friends" and "120 km in 2 hours", the second number is a separate quantity.
        is_another = (not meanings and _GOES_ON.match(sentence, end)) or (
            " in " in second[0] and (meanings or has_unit)
        )
        if not is_another:
            return " ".join([*re.findall(r"\d[\d.,]*", second[0]), *meanings[:1]]), end
    suffix = _SUFFIX.match(sentence, start)
    return (suffix[0].strip(), suffix.end()) if suffix else ("", start)


def _unit_of(numeral: re.Match[str]) -> tuple[Meanings, int]:
    meanings, end = units.unit_at(numeral.string, numeral.end())
    if sign := units.named(numeral["currency"] or numeral["currency_after"] or ""):
        narrowed = tuple(unit for unit in meanings if unit in sign)  # "$5 CAD"
        return (narrowed, end) if narrowed else (sign, numeral.end())
    if meanings == ("meter",) and re.search(r"\dh ?\Z", numeral.string[: numeral.start()]):  # "2h 15m"
        return ("minute",), end
    return meanings, end


def _part(larger: re.Match[str], smaller: re.Match[str]) -> tuple[str, str, int] | None:
    """The two units and their ratio, if the numerals form one quantity, as in "2 hours and 15 minutes"."""
    if smaller.start() - larger.end() > 20 or not larger["digits"].isdigit() or smaller["sign"]:
        return None
    meanings, end = _unit_of(larger)
    gap = larger.string[end : smaller.start()].strip(", ")
    if end > smaller.start() or (gap and not units.pattern("and").fullmatch(gap)):
        return None
    part = units.parts_in(meanings, _unit_of(smaller)[0])
    return part if part and (amount_of(smaller) or 0) < part[2] else None


def _directed(sentence: str, start: int, end: int) -> tuple[str | None, str]:
    """The direction of the quantity between `start` and `end`, and its text with the words that give it."""
    words = _words()
    gap = _BEFORE_DIRECTION.match(sentence, end)
    for position in (end + sentence.startswith(" ", end), gap.end() if gap else end):
        directions, direction_end = words.directions.at(sentence, position)
        if directions:
            return directions[0], sentence[start:direction_end]
    near = max(0, start - 70)
    has_change = words.change.search(sentence[near:start].casefold())
    if has_change and (before := words.change_before.search(sentence, near, start)):
        subject = before["verb"] or before["colon"]
        text = f"{sentence[start:end]} {before['change'].lower()}" if subject else sentence[before.start() : end]
        return words.directions.get(before["change"].lower())[0], text
    return None, sentence[start:end]


def same_quantity(first: Quantity, second: Quantity) -> bool:
    """Whether two quantities agree in value, unit and direction, to the precision that each states.

    A detail that only one of them gives is assumed for the other, unless it is a second number.
    """
    for one, another in ((first.direction, second.direction), (first.bound, second.bound), (first.rest, second.rest)):
        if one != another and ((one and another) or (one or another or "")[:1].isdigit()):
            return False
    if {first.direction, second.direction} & set(table("directions")["negative"]):
        first, second = (replace(quantity, amount=abs(quantity.amount)) for quantity in (first, second))
    if not (first.meanings and second.meanings):
        bare, other = (second, first) if first.meanings else (first, second)
        hundredths = other.meanings == ("percent",) and _close(bare, _scaled(other, Fraction(1, 100)))
        return hundredths or _close(bare, other)
    ours, theirs = first.meanings, second.meanings
    if ("/" in ours[0]) != ("/" in theirs[0]):
        tops = [{unit.partition("/")[0] for unit in meanings} for meanings in (ours, theirs)]
        if tops[0] & tops[1]:
            return _close(first, second)
    if set(ours) & set(theirs):
        return _close(first, second)
    return any(_close(converted, second) for target in theirs for converted in in_unit(first, target))


def is_implied(quantity: Quantity, question: str) -> bool:
    """Whether the question already implies the quantity's unit and direction, so that the bare number is enough."""
    if quantity.direction:
        at, opposite = _words().directions.at, {"up": "down", "down": "up"}.get(quantity.direction)
        named = {name for word in units.STARTS.finditer(question) for name in at(question, word.start())[0]}
        if quantity.direction not in named or opposite in named:
            return False
    if not quantity.meanings:
        return True
    used = units.named_in(question) | {"1"}
    return any(set(unit.split("/")) <= used for unit in quantity.meanings)


def in_unit(quantity: Quantity, target: str) -> Iterator[Quantity]:
    """The quantity in another unit, once for each meaning of its own unit that converts."""
    for source in quantity.meanings:
        amount = units.convert(quantity.amount, source, target)
        next_up = units.convert(quantity.amount + quantity.last_place, source, target)
        if amount is not None and next_up is not None:
            yield replace(quantity, amount=amount, last_place=next_up - amount, meanings=(target,))


def _scaled(quantity: Quantity, factor: Fraction) -> Quantity:
    return replace(quantity, amount=quantity.amount * factor, last_place=quantity.last_place * factor)


def _close(first: Quantity, second: Quantity) -> bool:
    """Whether the amounts are equal, or the less precise one is a reasonable rounding of the other."""
    fine, coarse = sorted((first, second), key=lambda quantity: quantity.last_place)
    error = abs(fine.amount - coarse.amount)
    # The last digits of 0.30000000000000004 are the noise of binary floats.
    if error == 0 or (0 < fine.last_place < FLOAT_TOLERANCE and error < abs(fine.amount) * FLOAT_TOLERANCE):
        return True
    if error > coarse.last_place / 2 or abs(coarse.amount) < 10 * coarse.last_place:  # one digit says too little
        return False
    if re.search(r"\d[.,](?!\d{3}\b)\d|[.]\d", coarse.text) or "." in coarse.value:
        return True
    # A whole number of things or of dollars is exact. A whole number of kilometres may be rounded, a little.
    measured = any(not units.is_money(unit) for unit in coarse.meanings or fine.meanings)
    return (measured or coarse.approximate) and error <= abs(coarse.amount) / 100
