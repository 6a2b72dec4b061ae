"""Plausible readings that make a step true: rounding, percentages, unit conversions and running totals."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, pairwise, product

from think2.text.quantities import FLOAT_TOLERANCE

from .evaluate import Amount, Notation, Unreadable, evaluate, significant_place
from .steps import Step
from .tokens import Kind, Token
from .units import MULTIPLES, conversion_factors, mixes_units, ratios, units_in
from .words import at

APPROXIMATE_TOLERANCE = Fraction(1, 5)
MAX_PARTS = 6


def is_calculation(step: Step) -> bool:
    """False for `Day 2 = 30` and `3/4 = 15 pupils`, which label a number and calculate nothing."""
    left = [token for token in step.left if token.kind not in (Kind.OPEN, Kind.CLOSE, Kind.UNIT) and token.text != "%"]
    while left and left[0].text in ("-", "+"):
        left.pop(0)
    shape = "".join("n" if token.kind is Kind.NUMBER else token.text for token in left)
    if shape in ("n/n", "fracnn", "nn/n", "nfracnn"):
        share, claim = evaluate(step.left), evaluate(step.right)
        counted = step.left[-1].kind is Kind.UNIT and sum(token.kind is Kind.UNIT for token in step.left) == 1
        in_percent = any(token.text == "%" for token in step.right)
        names_a_part = share and claim and abs(share.value) < 1 <= abs(claim.value) and not in_percent
        return not (counted or names_a_part)
    return len(left) > 1


def may_be_true(step: Step, actual: Amount, claimed: Amount) -> bool:
    # Rounding explains most mismatches, and testing for it does not load the unit tables.
    if _agree(actual, claimed, step.right, may_round=True, approximate=step.approximate):
        return True
    if _is_about_ranges(step):
        return True
    left_words, right_words = _unit_words(step.left), _unit_words(step.right)
    left_units, right_units = units_in(left_words), units_in(right_words)
    converts = mixes_units(left_units | right_units)
    if mixes_units(left_units) or mixes_units(right_units) or _adds_unlike_things(step, actual, claimed):
        return True
    if converts and (len(left_units) > 1 or any(token.text in ("+", "-") for token in step.left)):
        return True
    # Rounding is allowed when the step names both units. A conversion that we only guess at must be exact.
    named = {Fraction(1)}.union(*(ratios(*pair) for pair in product(right_units, left_units)))
    factors = {Fraction(1)}
    for unit in right_units - left_units:
        factors |= conversion_factors(unit)
    for unit in left_units - right_units if not right_words else ():
        factors |= {1 / factor for factor in conversion_factors(unit)}
    if right_words and not right_units and not set(right_words) & set(left_words) and _has_power_of_ten(step.left):
        factors |= {Fraction(1000) ** power for power in range(-4, 5)}  # 4 × 10^6 Hz = 4 MHz
    lefts = {amount for side in _left_sides(step) for amount in _values(side)}
    try:
        converted = [(factor, left / Amount(factor)) for left in lefts for factor in factors]
    except Unreadable:
        return True
    return any(
        _agree(left, right, side, may_round=factor in named, approximate=step.approximate)
        for side in _right_sides(step)
        for right in _values(side)
        for factor, left in converted
    )


def _is_about_ranges(step: Step) -> bool:
    """True for `2 × 10–15 = 20–30` and `10 to 15 × 2 = 20 to 30`, where a dash or a word joins a range's ends."""
    right = [token for token in (*step.right, *step.after[:2]) if token.kind is not Kind.POSTFIX]
    joiners = _range_joiners(right[:4] if at(right, 1).kind is Kind.UNIT else right[:3])
    if "-" in joiners:
        return sum(token.kind is Kind.NUMBER for token in step.right) == 2
    return not joiners.isdisjoint(_range_joiners([*step.before, *step.left]))


def _range_joiners(tokens: list[Token]) -> set[str]:
    """The dashes and words that stand between a number, with any unit, and a larger number."""
    numbers = [place for place, token in enumerate(tokens) if token.kind is Kind.NUMBER]
    return {
        joiner.text.rpartition(" ")[2]
        for low, high in pairwise(numbers)
        if 1 < high - low <= 3
        and ((joiner := tokens[high - 1]).text == "-" or joiner.kind in (Kind.WORD, Kind.UNIT))
        and float(tokens[low].text) < float(tokens[high].text)
    }


def _has_power_of_ten(side: list[Token]) -> bool:
    return any((base.text, operator.text) == ("10", "^") for base, operator in pairwise(side))


def _unit_words(side: list[Token]) -> list[str]:
    words = [word.removesuffix("s") for token in side if token.kind is Kind.UNIT for word in token.text.split()]
    return words + ["$"] * any(token.money for token in side)


def _adds_unlike_things(step: Step, actual: Amount, claimed: Amount) -> bool:
    """True for `2 cars + 3 bikes = 14 wheels`. A near miss, such as `= 6 vehicles`, still counts as a mistake."""
    adds = any(token.text in ("+", "-") for token in step.left)
    things = {token.text.removesuffix("s") for token in step.left if token.kind is Kind.UNIT}
    alike = things <= {token.text.partition(" ")[0].removesuffix("s") for token in step.right}
    return adds and not alike and abs(claimed.value - actual.value) * 2 > abs(actual.value)


def _values(side: list[Token]) -> set[Amount]:
    texts = {token.text for token in side}
    readings = [Notation.STRICT]
    if texts & {"/", "frac"}:
        readings.append(Notation.TIGHT_FRACTIONS)
    if "%" in texts:
        readings += [base | loose for base in readings for loose in (Notation.BARE_PERCENT, Notation.PERCENT_OF_TOTAL)]
    if not MULTIPLES.keys().isdisjoint(_unit_words(side)):
        readings += [base | Notation.BARE_MULTIPLES for base in readings]
    if side[-1].text == "!":
        readings += [base | Notation.EXCLAMATION for base in readings]
    return {amount for reading in readings if (amount := evaluate(side, reading))}


def _cuts(side: list[Token]) -> Iterator[int]:
    """The indexes of the operators outside all brackets."""
    depth = 0
    for index, token in enumerate(side):
        depth += (token.kind is Kind.OPEN) - (token.kind is Kind.CLOSE)
        if index and not depth and token.kind is Kind.OPERATOR and token.text != "^":
            yield index


def _left_sides(step: Step) -> Iterator[list[Token]]:
    left, before = step.left, step.before
    yield left
    if step.bulleted:
        yield [Token(Kind.OPERATOR, "-", -1, -1), *left]
    cut = next(_cuts(left), None)
    if cut and left[cut - 1].kind is Kind.UNIT:
        # The dash of `3 boxes - 3 * 4 = 12` is punctuation, and so is the plus of `2 * 4 = 8 legs + 3 * 2 = 6 legs`.
        punctuates = left[cut].text == "-" or at(before, len(before) - 1).kind is Kind.EQUALS
        if punctuates and any(_cuts(left[cut + 1 :])):
            yield left[cut + 1 :]
    # `3 * 14 * 130 = 3 * 14 = 42, ...` begins the work, and does not state its result.
    if at(step.after, 0).kind is Kind.EQUALS and len(step.right) in _cuts(left):
        start = left[: len(step.right)]
        yield start if [token.text for token in start] == [token.text for token in step.right] else left
    # `3 boxes of 4 + 2 = 14` and `2 and 1/2 * 4 = 10`, where words join an earlier number to the first one.
    for index in range(max(len(before) - 4, 0), len(before)):
        if before[index].kind is Kind.NUMBER and all(token.kind is not Kind.EQUALS for token in before[index:]):
            number = before[index : index + 1 + (at(before, index + 1).text == "%")]
            yield [*number, *left]
            yield from ([*number, Token(Kind.OPERATOR, operator, -1, -1), *left] for operator in "+*/")


def _right_sides(step: Step) -> Iterator[list[Token]]:
    right = step.right
    yield right
    # A running total, `2 + 3 = 5 * 4 = 20`, a remark after a dash, or `1 - 1/6 = 5/6 of 12`.
    for cut in islice(_cuts(right), MAX_PARTS):
        if at(step.after, 0).kind is Kind.EQUALS or right[cut - 1].kind is Kind.UNIT or right[cut].worded:
            yield right[:cut]
    if right[-1].kind is Kind.UNIT and right[-1].text.startswith("percentage"):
        yield [*right[:-1], Token(Kind.POSTFIX, "%", -1, -1)]


def _agree(actual: Amount, claimed: Amount, claim: list[Token], *, may_round: bool, approximate: bool) -> bool:
    gap = abs(actual.value - claimed.value)
    slack = actual.error
    numbers = [token for token in claim if token.kind is Kind.NUMBER]
    first = numbers[0].text
    if len(first) > 15 and "." in first:
        slack += abs(claimed.value) * FLOAT_TOLERANCE
    if approximate:
        slack += abs(claimed.value) * APPROXIMATE_TOLERANCE
    if len(numbers) > 1 and not (len(numbers) == 3 and numbers[1].text == "10" and _has_power_of_ten(claim)):
        # Each decimal in an expression may be a rounded form of something on the left.
        inexact = any("." in number.text for number in numbers) and not _terminates(actual.value)
        return gap <= slack + claimed.error + (abs(claimed.value) / 50 if inexact else 0)
    if gap <= slack:
        return True
    # Rounded up or down at its last place: 3.33 buses are 4 buses.
    scale = abs(claimed.value / Fraction(first)) if Fraction(first) else Fraction(1)
    return may_round and gap < significant_place(first) * scale and (scale < 100 or gap * 20 < abs(claimed.value))


def _terminates(value: Fraction) -> bool:
    return 10**4 % value.denominator == 0
