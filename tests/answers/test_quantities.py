import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from think2 import extract
from think2.answers.quantities import read_quantity, same_quantity
from think2.text import units
from think2.text.tables import table

READINGS = [
    ("2 hours 15 minutes", "2.25", "hours", "2 hours 15 minutes"),
    ("The trip takes 2 hours and 15 minutes.", "2.25", "hours", "2 hours and 15 minutes"),
    ("Final answer: 2h 15m", "2.25", "h", "2h 15m"),
    ("He is 5 ft 9 in", "5.75", "ft", "5 ft 9 in"),
    ("It is a 4% decrease.", "4", "%", "4% decrease"),
    ("Sales fell by 4%.", "4", "%", "fell by 4%"),
    ("The decrease is 4%.", "4", "%", "4% decrease"),
    ("17.5% of $2,340 is **$419.50**", "419.5", "$", "$419.50"),
    ("3.2 GB", "3.2", "GB", "3.2 GB"),
    ("The answer is 37 pens.", "37", None, "37"),
    ("There are 5 in total.", "5", None, "5"),
    ("The answer is 5 t-shirts.", "5", None, "5"),
    ("The answer is $5$.", "5", None, "5"),
    (r"So it needs $\boxed{3.2}$ GB.", "3.2", "GB", "3.2 GB"),
    (r"\boxed{\$18}", "18", "$", "$18"),
    (r"\boxed{9.8 \text{ m/s}^2}", "9.8", "m/s^2", "9.8 m/s^2"),
    ("She earns $15 per hour.", "15", "$ per hour", "$15 per hour"),
    ("The area is 12 square feet.", "12", "square feet", "12 square feet"),
    ("It ends 5 km north.", "5", "km", "5 km north"),
    ("Das sind etwa 42,165 km.", "42.165", "km", "42,165 km"),
    ("Die Fahrt dauert 2 Stunden und 15 Minuten.", "2.25", "Stunden", "2 Stunden und 15 Minuten"),
    ("Antwort: 1.234,56 €", "1234.56", "€", "1.234,56 €"),
    ("Es una disminución del 4 %.", "4", "%", "disminución del 4 %"),
    ("答案是2小时15分钟。", "2.25", "小时", "2小时15分钟"),
    ("1億2000万円", "120000000", "円", "1億2000万円"),
]
SAME = [
    ("3.2 GB", "3,200 MB"),
    ("42.16 km", "42.2 km"),
    ("42.16 km", "42.165 km"),
    ("42.2 km", "42.165 km"),
    ("42.2 km", "26.2 miles"),
    ("2 hours 15 minutes", "135 minutes"),
    ("2 Stunden 15 Minuten", "2.25 hours"),
    ("18", "$18"),
    ("18", "18 eggs"),
    ("$18", "18 dollars"),
    ("$15", "$15 per hour"),
    ("50 cents", "$0.50"),
    ("£5", "5 pounds"),
    ("20°C", "68°F"),
    ("0.25", "25%"),
    ("1/3", "0.333"),
    ("-4%", "a 4% decrease"),
    ("a drop of 4%", "4% lower"),
    ("3,5 kg", "3500 g"),
]
DIFFERENT = [
    ("3.2 MB", "3.2 GB"),
    ("8 Mb", "8 MB"),
    ("4% increase", "4% decrease"),
    ("-4%", "4% increase"),
    ("rose by 4%", "fell by 4%"),
    ("增加了4%", "下降了4%"),
    ("4%", "4 percentage points"),
    ("2 hours 15 minutes", "2 hours 45 minutes"),
    ("2 hours", "2 hours 15 minutes"),
    ("12 hours", "12 hours 15 minutes"),
    ("999", "1000"),
    ("999 people", "1,000 people"),
    ("42.16 km", "42.17 km"),
    ("$18", "$18.40"),
    ("3", "2.5"),
    ("$18", "€18"),
    ("$18", "18 cents"),
    ("$15 per hour", "$15 per day"),
    ("5 pens per day", "5 pens per week"),
    ("5 m", "5 m²"),
    ("5 kg", "5 km"),
    ("20°C", "20°F"),
    ("5 km north", "5 km south"),
    ("4 am", "4 pm"),
    ("44 BC", "44 AD"),
    ("1.6e-19 C", "3.2e-19 C"),
]


@pytest.mark.parametrize(("reply", "value", "unit", "text"), READINGS)
def test_the_whole_quantity_is_read(reply, value, unit, text):
    quantity = read_quantity(reply)
    assert (quantity.value, quantity.unit, quantity.text) == (value, unit, text)
    assert extract(reply, "number") == value


@pytest.mark.parametrize("reply", ["", "Paris", "3 km or 4 km", "The answer is 4:30 pm.", "I cannot tell."])
def test_a_reply_that_commits_to_no_number_has_no_quantity(reply):
    assert read_quantity(reply) is None


def test_a_reply_cut_inside_its_answer_has_no_quantity():
    assert read_quantity("The answer is 2 hours", finish_reason="length") is None


@pytest.mark.parametrize(("first", "second"), SAME + DIFFERENT)
def test_quantities_agree_by_value_unit_direction_and_precision(first, second):
    a, b = read_quantity(first), read_quantity(second)
    assert same_quantity(a, b) == same_quantity(b, a) == ((first, second) in SAME)


def test_pint_knows_every_unit_of_the_table():
    unknown = [unit for unit in table("units")["units"] if units.convert(Fraction(1), unit, f"({unit})") != 1]
    assert unknown == []


def test_pint_is_not_loaded_for_units_that_are_the_same():
    program = (
        "import sys; from think2.answers.quantities import read_quantity as r, same_quantity as s;"
        "assert s(r('2 hours 15 minutes'), r('2.25 hours')) and not s(r('$5'), r('€5')) and 'pint' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


PIECES = [
    *"0125.,-/ $€%°万k",
    " hours ",
    " minutes",
    " and ",
    " per ",
    " km",
    " a half",
    " less",
    "fell by ",
    "^2",
    " ist ",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_quantity_is_the_same_as_itself_and_has_the_value_of_the_number_kind(reply):
    if quantity := read_quantity(reply):
        assert same_quantity(quantity, quantity)
        assert quantity.value == extract(reply, "number")
