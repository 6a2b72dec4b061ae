"""Programs as witnesses, and code that comes with no tests."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reasoning.test_verdicts import RIGHT, ask, final, model, purposes
from tests.scripted import last_text
from think2.answers.examples import asserts_in

GOOD = "```python\ndef double(x):\n    return 2 * x\n```"
BAD = "```python\ndef double(x):\n    return x + 2\n```"
REQUEST = "Write a Python function double(x) that doubles x."
NO_THINKING = {"enable_thinking": False}


@pytest.mark.parametrize("program", ["answer = 6 * 7", "```python\nprint(6 * 7)\n```", "answer = 4.2 * 10"])
@pytest.mark.parametrize(("kind", "draft_switch"), [("number", NO_THINKING), (None, None)])
def test_a_program_that_has_not_seen_the_draft_confirms_it_with_no_thinking(server, program, kind, draft_switch):
    server.script(model(RIGHT, program=program))
    answer = ask(server, kind=kind)
    assert (purposes(answer), answer.status, answer.text) == (["draft", "program"], "checked", RIGHT)
    assert "42" not in str(server.requests[1]["messages"])
    assert [body.get("chat_template_kwargs") for body in server.requests] == [draft_switch, NO_THINKING]


def test_a_program_counts_for_more_than_a_second_prose(server):
    server.script(model(RIGHT, program="answer = 6 * 7"))
    with_program = ask(server).confidence
    server.script(model(RIGHT))
    assert ask(server).confidence < with_program


@pytest.mark.parametrize(
    "program", ["answer = 42", "answer = 6 * boxes", "while True: 1 + 1", "print(open('notes.txt').read())", ""]
)
def test_a_program_that_computes_nothing_is_no_evidence(server, program):
    server.script(model(RIGHT, program=program))
    assert ask(server, max_calls=2).status != "checked"


def test_thinking_comes_only_after_the_cheap_witnesses_disagree(server):
    server.script(model(final(40), final(41), RIGHT, program="answer = 6 * 7 + 1"))
    assert purposes(ask(server))[:5] == ["draft", "program", "draft", "program", "deliberate"]


@pytest.mark.parametrize(("repair", "status"), [(GOOD, "checked"), (BAD, "doubtful")])
def test_the_examples_in_a_request_are_run(server, repair, status):
    server.script(BAD, repair)
    answer = ask(server, f"{REQUEST} For example, double(2) -> 4 and double(5) -> 10.")
    assert (purposes(answer), answer.status) == (["draft", "repair"], status)
    assert "double(5) == 10" in last_text(server.requests[1])
    assert "proof" not in {finding.strength for finding in answer.findings}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (">>> f([1, 2], k='a')\n[2]", ["assert f([1, 2], k='a') == [2]"]),
        ("- `f(1)` should return `'a, b'`.", ["assert f(1) == 'a, b'"]),
        ("f(1) ➞ True, f(2) ➞ False", ["assert f(1) == True", "assert f(2) == False"]),
        ("f(1) # => (1, 2)", ["assert f(1) == (1, 2)"]),
        ("f(3) == 0.33", ["assert abs(f(3) - 0.33) <= 0.005"]),
        ("def f(x) -> None:", []),
        ("f(n) -> n + 1, and other.f(1) -> 2", []),
        ("def f(x):\n    return 5\n>>> f(2)\n5\nBut f(2) should be 6.", ["assert f(2) == 6"]),
    ],
)
def test_examples_are_read(text, expected):
    assert asserts_in(text, ["f"]) == expected


@given(st.lists(st.sampled_from(["f(", ")", "1", "'", ">>> ", "\n", " -> ", "assert ", "[", "]", "1e999", "{", "}"])))
def test_whatever_is_read_is_python(parts):
    for statement in asserts_in("".join(parts), ["f"]):
        compile(statement, "<example>", "exec")


@pytest.mark.parametrize(("unit", "agrees"), [("hours", True), ("minutes", False)])
def test_the_working_and_the_program_each_give_their_unit(server, unit, agrees):
    draft = "It takes 120 + 15 = 135 minutes. That is 2 hours and 15 minutes.\n\nThe final answer is 135."
    server.script(model(draft, program=f"answer = (11 + 55 / 60) - (9 + 40 / 60)\nunit = '{unit}'"))
    answer = ask(server, "A train leaves at 9:40 and arrives at 11:55. How long is the trip?", max_calls=2)
    assert (answer.status == "checked") == agrees
    assert not agrees or (answer.value, answer.unit) == ("135", "minutes")
