"""Whether an amount follows by arithmetic from those in a text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, combinations

from think2.answers.structured.entries import Entry
from think2.answers.structured.fields import MONEY_WORDS
from think2.answers.structured.labels import Label
from think2.text.words import stem

_LATEST = 40
"""How many amounts are combined. With more, nearly any amount would follow from some of them."""
_LARGEST_COUNT = 100
_MONEY_LABELS = MONEY_WORDS | set(map(stem, MONEY_WORDS))


def derived_cents(entries: Sequence[Entry]) -> set[int]:
    """Each sum, difference, multiple and percentage of the amounts, in hundredths."""
    return {round(100 * result) for result in _results(entries)}


def _results(entries: Sequence[Entry]) -> Iterator[float]:
    numbers = [(entry, float(size)) for entry in entries for size in entry.values[:1] if isinstance(size, Fraction)]
    plain = [(entry, size) for entry, size in numbers if not entry.percent]
    money = [(entry, size) for entry, size in plain if entry.money or entry.label & _MONEY_LABELS]
    counted = {entry for entry, _ in money}
    latest = (money or plain)[-_LATEST:]
    amounts = {size for _, size in latest}
    counts = [size for entry, size in plain if entry not in counted and size.is_integer() and size <= _LARGEST_COUNT]
    rates = [size / 100 for entry, size in numbers if entry.percent][-5:]

    runs: dict[Label | None, list[float]] = defaultdict(list)
    for entry, size in latest:
        runs[entry.label].append(size)
        runs[None].append(size)
    sums = {total for run in runs.values() for start in range(len(run)) for total in accumulate(run[start:])}
    yield from sums
    for a, b in combinations(amounts, 2):
        yield from (a + b, abs(a - b))
    for amount in amounts:
        for count in {2, *counts[-8:]} - {0}:
            yield from (amount * count, amount / count)
    for amount in amounts | {sum(run) for run in runs.values()}:
        for rate in rates:
            yield from (amount * rate, amount * (1 + rate), amount * (1 - rate))
