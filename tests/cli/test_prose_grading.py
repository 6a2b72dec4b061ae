"""Comparing strategies on replies in prose, which hold several figures."""

import asyncio
from string import ascii_lowercase

import pytest

import think2
from tests.evaluation.report.made import answer, item
from tests.scripted import Fail, last_text
from think2.evaluation.runs.scoring import Grader

PROSE = "You will get back $113.05. It takes 5 to 7 days."


@pytest.fixture
def evaluate(cli, server, tmp_path):
    def evaluate(*flags, gold="113.05", count=8):
        data, out = tmp_path / "refunds.csv", tmp_path / "run"
        data.write_text("question,answer\n" + "".join(f"What is refund {n}00?,{gold}\n" for n in range(count)))
        ran = cli("eval", data, "--out", out, *server.flags, *flags)
        return " ".join((ran.out + ran.err).split()), think2.Run(out).report()["runs"][0]["tasks"][0]

    return evaluate


def marks_when_asked(body):
    return "The final answer is 113.05." if "final answer" in last_text(body) else PROSE


def right(task):
    return [result["accuracy"]["count"] for result in task["results"]]


def test_misread_replies_decide_nothing_and_are_counted(evaluate, server, tmp_path):
    server.script(marks_when_asked)
    printed, task = evaluate("-s", "plain", "-s", "auto")
    assert (right(task), [result["guessed"] for result in task["results"]]) == ([0, 8], [8, 0])
    assert (task["advice"]["verdict"], task["advice"]["unbeaten"]) == ("undecided", ["plain", "auto"])
    assert "8 of 8 for plain" in printed
    assert "Use auto" not in printed
    assert "0.0 to 100.0" in printed
    assert "50.0% to 100.0% correct of 16" in printed
    assert [row["graded_by"] for row in think2.Run(tmp_path / "run").rows()] == ["guess", "match"] * 8


@pytest.mark.needs("sandbox")
@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("a + b", "a - b", ("wrong", "guess")),
        ("a + b", "b + a", ("correct", "tests")),
        ("a * b", "a + b", ("correct", "tests")),
    ],
    ids=["a mistake shown last", "two right ways", "the question's own code"],
)
def test_code_is_a_guess_if_another_block_would_be_graded_differently(first, last, expected):
    def program(result):
        return f"def add(a, b):\n    return {result}"

    adding = item(0, f"Fix this:\n{program('a * b')}", gold="assert add(1, 2) == 3", kind="code")
    reply = "\nOr:\n".join(f"```python\n{program(each)}\n```" for each in (first, last))
    assert asyncio.run(Grader(unsafe_code=False).grade(adding, program(last), reply=reply)) == expected


@pytest.mark.parametrize(("gold", "verdict", "expected"), [("113.05", "YES", [2]), ("7", "NO", [0])])
def test_the_judge_reads_the_whole_reply_and_settles_a_guess_either_way(evaluate, server, gold, verdict, expected):
    filler = " ".join((a + b) * 7 for a in ascii_lowercase for b in ascii_lowercase)
    reply = f"You will get back $113.05.\n\n{filler}.\n\nIt takes 7 days."
    server.script(lambda body: verdict if body["model"] == "judge" else reply)
    _, task = evaluate("-s", "plain", "--judge", "judge", gold=gold, count=2)
    assert [reply in last_text(body) for body in server.requests if body["model"] == "judge"] == [True, True]
    assert (right(task), task["results"][0]["guessed"]) == (expected, 0)


def test_a_reply_too_long_for_the_judge_stays_a_guess(evaluate, server):
    too_long = Fail(
        400, {"error": {"message": "maximum context length is 10 tokens", "code": "context_length_exceeded"}}
    )
    server.script(lambda body: too_long if body["model"] == "judge" else PROSE)
    _, task = evaluate("-s", "plain", "--judge", "judge", count=1)
    assert task["results"][0]["guessed"] == 1


def test_one_reply_gets_one_grade_whatever_value_a_strategy_took_from_it():
    grader, refund = Grader(unsafe_code=False), item(0, gold="113.05")
    answers = [answer("plain", PROSE, "7"), answer("auto", PROSE, "113.05"), answer("vote", PROSE, "5")]
    scores = [asyncio.run(grader.score(refund, each)) for each in answers]
    assert len({(score.outcome, score.graded_by, score.value, score.draft_outcome) for score in scores}) == 1
