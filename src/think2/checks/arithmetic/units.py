"""Units, just well enough to tell when a step may have converted between them."""

from fractions import Fraction

# For each dimension, the names of a unit and its sizes. Some have more than one: a month, a ton.
_TABLE = {
    "time": {
        "second sec": "1/60",
        "minute min": "1",
        "hour hr": "60",
        "day": "1440",
        "week": "10080",
        "month": "40320 43200 43800",
        "year yr": "483840 524160 525600",
        "decade": "5256000",
    },
    "length": {
        "millimeter millimetre mm": "0.001",
        "centimeter centimetre cm": "0.01",
        "meter metre m": "1",
        "kilometer kilometre km": "1000",
        "inch inche": "0.0254",
        "foot feet ft": "0.3048",
        "yard yd": "0.9144",
        "mile": "1609.344",
    },
    "mass": {
        "milligram mg": "0.001",
        "gram g": "1",
        "kilogram kilo kg": "1000",
        "ounce oz": "28.35",
        "pound lb": "453.6",
        "ton tonne": "907200 1000000",
    },
    "volume": {
        "milliliter millilitre ml": "1",
        "liter litre l": "1000",
        "teaspoon tsp": "5",
        "tablespoon tbsp": "15",
        "cup": "240",
        "pint": "480",
        "quart": "960",
        "gallon": "3840",
    },
    "money": {"cent penny pennie pence": "1", "nickel": "5", "dime": "10", "quarter": "25", "dollar euro $": "100"},
    "data": {"kb": "1", "mb": "1000 1024", "gb": "1000000 1048576"},
    "power": {"watt wh": "1", "kilowatt kw kwh": "1000"},
}
_UNITS = {
    name: (dimension, tuple(map(Fraction, sizes.split())))
    for dimension, units in _TABLE.items()
    for names, sizes in units.items()
    for name in names.split()
}
_SPEEDS = {"mph": "mile hour", "kph": "km hour", "kmh": "km hour"}
MULTIPLES = {"pair": 2, "dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
MULTIPLES["trillion"] = 10**12

Unit = tuple[str, tuple[Fraction, ...]]


def unit_of(word: str) -> Unit | None:
    return _UNITS.get(word) or _UNITS.get(word.removesuffix("s"))


def units_in(words: list[str]) -> set[Unit]:
    return {unit for word in words for part in _SPEEDS.get(word, word).split() if (unit := unit_of(part))}


def mixes_units(units: set[Unit]) -> bool:
    """With hours beside minutes, the numbers alone do not say what was meant."""
    return len({dimension for dimension, _ in units}) < len(units)


def conversion_factors(unit: Unit) -> set[Fraction]:
    """What a number in this unit is multiplied by, to give the same amount in any other."""
    dimension, sizes = unit
    if dimension == "money":
        return {sizes[0], sizes[0] / 100}
    others = {size for other, other_sizes in _UNITS.values() if other == dimension for size in other_sizes}
    return {size / other for size in sizes for other in others if size == other or other not in sizes}
