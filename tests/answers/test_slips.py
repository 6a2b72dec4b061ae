import dataclasses
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from think2.checks.arithmetic import Slip, find_slips
from think2.errors import UsageError

# Each is true with the first value in place of @, and a slip with the second.
STEPS = [
    ("So she has 16 - 3 - 4 = @ eggs left.", "9", "10"),
    ("2 + 3 * 4 = @", "14", "20"),
    ("Total cost = Tickets * Price\nTotal cost = 437 * $68\nTotal cost = $@\n\nNext.", "29,716", "29,876"),
    ("- Cost of 437 tickets = 437 * 68 - 50\r\n- Cost of 437 tickets = @ - 50", "29716", "30976"),
    ("7 - -1 + -4 = @", "4", "2"),
    ("−3 × −4 = @", "12", "−12"),
    ("We get -3 + 8 = @", "5", "11"),
    ("12 x 12 = @", "144", "124"),
    ("12x12=@", "144", "124"),
    ("84 ÷ 7 = @", "12", "13"),
    ("2(3 + 4) = @", "14", "10"),
    ("2^10 = @", "1024", "1000"),
    ("2**3 = @", "8", "6"),
    ("3² + 4² = @", "25", "14"),
    ("5! = @", "120", "100"),
    ("2 * 3 = @!", "6", "7"),
    ("0.1 + 0.2 = @", "0.3", "0.4"),
    ("0.1 + 0.2 = @", "0.30000000000000004", "0.31"),
    ("1,200 + 3,400 = @.", "4,600", "4,700"),
    ("123456789 * 987654321 = @", "121932631112635269", "121932631112635268"),
    ("6 times 7 equals @.", "42", "43"),
    ("so 6 times 7 is @.", "42", "43"),
    ("100 divided by 4 = @", "25", "20"),
    ("**Total:** 3 * 4 = **@**", "12", "13"),
    ("- 3 + 4 = @", "7", "8"),
    ("1. 3 + 4 = @", "7", "8"),
    ("Step 2: 3 + 4 = @ (the total)", "7", "8"),
    ("He has some (3 + 4 = @) left", "7", "8"),
    ("x = 3 + 4 = @", "7", "8"),
    ("If he buys three, he pays 3 * 4 = @ dollars.", "12", "13"),
    ("Total = 3 * 4\n      = @", "12", "13"),
    ("3 * 4 = @, 5 * 6 = 30", "12", "13"),
    ('```json\n{"reasoning": "First:\\n3 * 4 = @.\\nDone"}\n```', "12", "13"),
    # Money and units
    ("$4.20 + $9.45 + $1.35 = $@", "15.00", "14.99"),
    ("It costs $5 * 3 = $@ and he has $20.", "15", "16"),
    ("€5 * 3 = @ €", "15", "16"),
    ("$15/hour * 8 hours = $@", "120", "130"),
    ("3 boxes x 4 pens per box = @ pens", "12", "13"),
    ("3 apples + 4 oranges = @ fruits", "7", "8"),
    ("4 (red) + 20 (blue) = @", "24", "25"),
    ("5 m * 3 m = @ m²", "15", "16"),
    ("3 * 20 minutes = @ hours", "1", "2"),
    ("4 * 50 = $@", "2", "3"),
    ("2 * 3 million = @", "6,000,000", "7,000,000"),
    ("2 * 3 = @ million", "6", "7"),
    # LaTeX
    (r"$3 \times 4 = @$", "12", "13"),
    (r"\( \frac{3}{4} \cdot 20 = \boxed{@} \)", "15", "16"),
    (r"\[ \text{Cost} = 3 \text{ kg} \times \$1{,}200 = \$@ \]", r"3,\!600", r"3,\!500"),
    (r"$$\left(\frac12 + \dfrac{1}{3}\right) = \frac{@}{6}$$", "5", "2"),
    (r"\sqrt{16} + \binom{5}{2} = @", "14", "15"),
    (r"\sqrt{2} \times 10 = @", "14.14", "14.41"),
    ("\\begin{align*}\nS &= 2^{3} + 1 \\\\\n&= @\n\\end{align*}", "9", "7"),
    (r"2 \times 10^{3} \times 4 = @ \times 10^3", "8", "6"),
    # Rounding, percentages, fractions
    ("10 / 3 = @", "3.33", "3.43"),
    ("10 / 3 = @ buses", "4", "5"),
    ("2 / 3 = @", "0.66", "0.68"),
    ("0.33 * 90 = @", "30", "33"),
    ("98 * 52 ≈ @", "5000", "500"),
    ("17 ÷ 5 = @ remainder 2", "3", "5"),
    ("20% of 50 = @", "10", "11"),
    ("20 / 50 = @%", "40", "45"),
    ("20 / 50 * 100 = @%", "40", "45"),
    ("$50 + 10% = $@", "55", "65"),
    ("1 1/2 + 2½ = @", "4", "5"),
    (r"2\frac{1}{2} \times 4 = @", "10", "12"),
    ("6 / 1/2 = @", "12", "9"),
    ("1/2 + 1/3 = @", "5/6", "2/5"),
    # Chains and calculator notes
    ("2 * (3 + 4) = 2 * 7 = @", "14", "15"),
    ("(1 + 2) * (3 + 4) = 3 * @", "7", "8"),
    ("2 + 3 = 5 * 4 = @", "20", "21"),
    ("She has 2*3=<<2*3=@>>@ pens", "6", "7"),
    ("She has 2*3=<<2*3=6>>@ pens", "6", "7"),
    ("She pays $<<2*3=@>>@", "6", "7"),
]
NO_SLIPS = [
    "",
    "2x + 3 = 11",
    "x + 3 - 1 = 5",
    "2 x + 3 = 11",
    "3 + 4 = 2 + x",
    "3 + 5 = 2x",
    "3 + 5 = 2 y",
    "price + 3 - 1 = 8",
    "2 * width + 2 * 3 = 16",
    "f(3) + 1 = 10",
    "f(1, 2 + 3) = 10",
    "a_1 + 2 = 5",
    r"\log_2 8 + 1 = 4",
    "log 10 + 1 = 2",
    r"\sin 30^\circ + 1 = 1.5",
    r"\lfloor 7/2 \rfloor + 1 = 4",
    r"\sqrt[3]{8} + 1 = 3",
    r"2 + 4 = 2\pi - 0.28",
    "|3 - 5| = 2",
    "1 + 2 + ... + 9 + 10 = 55",
    "half of 10 + 2 = 7",
    "twice 3 + 4 = 10",
    "3 boxes of 4 + 2 = 14",
    "2 and 1/2 * 4 = 10",
    "1 - 1/6 = 5/6 of 12",
    "the square of 2 + 3 is 25",
    "Day 1 - 2 * 3 = 6",
    "Week 2 = 30",
    "Cost of 1 pen = Cost of 2 pens ÷ 2 = $6 ÷ 2",
    "8 * 45 = 360 divided by 5",
    r"\(27\) stickers trade for \(\frac{27}{3} = 9\) buttons",
    "3/4 = 15 pupils",
    "25% = 5 apples",
    "2 cars + 3 bikes = 14 wheels",
    "2 adults + 3 children = $50",
    "4 quarters + 2 dimes = 120 cents",
    "1 hour + 30 minutes = 90 minutes",
    "130 / 60 = 2 hours and 10 minutes",
    "60 mph * 30 minutes = 30 miles",
    "2 dozen + 3 = 27",
    "4.26 × 10^7 Hz = 42.6 MHz",
    r"\frac{3 \mathrm{dm}^{3}}{0.5 \mathrm{dm}^{3}} = 6",
    "9:45 + 30 = 10:15",
    "11 am + 3 hours = 2 pm",
    "11 + 3 = 2 o'clock",
    "12/31/2020 + 1 = 2021",
    "2,5 * 2 = 5",
    "1 000 + 2 000 = 3 000",
    "14, 400 / 80 = 180",
    "3 * 14 * 130 = 3 * 14 = 42, 42 * 130 = 5460",
    "39 * 240 = 39 * 200 = 7800, 39 * 40 = 1560",
    "7 * 8 = 1 (mod 5)",
    r"7 \cdot 8 = 1 \pmod{5}",
    "Work modulo 7." + " Some more words." * 20 + " Then 3 * 5 = 1.",
    "In binary, 1 + 1 = 10.",
    "```python\nprint('2 + 2 = 5')\n```",
    "~~~\n5 ^ 3 = 6",
    "Note that `5 ^ 3 = 6` here",
    "2 + 2 == 5",
    "2 + 2 != 5",
    "2 + 2 <= 5",
    "That gives 3 + 4 = 8, which is false.",
    "Then 3 + 4 = 8. This is a contradiction.",
    "It is not true that 2 + 2 = 5.",
    "Is 2 + 2 = 5? No.",
    "We check if\n$$2 + 2 = 5$$",
    "12 * 12 = 124. Wait, that is 144.",
    "3 + 4 = 8 ✗",
    "1 / 0 = 5",
]


@pytest.mark.parametrize(("step", "right", "wrong"), STEPS)
def test_a_step_is_flagged_only_when_false(step, right, wrong):
    assert find_slips(step.replace("@", right)) == []
    assert len(find_slips(step.replace("@", wrong))) == 1


@pytest.mark.parametrize("text", NO_SLIPS)
def test_no_false_alarm(text):
    assert find_slips(text) == []


def test_slips_come_in_order_with_their_places():
    text = "Eggs.\r\nShe has 16 - 3 - 4 = 10 eggs.\n\nThey fetch 10 * $2 = $22."
    first, second = find_slips(text)
    assert first == Slip("16 - 3 - 4", "10", "9", 15, 30, 2)
    assert (text[second.start : second.end], second.line) == ("10 * $2 = $22", 4)
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.line = 1


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("16 - 3 - 4 = 10", "16 - 3 - 4 is 9, not 10"),
        (r"$3 \times 4 \text{ cm} = \boxed{13}$", r"3 \times 4 \text{ cm} is 12, not 13"),
        ("1/2 + 1/3 = 2/5", "1/2 + 1/3 is 5/6, not 2/5"),
        ("10 / 3 = 3.5", "10 / 3 is about 3.3333, not 3.5"),
        ("20 / 50 = 45%", "20 / 50 is 40%, not 45%"),
        ("20 / 50 * 100 = 45%", "20 / 50 * 100 is 40%, not 45%"),
        ("2 * 3 million = 7 million", "2 * 3 million is 6000000, not 7 million"),
        ("1 + 2 * 3 = 3 * 3 = 9", "1 + 2 * 3 is 7, not 3 * 3"),
    ],
)
def test_sentence(text, sentence):
    assert list(map(str, find_slips(text))) == [sentence]


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9^9 = 1",
        "999999! = 1",
        "9" * 10_000 + " + 1 = 2",
        "1e999 * 1e999 = 1",
        "(" * 150 + "1 + 1" + ")" * 150 + " = 3",
        "-" * 300 + "1 + 1 = 3",
        "1 + " * 10_000 + "1 = 3",
        r"\frac{" * 10_000 + "1 = 3",
    ],
    ids=range(8),
)
def test_steps_past_the_bounds_are_not_judged(text):
    assert find_slips(text + "\n\nAnd 2 + 2 = 5")[0].expression == "2 + 2"


def test_only_text_is_accepted():
    with pytest.raises(UsageError, match="takes a string"):
        find_slips(None)


def combine(parts):
    (left, a), operator, (right, b) = parts
    return f"({left} {operator} {right})", {"+": a + b, "-": a - b, "*": a * b}[operator]


NUMBERS = st.integers(-999, 999).map(lambda n: (str(n), Fraction(n)))
TERMS = st.recursive(NUMBERS, lambda term: st.tuples(term, st.sampled_from("+-*"), term).map(combine), max_leaves=8)
PIECES = [*"0123456789+-*/^=()[]{}$%!.,x½²√≈ \n", "10", r"\frac", r"\text{", r"\binom", "<<", ">>", " of ", " is "]


@given(st.tuples(TERMS, st.sampled_from("+-*"), TERMS).map(combine), st.integers(-50, 50))
def test_whole_number_arithmetic_is_judged_exactly(expression, error):
    text, value = expression
    slips = find_slips(f"Then A = {text} = {value + error}.")
    assert [slip.actual for slip in slips] == ([str(value)] if error else [])


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join))
def test_any_text_gives_slips_in_place_and_in_order(noise):
    text = f"1 + 1 = 3\n\nNext {noise} 2 * 2 = 5 {noise}"
    slips = find_slips(text)
    assert slips == sorted(slips, key=lambda slip: slip.start)
    for slip in slips:
        assert 0 <= slip.start < slip.end <= len(text)
        assert slip.line == text.count("\n", 0, slip.start) + 1


@pytest.mark.parametrize(
    "text",
    [
        "x = 1 + 2\nx = 5",
        "total = 1 + 2\ntotal = 0",
        "Total cost = 10\nTotal cost = 10 + 5",
        "Total cost = 3 * 4 = 12\nTotal cost = 20",
        "Total cost = 3 * 4\nTotal weight = 20",
        "Total cost = 3 * 4\nTotal cost = Total cost + 5",
    ],
)
def test_a_name_given_a_new_value_is_no_chain(text):
    assert find_slips(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "5 × $12–$15 = $60–$75.",
        "2 × 3-4 = 6-8 chairs",
        "10–15 min × 2 = 20 min – 30 min",
        "10 to 15 × 2 = 20 to 30",
        "10 bis 15 × 2 = 20 bis 30 Minuten",
        "| 3 × 2 = 7 | False |",
        "| x | |2 - 5| + 1 = 4 |",
    ],
)
def test_ranges_and_absolute_values_are_left_alone(text):
    assert find_slips(text) == []


@pytest.mark.parametrize("text", ["| Pens | 3 × $1.50 = $5.50 |", "| 3 × 2 = 7 | x |", "3 × 4 = 13 to 15 people"])
def test_a_false_step_is_found_in_a_table_and_before_a_word(text):
    assert len(find_slips(text)) == 1
