"""Replies that graders commonly misread."""

import json
from pathlib import Path

import pytest

from think2.answers import extract, grade, same_answer
from think2.answers.sandbox.base import Sandbox
from think2.answers.sandbox.limits import Limits

CASES = [json.loads(line) for line in (Path(__file__).parent / "cases.jsonl").read_text("utf-8").splitlines()]


def as_parameter(case):
    marks = [pytest.mark.needs("sandbox")] if case["kind"] == "code" else []
    return pytest.param(case, id=f"{case['kind']}: {case['fault']}", marks=marks)


@pytest.mark.parametrize("case", [as_parameter(case) for case in CASES])
def test_case(case, monkeypatch):
    monkeypatch.setattr(Sandbox, "limits", Limits(cpu_seconds=1))
    assert grade(case["reply"], case["gold"], case["kind"]) in case["outcomes"]


@pytest.mark.parametrize(
    "reply",
    [
        "[THINK]Perhaps the answer is 7.[/THINK]9",
        "<|channel>thought\nPerhaps the answer is 7.<channel|>9",
        "<thinking>Perhaps the answer is 7.</thinking>9",
        "[[ ## reasoning ## ]]\nPerhaps 7.\n\n[[ ## answer ## ]]\n9\n\n[[ ## completed ## ]]",
        "It is <|begin_of_box|>9<|end_of_box|> and not 7.",
    ],
)
def test_the_tags_of_other_models(reply):
    assert extract(reply, "number") == "9"


@pytest.mark.parametrize("kind", ["number", "math", "literal", "text"])
@pytest.mark.parametrize("template", ["{}", "The final answer is {}.", "\\boxed{{{}}}", "So we get {}"])
@pytest.mark.parametrize("length", [150, 601, 2_500, 120_000])
def test_a_long_number_is_read_whole_or_not_at_all(kind, template, length):
    digits = "1" + "0" * (length - 1)
    value = extract(template.format(digits), kind)
    assert value is None or digits in value
    if kind == "number" and length < 2_000:
        assert value == digits


def test_votes_that_differ_by_a_symbol_are_not_the_same():
    assert not same_answer("O(n)", "O(n!)", "text")
    assert same_answer("April 17, 2025", "2025-04-17", "text")
    assert same_answer("The date is April 17, 2025", "2025-04-17", "text")
    assert not same_answer("The date is April 17, 2025", "It is 2025-04-18", "text")


@pytest.mark.parametrize(
    ("kind", "said", "gold"),
    [
        *(("number", said, "5") for said in ("±5", "x < 5", "x \\neq 5", "ln(5)", "the square root of 5", "-(5)")),
        *(("number", said, "5") for said in ("5i", "5‰", "5_8", "5₈", "5.(3)", "5 thousandths", "5 mod 3", "5〜7")),
        ("number", "5 km south", "5 km north"),
        ("number", "a 4% decrease", "4% increase"),
        ("math", "2t", "2s"),
        ("math", "\\pi R^2", "\\pi r^2"),
        ("math", "f'(x)", "f(x)"),
        ("math", "101_2", "101_3"),
        ("math", "listen", "silent"),
        ("text", "] >", ") >"),
        ("text", "-∞", "∞"),
        ("text", "~p", "p"),
        ("text", "A♠", "A♥"),
        ("literal", "[1, 2] + [3]", "[1, 2]"),
        *(("choice", said, "B") for said in ("B und C", "B; C", "B C", "all except (B)", "B is wrong")),
    ],
)
def test_no_part_of_an_answer_is_dropped(kind, said, gold):
    assert grade(f"The final answer is {said}.", gold, kind) != "correct"


@pytest.mark.parametrize(
    ("kind", "said", "gold"),
    [
        *(("number", said, "5000000") for said in ("$5mn", "$5 mn", "$5MM", "5 miljoner", "5 мільйонів", "5 ล้าน")),
        *(("number", said, "-5") for said in ("menos 5", "минус 5", "负5")),
        ("number", "$1.2T", "1.2e12"),
        ("number", "2⅜", "2.375"),
        ("number", "12 months", "12"),
        ("number", "5", "5 km north"),
        ("number", "5 km to the north", "5 km north"),
        ("text", "April 15, 2024", "2024-04-15 00:00:00"),
        ("math", "1.2\\overline{3}", "37/30"),
        ("math", "2t", "t + t"),
        ("math", "3 + 4i", "4i + 3"),
        ("math", "x^2 + C", "x^2 + c"),
        ("text", "] ) >", "])>"),
        ("text", "Paris ✅", "Paris"),
    ],
)
def test_an_answer_is_read_whole(kind, said, gold):
    assert grade(f"The final answer is {said}.", gold, kind) == "correct"
