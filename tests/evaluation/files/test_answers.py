from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from think2 import answers
from think2.errors import UsageError
from think2.evaluation.files.numbers import parse_number


def column(*cells, **more):
    return [{"question": f"Question {number}", "answer": cell, **more} for number, cell in enumerate(cells)]


@pytest.mark.parametrize(
    ("cells", "kinds"),
    [
        ([0, "1,250", "$5", "3/4", "12%", "18 apples", "5km", "Two steps.\n#### 7"], "number"),
        (["Paris", "n/a", "None", True], "text"),
        (["Rome"] * 9 + ["1969"], "text"),
        ([True, False], "text"),
        (["\\frac{1}{2}", "3", "x^2", "(1, 2)", "1,2", "So it is $\\boxed{2\\pi}$."], "math"),
        (["[1, 2]", "'a'", "3", "None", "TRUE", "['a']"], "literal"),
        ([4, "Paris", "\\sqrt{2}", "{1: 2}", False], "number text math literal text"),
        ([1, 2, 3, 4, False], "number number number number text"),
    ],
)
def test_the_kind_comes_from_the_whole_column(read, cells, kinds):
    items = read(column(*cells))
    assert [item.query.kind for item in items] == (kinds.split() if " " in kinds else [kinds] * len(cells))
    for item in items:
        assert answers.grade_value(item.gold[0], item.gold, item.query.kind) == "correct"


@pytest.mark.parametrize("stray", ["n/a", "None", "?", "about 18", "1O", "inf", float("inf"), "#DIV/0!", "(12)"])
def test_a_stray_among_numbers_is_reported(read, stray):
    with pytest.raises(UsageError, match=r"1 bad row:\n.*row 5: the answer"):
        read(column(1, 2, 3, 4, stray))


def test_a_stated_kind_wins(read):
    assert {item.query.kind for item in read(column(1, "n/a", kind="number"), kind="text")} == {"text"}
    assert read(column("007", kind=" Text"))[0].gold == ("007",)
    with pytest.raises(UsageError, match="row 1: The gold answer 'Paris' is not a number"):
        read(column("Paris"), kind="number")
    with pytest.raises(UsageError, match=r"row 1: .*essay"):
        read(column("Paris", kind="essay"))


@pytest.mark.parametrize(
    ("cell", "kind", "gold"),
    [
        (0, None, ("0",)),
        (False, None, ("false",)),
        (18.0, None, ("18",)),
        (1e-7, None, ("0.0000001",)),
        ("1.8E+01", None, ("18",)),
        ("１８", None, ("18",)),
        ("−1 234.50 €", None, ("-1234.5",)),
        ("12-", None, ("-12",)),
        ("She has 1,000 + 80.\n#### 1,080", None, ("1080",)),
        ([80, 81], None, ("80", "81")),
        ("[80, 81]", "number", ("80", "81")),
        ('["NYC", "New York"]', None, ("NYC", "New York")),
        ({"text": ["Ada"], "answer_start": [3]}, None, ("Ada",)),
        ([1, 2], "literal", ("[1, 2]",)),
        (2.0, "literal", ("2.0",)),
        (float("nan"), None, ()),
        (" ", None, ()),
        ([], None, ()),
    ],
)
def test_gold(read, cell, kind, gold):
    assert read(column(cell), kind=kind)[0].gold == gold


@pytest.mark.parametrize(
    ("delimiter", "cells", "decimal", "golds"),
    [
        (";", ["1,234"], None, None),
        (";", ["1.234"], None, None),
        (";", ["1.234", "2,5"], None, None),
        (",", ["1,5", "2.5"], None, None),
        (";", ["2.5"], ",", "error"),
        (";", ["1,234", "2,5"], None, ["1.234", "2.5"]),
        (";", ["1.234", "1.000,5"], None, ["1234", "1000.5"]),
        (";", ["0,125", "1.000.000"], None, ["0.125", "1000000"]),
        (";", ["1,234", "1.234"], ",", ["1.234", "1234"]),
        (";", ["1,234", "1.234"], ".", ["1234", "1.234"]),
        (",", ["1,234", "1.234", "1,00,000"], None, ["1234", "1.234", "100000"]),
        ("\t", ["2,5", "3"], None, ["2.5", "3"]),
    ],
)
def test_decimal_marks(read, delimiter, cells, decimal, golds):
    text = f"question{delimiter}answer\n" + "".join(f'q{delimiter}"{cell}"\n' for cell in cells)
    if isinstance(golds, list):
        assert [item.gold[0] for item in read(text, decimal=decimal)] == golds
    else:
        with pytest.raises(UsageError, match=r"line 2: .*--decimal"):
            read(text, decimal=decimal)


@given(st.decimals(-(10**12), 10**12, places=3), st.sampled_from([".,", ",.", ", ", ".'", ",\u202f"]))
def test_a_number_survives_any_locale(value, marks):
    written = f"{value:,f}".translate(str.maketrans(".,", marks))
    assert Decimal(parse_number(written)[marks[0]]) == value


@pytest.mark.parametrize("unit", ["1", "1,", "(", "a+", "\\boxed{", " #", "B) ", "\n", "['", "$"])
def test_a_long_run_of_repeated_text_is_not_a_number(read, unit):
    text = f"x{unit * (200_000 // len(unit))}x"
    [item] = read([{"question": text, "answer": text[1:]}])
    assert item.query.kind == "text"


@pytest.mark.parametrize(
    "columns",
    [
        {"options": ["red", "green", "blue"]},
        {"choices": '["red", "green", "blue"]'},
        {"options": "['red', 'green', 'blue']"},
        {"options": {"b": "green", "a": "red", "c": "blue"}},
        {"options": {"1": "red", "2": "green", "3": "blue"}},
        {"options": ["A. red", "B. green", "C. blue"]},
        {"options": "red | green | blue"},
        {"options": "A) red B) green C) blue"},
        {"A": "red", "B": "green", "C": "blue", "D": ""},
        {"Option 1": "red", "Option 2": "green", "Option 3": "blue"},
        {"option_a": "red", "option_b": "green", "option_c": "blue"},
        {"question": "Grass is?\n(A) red\n(B) green\n(C) blue"},
        {"question": {"stem": "Grass is?", "choices": [{"text": text} for text in ("red", "green", "blue")]}},
    ],
)
@pytest.mark.parametrize("answer", ["B", "(b)", "Green", "B. green"])
def test_options(read, columns, answer):
    [item] = read([{"question": "Grass is?", "answer": answer} | columns])
    assert (item.query.kind, item.query.question) == ("choice", "Grass is?")
    assert (item.query.options, item.gold) == (("red", "green", "blue"), ("B",))


def test_text_after_inline_options_is_kept(read):
    [item] = read([{"question": "Pick.\nA) x\nB) y\nMind the units.", "answer": "A"}])
    assert item.query.question == "Pick.\n\nMind the units."


@pytest.mark.parametrize(
    ("options", "cells", "expected"),
    [
        ("xyz", [0, 1, 2], "ABC"),
        ("xyz", [1, 2, 3.0], "ABC"),
        ("xyz", ["A", "y", 0, 2], "ABAC"),
        ("321", [1, 2], "CB"),
        ("321", [0, 1], "AB"),
        ("BAO", ["A", "O"], "BC"),
        ("BAO", ["A", "C"], "AC"),
        ("xyz", [1, 2], "starts at 0 or 1"),
        ("xyz", [0, 3], "counts in two ways"),
        ("xyz", ["D"], "none of the options"),
        (["x", "", "z"], ["A"], "option 2 .* is empty"),
        ("x", ["A"], "2 to 26"),
    ],
)
def test_the_column_settles_what_an_answer_points_at(read, options, cells, expected):
    rows = column(*cells, options=list(options))
    if expected.isupper():
        assert "".join(item.gold[0] for item in read(rows)) == expected
    else:
        with pytest.raises(UsageError, match=expected):
            read(rows)


@pytest.mark.parametrize(
    ("answer", "hidden"),
    [
        (None, ""),
        ("assert f(2) == 4", "\nassert f(2) == 4"),
        ("def f(x):\n    return 2 * x", ""),
        ("def f(x):\n    assert x\n    return 2 * x", ""),
        ("def f(x):\n    return 2 * x\nassert f(2) == 4", "\nassert f(2) == 4"),
    ],
)
def test_further_asserts_stay_hidden_and_a_solution_never_grades_itself(read, answer, hidden):
    [item] = read(column(answer, tests=["assert f(1) == 2"], test_imports=["import math"]))
    assert (item.query.kind, item.query.tests) == ("code", "import math\nassert f(1) == 2")
    assert item.gold == (item.query.tests + hidden,)


def test_asserts_alone_are_hidden_tests(read):
    [item] = read(column("assert f(1) == 2"))
    assert (item.query.kind, item.query.tests, item.gold) == ("code", None, ("assert f(1) == 2",))
    with pytest.raises(UsageError, match="not valid Python"):
        read(column(None, tests="assert f(1"))


def test_tests_that_would_pass_anything_are_refused(read):
    assert read(column(None, tests="def test_f():\n    assert f(1) == 2"))[0].gold
    with pytest.raises(UsageError, match="never run"):
        read(column(None, tests="def check(candidate):\n    assert candidate(1) == 2"))
